"""Which predicates and types a world uses."""

import threading
from typing import NamedTuple
from urllib.parse import unquote

from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.store.terms import LORE, PREFIXES, Term


class Use(NamedTuple):
    claims: int = 0
    with_entities: int = 0

    @property
    def takes_entities(self) -> bool:
        return self.with_entities * 2 > self.claims


class Usage:
    """The active claims on each predicate. After a write, only its predicates are counted again."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._ontology = ledger.rulebook.ontology
        self._counts: dict[str, Use] = {}
        self._counted_all = False
        self._stale: set[str] = set()
        # Two locks, so that a write never waits for a count.
        self._counting, self._noting = threading.Lock(), threading.Lock()
        ledger.listeners.append(self._note)

    def of_all(self) -> dict[str, Use]:
        with self._counting:
            with self._noting:
                stale, self._stale = self._stale, set()
            # False meanwhile, so that a query that fails leaves no half-mended counts.
            mendable, self._counted_all = self._counted_all, False
            if mendable:
                kept = {name: use for name, use in self._counts.items() if name not in stale}
                self._counts = kept | self._count(stale)
            else:
                self._counts = _uses(self._ledger.store.select(self._query("")))
            self._counted_all = True
            return self._counts

    def of(self, name: str) -> Use:
        """One predicate's use, at a cost that no other predicate adds to."""
        return self._count({name}).get(name, Use())

    def _count(self, names: set[str]) -> dict[str, Use]:
        query = self._query("VALUES ?p { $among }")
        return _uses(self._ledger.select_among(query, [LORE[name] for name in names]))

    def _query(self, restriction: str) -> str:
        return f"""SELECT ?p (COUNT(*) AS ?n) (SUM(IF(isIRI(?o), 1, 0)) AS ?entities) {{
            {restriction}
            GRAPH {self._ledger.graphs.world} {{
                ?r rdf:predicate ?p ; lg:state ?state ; rdf:object ?o }}
            FILTER (?state IN (lg:active, lg:active)) }} GROUP BY ?p"""

    def _note(self, change: Change) -> None:
        written = {claim.predicate for claim in change.written(ClaimRecord)}
        ontologies = (self._ontology, change.rulebook.ontology)
        with self._noting:
            self._stale |= {o.predicate(name).name for o in ontologies for name in written}
        self._ontology = change.rulebook.ontology


def types_in(ledger: Ledger, graph: Term) -> set[str]:
    """The class names of the entities in one of a world's graphs."""
    query = f"SELECT DISTINCT ?type {{ GRAPH {graph} {{ ?e a lg:Entity, ?type }} }}"
    iris = [iri for (iri,) in ledger.store.select(query)]
    return {_name(iri) for iri in iris if iri.startswith(PREFIXES["lore"])}


def _uses(rows: list[tuple[str, ...]]) -> dict[str, Use]:
    return {_name(iri): Use(int(claims), int(entities)) for iri, claims, entities in rows if iri}


def _name(iri: str) -> str:
    return unquote(iri.removeprefix(PREFIXES["lore"]))
