"""Which claim each row is. It is known by its file's name and its statement as written."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count

from loregraph.exchange.importing.memory import Fields, Memory, given, said, stable_id, token
from loregraph.exchange.rows import ClaimRow, Ref
from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.files import Said
from loregraph.lore.names import predicate_key, text_key

# Pairing the likest of a statement's edited rows compares each with each.
_MOST_COMPARED = 50


@dataclass(slots=True)
class Entry:
    """A row, with the id of its claim and the attributes that it gives."""

    row: ClaimRow
    fields: Fields
    id: str = ""


def identify(view: View, rows: Sequence[ClaimRow], memories: Mapping[str, Memory]) -> list[Entry]:
    entries = [Entry(row, _fields(row)) for row in rows]
    _recognise_exported(view, [entry for entry in entries if entry.row.claim_id])
    repeats: defaultdict[tuple[str, ...], list[Entry]] = defaultdict(list)
    for entry in entries:
        if not entry.id:
            repeats[_statement(entry.row)].append(entry)
    for statement, same in repeats.items():
        _number(statement, same, memories[statement[0]])
    for entry in entries:
        memories[entry.row.file].present.add(entry.id)
    return entries


def _fields(row: ClaimRow) -> Fields:
    return given(
        truth_status=row.truth,
        valid_from=row.valid_from,
        valid_until=row.valid_until,
        context=row.context,
        secret=row.secret,
        notes=row.notes,
        belief_prevalence=row.belief_prevalence,
        source=row.source,
        claimed_by=row.claimed_by and token(row.claimed_by),
        known_by=row.known_by and tuple(map(token, row.known_by)),
        unknown_to=row.unknown_to and tuple(map(token, row.unknown_to)),
    )


def _statement(row: ClaimRow) -> tuple[str, ...]:
    return row.file, _written(row.subject), predicate_key(row.predicate), _written(row.object)


def _written(term: Ref | str | None) -> str:
    ref = term if isinstance(term, Ref) else Ref(term or "")
    # A vault's link gains its name as a key once the note is written, and still says the same.
    return token(Ref(ref.name) if ref.key == ref.name else ref)


def _number(statement: tuple[str, ...], entries: list[Entry], memory: Memory) -> None:
    """A file can say one thing twice, as of two reigns. Each row keeps its claim if it moves."""
    ids = (stable_id("claim", *statement, str(number)) for number in count())
    if len(entries) == 1 and not memory.claims:
        entries[0].id = next(ids)
        return
    used = []
    while (id := next(ids)) in memory.claims or id in memory.pruned:
        used.append(id)
    fresh = chain([id for id in used if id not in memory.claims], [id], ids)
    unedited: defaultdict[str, deque[str]] = defaultdict(deque)
    for id in used:
        if id in memory.claims:
            unedited[repr(memory.claims[id])].append(id)
    for entry in entries:
        if same := unedited.get(repr(said(entry.fields))):
            entry.id = same.popleft()
    spare = [id for same in unedited.values() for id in same]
    for entry in entries:
        if not entry.id and spare:
            entry.id = _likest(said(entry.fields), spare[:_MOST_COMPARED], memory)
            spare.remove(entry.id)
        entry.id = entry.id or next(fresh)


def _likest(now: Said, ids: list[str], memory: Memory) -> str:
    return max(ids, key=lambda id: sum(now.get(k) == v for k, v in memory.claims[id].items()))


def _recognise_exported(view: View, entries: Sequence[Entry]) -> None:
    """Give a row of this world's own export its claim, unless it now states something else."""
    claims = view.get(ClaimRecord, [entry.row.claim_id or "" for entry in entries])
    entities = view.entities_in(claims.values())
    for entry in entries:
        row, claim = entry.row, claims.get(entry.row.claim_id or "")
        if claim and predicate_key(claim.predicate) == predicate_key(row.predicate):
            value = entities.get(claim.object_entity_id or "") or claim.object_text
            if _is(row.subject, entities.get(claim.subject_entity_id or "")) and _is(
                row.object, value
            ):
                entry.id = claims.pop(claim.id).id


def _is(written: Ref | str | None, stored: Entity | str | None) -> bool:
    ref = written if isinstance(written, Ref) else Ref(written or "")
    if not isinstance(stored, Entity):
        return text_key(ref.name) == text_key(stored or "")
    if ref.key:
        return ref.key in (stored.id, stored.key, *stored.merged_keys)
    return text_key(ref.name) in map(text_key, stored.names)
