"""A world's claims."""

from collections.abc import Sequence
from datetime import datetime

from loregraph.canon import checks, history, retries
from loregraph.canon.claim_filter import ClaimFilter
from loregraph.canon.presenting import claims_as_read, claims_as_written, open_conflicts_of
from loregraph.canon.restoring import restore
from loregraph.canon.writing import admit, writing
from loregraph.errors import Invalid, NotFound, Refused
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import missing
from loregraph.lore.claim import (
    Claim,
    ClaimDraft,
    ClaimPatch,
    ClaimRecord,
    ClaimRevision,
    OnConflict,
    WrittenClaim,
)
from loregraph.lore.conflict import ConflictRecord, Contradiction, Violation
from loregraph.lore.model import Page, zoned


class Claims:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def add(
        self,
        draft: ClaimDraft,
        *,
        on_conflict: OnConflict = "reject",
        dry_run: bool = False,
        idempotency_key: str | None = None,
    ) -> WrittenClaim:
        """Add a claim. One that contradicts canon raises `Contradiction`, or is staged.

        A retry with the same `idempotency_key` returns the claim that the first try made.
        """
        with writing(self._ledger, dry_run) as change:
            if made := retries.first_answer(self._ledger, change, idempotency_key, [draft]):
                return made[0]
            id = retries.claim_id(self._ledger, idempotency_key, 1)
            warnings = self._add(change, draft, on_conflict, id)
        return claims_as_written(change, warnings, change.written(ConflictRecord))[0]

    def add_all(
        self,
        drafts: Sequence[ClaimDraft],
        *,
        on_conflict: OnConflict = "reject",
        dry_run: bool = False,
        idempotency_key: str | None = None,
    ) -> list[WrittenClaim]:
        """Add claims in one write. Each is checked against canon and those before it."""
        warnings: dict[str, list[Violation]] = {}
        with writing(self._ledger, dry_run) as change:
            if made := retries.first_answer(self._ledger, change, idempotency_key, drafts):
                return made
            for number, draft in enumerate(drafts, start=1):
                id = retries.claim_id(self._ledger, idempotency_key, number)
                lead = f"claim {number} of {len(drafts)} is refused, so none was stored. "
                try:
                    warnings |= self._add(change, draft, on_conflict, id)
                except Contradiction as error:
                    raise Contradiction(error.violations, lead) from None
                except (Invalid, NotFound) as error:
                    raise type(error)(f"{lead.capitalize()}{error}") from None
        return claims_as_written(change, warnings, change.written(ConflictRecord))

    def _add(
        self, change: Change, draft: ClaimDraft, on_conflict: OnConflict, id: str | None
    ) -> dict[str, list[Violation]]:
        checks.check_version(self._ledger, draft.canon_ref_entity_version_id)
        claim = checks.with_references(change, change.mint(ClaimRecord, id, **vars(draft)))
        checks.check_bounds(claim, change.rulebook)
        checks.check_answer(claim, change.rulebook)
        warnings = admit(change, claim, on_conflict)
        return {claim.id: checks.date_warnings(claim, change.rulebook) + warnings}

    def get(self, id: str, *, as_of: datetime | None = None) -> Claim:
        if as_of:
            return history.claim_as_of(self._ledger, id, zoned(as_of))
        return claims_as_read(self._ledger, [self._ledger.one(ClaimRecord, id)])[0]

    def page(
        self, wanted: ClaimFilter | None = None, *, skip: int = 0, limit: int = 100
    ) -> Page[Claim]:
        """Claims in the order of their creation: by default, the active ones."""
        ledger, wanted = self._ledger, wanted or ClaimFilter()
        if wanted.as_of:
            return history.claims_as_of(ledger, wanted, wanted.as_of, skip, limit)
        pattern = history.following_merges(ledger, wanted).pattern(ledger.rulebook)
        page = ledger.page(ClaimRecord, pattern, skip, limit, deleted=wanted.state == "deleted")
        return Page(claims_as_read(ledger, page.items), page.total)

    def update(
        self,
        id: str,
        patch: ClaimPatch,
        *,
        on_conflict: OnConflict = "reject",
        dry_run: bool = False,
    ) -> WrittenClaim:
        """Change a claim, through the gate. Its earlier revision is kept."""
        with writing(self._ledger, dry_run) as change:
            old = change.one(ClaimRecord, id)
            checks.check_version(self._ledger, patch.canon_ref_entity_version_id)
            claim = checks.with_references(change, patch.applied_to(old))
            if (claim.valid_from, claim.valid_until) != (old.valid_from, old.valid_until):
                checks.check_bounds(claim, change.rulebook)
            warnings = admit(change, claim, on_conflict) if claim != old else []
        return _as_written(change, claim, warnings)

    def replace(
        self, id: str, draft: ClaimDraft, *, on_conflict: OnConflict = "reject"
    ) -> WrittenClaim:
        """Delete a claim and add another, in one write. Canon never gives way to a staged claim."""
        with writing(self._ledger) as change:
            old, trial = change.one(ClaimRecord, id), change.branch()
            trial.put(old.but(state="deleted"))
            warnings = self._add(trial, draft, on_conflict, None)
            if old.state == "active" and trial.written(ConflictRecord):
                warnings = self._add(change, draft, on_conflict, None)
            else:
                change.keep(trial)
        return claims_as_written(change, warnings, change.written(ConflictRecord))[0]

    def delete(self, id: str) -> None:
        """Take a claim out of the world. It stays in history, and can be restored."""
        with writing(self._ledger) as change:
            change.put(change.one(ClaimRecord, id).but(state="deleted"))

    def restore(self, id: str, *, on_conflict: OnConflict = "reject") -> WrittenClaim:
        """Undo a claim's deletion, through the gate."""
        with writing(self._ledger) as change:
            revisions = self._ledger.revisions(ClaimRecord, [id.lower()]).get(id.lower())
            if not revisions:
                raise missing(ClaimRecord, id)
            if not revisions[-1].gone:
                raise Refused("This claim has not been deleted, so there is nothing to restore.")
            warnings = restore(change, revisions, on_conflict)
        return _as_written(change, revisions[-1], warnings)

    def history(self, id: str) -> list[ClaimRevision]:
        """Every revision of a claim, deleted or not, oldest first."""
        return history.revisions_of(self._ledger, id)


def _as_written(change: Change, claim: ClaimRecord, warnings: list[Violation]) -> WrittenClaim:
    warnings = checks.date_warnings(claim, change.rulebook) + warnings
    return claims_as_written(change, {claim.id: warnings}, open_conflicts_of(change, [claim.id]))[0]
