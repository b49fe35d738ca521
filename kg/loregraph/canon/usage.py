"""Which predicates and types a world uses."""

import threading
from collections import Counter
from collections.abc import Collection
from urllib.parse import unquote

from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.store.interface import Row
from loregraph.store.terms import LORE, PREFIXES, Term

_SAMPLE = 25
_SAMPLES_AT_ONCE = 50


class Usage:
    """The active claims on each predicate. After a write, only its predicates are counted again."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._ontology = ledger.rulebook.ontology
        self._counts: dict[str, int] | None = None
        self._stale: set[str] = set()
        # Two locks, so that a write never waits for a count.
        self._counting, self._noting = threading.Lock(), threading.Lock()
        ledger.listeners.append(self._note)

    def of_all(self) -> dict[str, int]:
        with self._counting:
            with self._noting:
                stale, self._stale = self._stale, set()
            # Left empty meanwhile, so that a query that fails leaves no half-mended counts.
            counts, self._counts = self._counts, None
            if counts is None:
                counts = self._active(self._ledger.store.select(self._query("")))
            elif stale:
                kept = {name: count for name, count in counts.items() if name not in stale}
                counts = kept | self._count(stale)
            self._counts = counts
            return counts

    def of(self, name: str) -> int:
        return self._count([name])[name]

    def with_entities(self, names: list[str]) -> set[str]:
        """Those of the predicates whose objects are mostly entities, going by a sample."""
        found: set[str] = set()
        for start in range(0, len(names), _SAMPLES_AT_ONCE):
            samples = " UNION ".join(
                f"""{{ SELECT ({LORE[name]} AS ?p) ?o {{ GRAPH {self._ledger.graphs.world} {{
                    ?r rdf:predicate {LORE[name]} ; rdf:object ?o }} }} LIMIT {_SAMPLE} }}"""
                for name in names[start : start + _SAMPLES_AT_ONCE]
            )
            query = f"SELECT ?p {{ {samples} }} GROUP BY ?p HAVING (SUM(IF(isIRI(?o), 1, -1)) > 0)"
            found.update(_name(iri) for (iri,) in self._ledger.store.select(query))
        return found

    def _count(self, names: Collection[str]) -> Counter[str]:
        query = self._query("VALUES ?p { $among }")
        return self._active(self._ledger.select_among(query, [LORE[name] for name in names]))

    def _active(self, counted: list[Row]) -> Counter[str]:
        # Taking away the few that are set aside is thirty times faster than a join on the state.
        states = "VALUES ?state { lg:staged lg:superseded lg:rejected }"
        aside = self._ledger.store.select(self._query(states, "?r lg:state ?state ."))
        return _counter(counted) - _counter(aside)

    def _query(self, values: str, pattern: str = "") -> str:
        return f"""SELECT ?p (COUNT(*) AS ?n) {{
            {values} GRAPH {self._ledger.graphs.world} {{ {pattern} ?r rdf:predicate ?p }}
        }} GROUP BY ?p"""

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


def _counter(rows: list[Row]) -> Counter[str]:
    return Counter({_name(iri): int(count) for iri, count in rows if iri})


def _name(iri: str) -> str:
    return unquote(iri.removeprefix(PREFIXES["lore"]))
