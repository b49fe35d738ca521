"""A whole world out of one ledger and into another, with its timestamps and every revision."""

from collections.abc import Mapping, Sequence

from loregraph.ledger.change import Change, WriteTime
from loregraph.ledger.encoding import encode
from loregraph.ledger.graphs import CATALOGUE, edits_for
from loregraph.ledger.ledger import Ledger
from loregraph.lore.action import ActionRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Record, microseconds, new_id
from loregraph.lore.world import CALENDAR_ID, ONTOLOGY_ID
from loregraph.store.interface import Edit
from loregraph.store.terms import LG, PROV, RDF, id_of, literal, thing

Histories = Mapping[str, Sequence[Record]]
"""Each record's revisions, oldest first, by its id."""


def record_ids(ledger: Ledger) -> list[str]:
    query = f"SELECT ?r {{ GRAPH {ledger.graphs.history} {{ ?r lg:record ?json }} }}"
    return [id_of(iri) for (iri,) in ledger.store.select(query)]


def is_empty(ledger: Ledger) -> bool:
    """Whether a world has never held more than its settings, its calendar and its ontology."""
    actions = ledger.find(ActionRecord, RDF.type, [LG.Action], deleted=True)
    rules = {ledger.info.id, CALENDAR_ID, ONTOLOGY_ID}
    return set(record_ids(ledger)) <= rules | {action.id for action in actions}


def histories(ledger: Ledger) -> Histories:
    """All that a world holds, deleted or not, in the order of its creation."""
    found = ledger.revisions(Record, record_ids(ledger))
    return dict(sorted(found.items(), key=lambda item: item[1][-1].sequence))


def laid_out(ledger: Ledger, moment: WriteTime, records: Histories) -> Change:
    """A change that makes these records out of nothing. It comes after every one of them."""
    latest = max(max(last.sequence, microseconds(last.updated_at)) for *_, last in records.values())
    # No graph has this id, so it reads as a world with nothing in it.
    nothing = Ledger(ledger.store, ledger.info.but(id=new_id()), ledger.rulebook, clock=0)
    change = Change(nothing, WriteTime(max(moment.last_sequence, latest + 1)))
    for revisions in records.values():
        change.touch(revisions[-1])
    return change


def replace_all(ledger: Ledger, change: Change, records: Histories) -> None:
    """Store what was laid out in place of all that the ledger holds. The caller has its lock."""
    ledger.report("Saving", 0, len(records))
    past = Edit(ledger.graphs.history)
    for id, revisions in records.items():
        for earlier in (r for r in revisions if r is not change.records[id]):
            past.add.append((thing(id), LG.earlierRecord, literal(encode(earlier))))
            if isinstance(earlier, Entity):
                past.add.append((thing(earlier.version_id), PROV.specializationOf, thing(id)))
    clock, world = change.moment.last_sequence, ledger.graphs.world
    tick = Edit(CATALOGUE, unset=[(world, LG.clock)], add=[(world, LG.clock, literal(clock))])
    drops = [Edit(graph, drop=True) for graph in ledger.graphs]
    ledger.apply(change, [*drops, *edits_for(change, ledger.graphs), past, tick])
