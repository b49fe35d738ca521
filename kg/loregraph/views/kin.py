"""An entity's family in canon, two generations each way."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from loregraph.ledger.ledger import Ledger
from loregraph.lore.dates import DOOM, StoryDate
from loregraph.lore.entity import Entity
from loregraph.store.terms import EVER, THING, id_of, thing

_MARRIAGE, _SIBLINGHOOD = "married_to", "sibling_of"
_MOST_LINKS = 120

Links = defaultdict[str, list[str]]


class Person(NamedTuple):
    entity: Entity
    born: StoryDate | None
    died: StoryDate | None


class Branch(NamedTuple):
    person: Person
    further: list[Person]
    """A parent's parents, or a child's children."""


class Family(NamedTuple):
    """Each list is in order of birth."""

    person: Person
    parents: list[Branch]
    children: list[Branch]
    siblings: list[Person]
    spouses: list[Person]
    cut_short: bool
    """Whether there were more relatives than are read."""


class Kin:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def is_kinship(self, predicate: str) -> bool:
        """Whether a true claim with this predicate has its place in a family."""
        readings = self._ledger.rulebook.readings(predicate, true=True)
        return any(p.object_is_parent or p.name in (_MARRIAGE, _SIBLINGHOOD) for p, _ in readings)

    def family(self, id: str) -> Family:
        declared = self._ledger.rulebook.ontology.predicates.values()
        descent = [predicate.name for predicate in declared if predicate.object_is_parent]
        parents, children = self._links(descent, [id]), self._links(descent, [id], back=True)
        above = self._links(descent, parents[id])
        below = self._links(descent, children[id], back=True)
        broods = self._links(descent, parents[id], back=True)
        spouses, siblings = self._links([_MARRIAGE], [id]), self._links([_SIBLINGHOOD], [id])
        found = [
            [other for others in links.values() for other in others]
            for links in (parents, children, above, below, broods, spouses, siblings)
        ]
        people = self.people(self._ledger.get(Entity, {id}.union(*found)).values())

        def by_birth(ids: Iterable[str]) -> list[Person]:
            return sorted((people[other] for other in set(ids) - {id}), key=_birth)

        return Family(
            person=people[id],
            parents=[Branch(p, by_birth(above[p.entity.id])) for p in by_birth(parents[id])],
            children=[Branch(p, by_birth(below[p.entity.id])) for p in by_birth(children[id])],
            siblings=by_birth(set(siblings[id]).union(*broods.values())),
            spouses=by_birth(spouses[id]),
            cut_short=any(len(others) >= _MOST_LINKS for others in found),
        )

    def people(self, entities: Iterable[Entity]) -> dict[str, Person]:
        """Entities, with the dates that canon gives their lives."""
        ontology, ids = self._ledger.rulebook.ontology, {entity.id: entity for entity in entities}
        born, died = self._dates(ontology.births, ids), self._dates(ontology.deaths, ids)
        return {id: Person(e, born.get(id), died.get(id)) for id, e in ids.items()}

    def _links(self, predicates: Iterable[str], ids: Collection[str], back: bool = False) -> Links:
        links: Links = defaultdict(list)
        for id, other in self._select(predicates, ids, back, f"LIMIT {_MOST_LINKS}"):
            if other.startswith(THING):
                links[id].append(id_of(other))
        return links

    def _dates(self, predicates: Iterable[str], ids: Collection[str]) -> dict[str, StoryDate]:
        rows = self._select(predicates, ids, back=False)
        return {id: date for id, text in rows if (date := self._ledger.rulebook.date(text))}

    def _select(
        self, predicates: Iterable[str], ids: Collection[str], back: bool, limit: str = ""
    ) -> list[tuple[str, str]]:
        ledger, found = self._ledger, []
        for name in sorted(predicates):
            triple = f"?b {EVER[name]} ?a" if back else f"?a {EVER[name]} ?b"
            query = f"""SELECT ?a ?b {{
                VALUES ?a {{ $among }} GRAPH {ledger.graphs.world} {{ {triple} }} }} {limit}"""
            found += [(id_of(a), b) for a, b in ledger.select_among(query, map(thing, ids))]
        return found


def _birth(person: Person) -> tuple[int, int]:
    return person.born.year if person.born else DOOM, person.entity.sequence
