"""Where a world is kept, and the edits that store a change there.

The world's graph holds the RDF that SPARQL sees. Its history graph holds each record whole, as
one JSON literal, with every earlier revision and the RDF of what has been deleted. Records are
read from the JSON: one look-up each, where their triples would take twenty.
"""

from typing import NamedTuple, Self

from loregraph.ledger.change import Change
from loregraph.ledger.encoding import encode, plain_triples, project
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Record
from loregraph.lore.statements import statements
from loregraph.store.interface import Edit
from loregraph.store.terms import LG, PROV, Term, Triple, literal, thing

CATALOGUE = Term("<urn:loregraph:worlds>")
"""The graph that lists the worlds, each with the clock of its last write."""


class Graphs(NamedTuple):
    world: Term
    history: Term

    @classmethod
    def of(cls, world_id: str) -> Self:
        return cls(thing(world_id), Term(f"<urn:loregraph:history:{world_id}>"))

    def either(self, pattern: str) -> str:
        """A pattern that matches among the living records and the deleted ones."""
        return " UNION ".join(f"{{ GRAPH {graph} {{ {pattern} }} }}" for graph in self)


def edits_for(change: Change, graphs: Graphs) -> list[Edit]:
    world, history = Edit(graphs.world), Edit(graphs.history)
    earlier = change.before(change.records.values())
    plain_added: set[Triple] = set()
    plain_removed: set[Triple] = set()
    for id, record in change.records.items():
        old, projection = earlier.get(id), change.projection(id)
        home = history if record.gone else world
        added = projection.own
        if old is not None:
            was = project(old, change.base.rulebook)
            kept = set(was.own).intersection(added) if old.gone == record.gone else set()
            (history if old.gone else world).remove += [t for t in was.own if t not in kept]
            added = [triple for triple in added if triple not in kept]
            plain_removed.update(was.plain)
        home.add += added
        plain_added.update(projection.plain)
        if record != old:
            _add_revision(history, record, old)
    world.add += plain_added - plain_removed
    if doomed := plain_removed - plain_added:
        world.remove += doomed - _still_claimed(change, list(earlier.values()))
    return [world, history]


def _add_revision(history: Edit, record: Record, old: Record | None) -> None:
    node = thing(record.id)
    history.add.append((node, LG.record, literal(encode(record))))
    if old is not None:
        history.unset.append((node, LG.record))
        history.add.append((node, LG.earlierRecord, literal(encode(old))))
    if isinstance(record, Entity):
        history.add.append((thing(record.version_id), PROV.specializationOf, node))


def _still_claimed(change: Change, earlier: list[Record]) -> set[Triple]:
    """The plain triples of untouched claims that say what the changed ones used to."""
    rulebook = change.base.rulebook
    facts = {
        literal(statement.fact.digest)
        for record in earlier
        if isinstance(record, ClaimRecord)
        for statement in statements(record, rulebook)
    }
    return {
        triple
        for twin in change.base.find(ClaimRecord, LG.ruleKey, facts)
        if twin.id not in change.records
        for statement in statements(twin, rulebook)
        for triple in plain_triples(statement)
    }
