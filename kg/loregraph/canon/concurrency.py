"""Safe concurrent and repeated writes: ETags and idempotency keys.

An ETag refuses an edit that began from an earlier revision. An idempotency key determines the ids
of the records that a write creates, so a retry finds them and no table of keys is needed.
"""

from collections.abc import Mapping, Sequence
from typing import Any
from uuid import UUID, uuid5

from pydantic_core import to_jsonable_python

from loregraph.canon import checks, history
from loregraph.canon.presenting import claims_as_written
from loregraph.errors import Invalid, Stale
from loregraph.ledger.change import Change
from loregraph.ledger.encoding import KIND_NAMES
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimDraft, ClaimRecord, WrittenClaim
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Patch, R, Record
from loregraph.rules.judge import judge
from loregraph.store.terms import LG

_LONGEST_KEY = 255


def etag_of(record: Record | None) -> str:
    """A record that is made on first use has an ETag before that, too."""
    return record.etag if record else "0"


def check_unchanged(
    record: Record | None,
    if_match: str | None,
    what: str,
    sent: Patch | Mapping[str, Any] | None = None,
    stored: Mapping[str, Any] | None = None,
) -> None:
    """Raise `Stale` unless `if_match`, an ETag or an If-Match header, allows this revision.

    The caller holds the writer lock. `stored` gives the fields that are kept outside the record.
    """
    if if_match is None:
        return
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}
    if tags & {"*", etag_of(record)}:
        return
    fields = (vars(record) if record else {}) | dict(stored or {})
    if isinstance(sent, Patch):
        sent = {name: value for name, value in sent if name in sent.model_fields_set}
    names = sent or fields.keys() - Record.model_fields.keys()
    raise Stale(
        f"{what} has changed since you read it, so nothing was stored. "
        "Compare the two, and make your change on what is there now.",
        stored=to_jsonable_python({name: fields.get(name) for name in names}),
        sent=to_jsonable_python(dict(sent or {})),
        etag=etag_of(record),
    )


def claim_id(ledger: Ledger, key: str | None, number: int) -> str | None:
    """The id of a write's nth claim, if the write has an idempotency key."""
    return None if key is None else str(uuid5(UUID(ledger.info.id), f"{number} {key}"))


def replayed_claims(
    ledger: Ledger, change: Change, key: str | None, drafts: Sequence[ClaimDraft]
) -> list[WrittenClaim]:
    """The claims that a write with this key made, as they then were. Empty if there was none."""
    if key is None:
        return []
    _check_key(key)
    # One more than there are drafts, to notice that the first write was longer.
    ids = [claim_id(ledger, key, number) or "" for number in range(1, len(drafts) + 2)]
    stored = ledger.revisions(ClaimRecord, ids)
    claims = [stored[id][0] for id in ids if id in stored]
    if not claims:
        return []
    pairs = zip(claims, drafts, strict=True)
    if len(claims) != len(drafts) or not all(_came_from(ledger, *pair) for pair in pairs):
        raise _reused(claims[0])
    return _as_first_written(ledger, change.branch(), claims)


def record_id(ledger: Ledger, kind: type[Record], key: str | None) -> str | None:
    """The id of the one record that a write makes, if the write has a key."""
    if key is None:
        return None
    _check_key(key)
    return str(uuid5(UUID(ledger.info.id), f"{KIND_NAMES[kind]} {key}"))


def replayed_record(ledger: Ledger, kind: type[R], id: str | None, /, **fields: object) -> R | None:
    """The record that an earlier request with this key created. Raises if the fields differ."""
    revisions = ledger.revisions(kind, [id]).get(id) if id else None
    if revisions and any(getattr(revisions[0], name) != given for name, given in fields.items()):
        raise _reused(revisions[0])
    return revisions[0] if revisions else None


def _check_key(key: str) -> None:
    if not (key.strip() and len(key) <= _LONGEST_KEY and key.isprintable()):
        raise Invalid(
            f"The idempotency key must be 1 to {_LONGEST_KEY} printable characters. Use a UUID."
        )


def _reused(record: Record) -> Invalid:
    made = f"{KIND_NAMES[type(record)].lower()} {record.id}"
    return Invalid(
        f"This idempotency key has been used for a different request ({made}). "
        "Send the same body to retry that one, or a new key for a new one."
    )


def _came_from(ledger: Ledger, claim: ClaimRecord, draft: ClaimDraft) -> bool:
    """Whether they differ only in what a write fills in: survivors of merges, and a version."""
    for name, given in vars(draft).items():
        stored = getattr(claim, name)
        if given == stored or (name == "canon_ref_entity_version_id" and given is None):
            continue
        is_entity = given and name.endswith("entity_id")
        if not (is_entity and history.survivor(ledger, given, claim.created_at) == stored):
            return False
    return True


def _as_first_written(
    ledger: Ledger, then: Change, claims: Sequence[ClaimRecord]
) -> list[WrittenClaim]:
    moment = claims[0].created_at
    involved = ledger.referring(ConflictRecord, LG.involves, [claim.id for claim in claims])
    ids = [conflict.id for conflict in involved]
    conflicts = list(history.as_of(ledger, ConflictRecord, ids, moment).values())
    rival_ids = {id for conflict in conflicts for id in conflict.conflicting_claim_ids}
    rivals = history.as_of(ledger, ClaimRecord, rival_ids, moment).values()
    entity_ids = {id for claim in (*claims, *rivals) for id in claim.entity_ids}
    for record in (*claims, *rivals, *history.as_of(ledger, Entity, entity_ids, moment).values()):
        then.touch(record)
    # Warnings are not stored, so they are worked out again.
    warnings = {claim.id: checks.date_warnings(claim, then.rulebook) for claim in claims}
    for warning in judge(then, [claim.but(state="active") for claim in claims]).warnings:
        warnings.get(warning.claim_id, []).append(warning)
    return claims_as_written(then, warnings, conflicts)
