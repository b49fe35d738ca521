"""Stored claims and conflicts as they are read: with sentences and flags."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from loregraph.ledger.view import View
from loregraph.lore.claim import Claim, ClaimRecord, WrittenClaim
from loregraph.lore.conflict import Conflict, ConflictRecord, ConflictsDetected, Violation
from loregraph.lore.entity import Entity
from loregraph.lore.sentences import qualifiers, sentence, with_asides
from loregraph.store.terms import LG

_MOST_HINTED = 8


def open_conflicts_of(view: View, claim_ids: Iterable[str]) -> list[ConflictRecord]:
    return view.referring(ConflictRecord, LG.disputes, claim_ids)


def flagged(conflicts: Iterable[ConflictRecord]) -> set[str]:
    return {id for c in conflicts if c.status == "open" for id in c.claim_ids}


def claims_as_read(view: View, records: Sequence[ClaimRecord]) -> list[Claim]:
    disputed = flagged(open_conflicts_of(view, [record.id for record in records]))
    entities = view.entities_in(records)
    return [claim_as_read(view, record, entities, disputed) for record in records]


def claim_as_read(
    view: View, record: ClaimRecord, entities: Mapping[str, Entity], disputed: Collection[str]
) -> Claim:
    text = sentence(record, entities, view.rulebook.ontology)
    return Claim(**vars(record), text=text, reintroduced_claim=record.id in disputed)


def claims_as_written(
    view: View, warnings: Mapping[str, list[Violation]], conflicts: Sequence[ConflictRecord]
) -> list[WrittenClaim]:
    """The claims that have these warnings, each with those of the open conflicts that it is in."""
    records = view.get(ClaimRecord, warnings)
    entities = view.entities_in(records.values())
    detected: dict[str, list[Conflict]] = {}
    for conflict in conflicts_as_read(view, [c for c in conflicts if c.status == "open"]):
        for id in conflict.claim_ids:
            detected.setdefault(id, []).append(conflict)
    return [
        WrittenClaim(
            **vars(records[id]),
            text=sentence(records[id], entities, view.rulebook.ontology),
            reintroduced_claim=id in detected,
            warnings=warnings[id],
            conflicts_detected=ConflictsDetected(
                count=len(detected.get(id, [])), conflicts=detected.get(id, [])
            ),
        )
        for id in warnings
    ]


def conflicts_as_read(view: View, records: Sequence[ConflictRecord]) -> list[Conflict]:
    if not records:
        return []
    quoted = {id for r in records for id in (r.claim_id, *r.conflicting_claim_ids[:_MOST_HINTED])}
    claims = view.get(ClaimRecord, quoted)
    entities = view.entities_in(claims.values())

    def hint(id: str) -> str:
        text = sentence(claims[id], entities, view.rulebook.ontology)
        return with_asides(text, qualifiers(claims[id]))

    def hints(ids: Sequence[str]) -> str:
        rest = [f"and {len(ids) - _MOST_HINTED:,} more"] if ids[_MOST_HINTED:] else []
        return "; ".join([*map(hint, ids[:_MOST_HINTED]), *rest])

    return [
        Conflict(
            **vars(record),
            conflicting_claim_id=next(iter(record.conflicting_claim_ids), None),
            existing_hint=hints(record.conflicting_claim_ids) or None,
            new_hint=hint(record.claim_id),
            resolution=record.choice.resolution if record.choice else None,
            resolution_note=record.choice.resolution_note if record.choice else None,
        )
        for record in records
    ]


def live_conflicts(view: View, claim_ids: Iterable[str]) -> list[ConflictRecord]:
    return [c for c in view.referring(ConflictRecord, LG.involves, claim_ids) if c.live]
