"""A world's conflicts, and the author's decisions on them."""

import numpy as np

from loregraph.canon import resolutions, staging
from loregraph.canon.actions import record_action
from loregraph.canon.history import survivor
from loregraph.canon.presenting import conflicts_as_read, open_conflicts_of
from loregraph.canon.resolutions import quote, reopen
from loregraph.canon.writing import writing
from loregraph.errors import Invalid, Refused
from loregraph.ledger.change import Change
from loregraph.ledger.index import Index, Mask
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Choice, Conflict, ConflictDraft, ConflictRecord, Status
from loregraph.lore.model import Id, Name, Page, Value
from loregraph.store.terms import LG


class ConflictFilter(Value):
    status: Status = "open"
    entity_id: Id | None = None
    """The subject or the object of either side."""
    claim_id: Id | None = None
    """A claim on either side."""
    rule: Name | None = None


class Conflicts:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def get(self, id: str) -> Conflict:
        return conflicts_as_read(self._ledger, [self._ledger.one(ConflictRecord, id)])[0]

    def page(
        self, wanted: ConflictFilter | None = None, *, skip: int = 0, limit: int = 100
    ) -> Page[Conflict]:
        """Conflicts in the order that they opened: by default, those still open."""
        ledger, wanted = self._ledger, wanted or ConflictFilter()
        among = None
        if wanted.claim_id or wanted.entity_id:
            among = [conflict.id for conflict in self._involving(wanted)]

        def where(index: Index) -> Mask:
            mask = index.having(kind="Conflict", state=wanted.status, type=wanted.rule)
            return mask if among is None else mask & index.mask(index.rows(among))

        page = ledger.page(ConflictRecord, where, skip, limit)
        return Page(conflicts_as_read(ledger, page.items), page.total)

    def _involving(self, wanted: ConflictFilter) -> list[ConflictRecord]:
        """The conflicts of the filter's claim, or of any claim about its entity, or of both."""
        ledger, ids = self._ledger, [wanted.claim_id or ""]
        if not wanted.entity_id:
            return ledger.referring(ConflictRecord, LG.involves, ids)
        entity_id = survivor(ledger, wanted.entity_id)
        with ledger.index() as index:
            about = index.naming(entity_id)
            ids = index.ids(np.flatnonzero(about & index["contested"]))
        conflicts = ledger.referring(ConflictRecord, LG.involves, ids)
        return [c for c in conflicts if not wanted.claim_id or wanted.claim_id in c.claim_ids]

    def add(self, draft: ConflictDraft) -> Conflict:
        """Open a conflict by hand, between two claims that no rule sets at odds."""
        ids = {draft.claim_id, draft.conflicting_claim_id}
        if len(ids) == 1:
            raise Invalid("A claim cannot conflict with itself. Name two different claims.")
        with writing(self._ledger) as change:
            for claim in [change.one(ClaimRecord, id) for id in ids]:
                if claim.state not in ("active", "staged"):
                    raise Refused(f"Claim {claim.id} is {claim.state}, so it contradicts nothing.")
            for other in open_conflicts_of(change, ids):
                if other.claim_ids == ids:
                    raise Refused(f"These claims are already in the open conflict {other.id}.")
            conflict = change.create(
                ConflictRecord,
                rule="manual",
                detected_by="manual",
                claim_id=draft.claim_id,
                conflicting_claim_ids=(draft.conflicting_claim_id,),
                contradiction_reason=draft.contradiction_reason or "Marked by the author.",
                confidence=draft.confidence,
            )
        return conflicts_as_read(change, [conflict])[0]

    def resolve(self, id: str, choice: Choice) -> Conflict:
        """Settle an open conflict, in one write that passes the gate or changes nothing."""
        with self._ledger.changing() as change:
            conflict = change.one(ConflictRecord, id)
            if conflict.status != "open":
                how = f"resolved as {conflict.choice.resolution}" if conflict.choice else "obsolete"
                remedy = (
                    "Reopen it to decide again." if conflict.choice else "It needs no decision."
                )
                raise Refused(f"This conflict is already {how}. {remedy}")
            choice = resolutions.complete(change, conflict, choice)
            if choice.resolution == "reject_new":
                _reject(change, conflict, choice)
            else:
                change.put(conflict.but(status="resolved", choice=choice, pending=True))
                staging.advance(change, conflict.claim_id)
            change.describe("resolve", *_in_words(change, conflict, choice))
            staging.settle(change)
            decided = [c for c in change.written(ConflictRecord) if c.choice and not c.live]
            staging.uncover(change, decided)
            for each in decided:
                if each.claim_id == conflict.claim_id:
                    change.put(each.but(affected_ids=tuple(change.records)))
            record_action(change, dry_run=False)
            self._ledger.commit(change)
        return conflicts_as_read(change, [change.one(ConflictRecord, id)])[0]

    def reopen(self, id: str) -> Conflict:
        """Undo a conflict's resolution, through the gate."""
        with writing(self._ledger) as change:
            conflict = change.one(ConflictRecord, id)
            reopen(self._ledger, change, conflict)
            change.describe(
                "reopen", f"Reopened the conflict over {quote(change, conflict.claim_id)}"
            )
        return conflicts_as_read(change, [change.one(ConflictRecord, id)])[0]


def _in_words(change: Change, conflict: ConflictRecord, choice: Choice) -> tuple[str, list[str]]:
    """A decision as history tells it, and its details."""
    new = quote(change, conflict.claim_id)
    old = quote(change, choice.existing_claim_id) if choice.existing_claim_id else ""
    outcome = {
        "growth": f"things changed in {choice.at}, so it and {old} each have their time",
        "correction": f"it corrects {old}",
        "context": f"it holds in “{choice.new_context}”, and {old} in “{choice.existing_context}”",
        "exception": "it is allowed as an exception",
        "reject_new": "it is turned down",
    }[choice.resolution]
    details = [f"Note: {choice.resolution_note}"] if choice.resolution_note else []
    if change.one(ConflictRecord, conflict.id).pending:
        details.append("This waits until the claim’s other conflicts are settled.")
    return f"Settled the conflict over {new}: {outcome}", details


def _reject(change: Change, conflict: ConflictRecord, choice: Choice) -> None:
    """Reject the newcomer. That closes all its conflicts, and voids the choices made in them."""
    claim = change.one(ClaimRecord, conflict.claim_id)
    if claim.state != "superseded":
        change.put(claim.but(state="rejected"))
    for each in staging.conflicts_of(change, claim.id):
        change.put(each.undecided("resolved").but(choice=choice))
