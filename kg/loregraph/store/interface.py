"""What the rest of loregraph asks of a triple store."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from loregraph.store.sandbox import Extra, SerialisedResult
from loregraph.store.terms import Term, Triple, ntriples, values

Row = tuple[str, ...]
"""One solution: each term's IRI or lexical form, and "" for an unbound variable."""


@dataclass
class Edit:
    """What one write does to one named graph, in the order of the fields."""

    graph: Term
    drop: bool = False
    unset: list[tuple[Term, Term]] = field(default_factory=list)
    """Subjects and predicates that lose every value."""
    remove: list[Triple] = field(default_factory=list)
    add: list[Triple] = field(default_factory=list)


class Store(Protocol):
    def select(self, query: str) -> list[Row]:
        """Run one of our own SELECT queries, which may use the known prefixes.

        Every row is returned, or `Unavailable` raised. A row that a list of hundreds of VALUES
        gives more than once may come only once.
        """

    def sift(self, graph: Term, predicate: Term, objects: Collection[Term]) -> Collection[Term]:
        """Filter out values that no subject has, where that is cheap. It may keep them all."""

    def hold(self, world: Term) -> None:
        """Become a world's one writer, or raise `Refused`. Holding it again is harmless.

        Once this returns, no write to the world that was made before can still take effect.
        """

    def may_have_lost(self, world: Term) -> bool:
        """Whether another process could have taken a world that was held. It makes no request."""

    def has_lost(self, world: Term) -> bool:
        """Whether one has. Holding the world again then takes it afresh."""

    def write(self, world: Term, edits: Sequence[Edit]) -> None:
        """Apply every edit, or none, for a world that is held.

        After `Unavailable` it is not known which, until the world is held and read again.
        """

    def run_confined(
        self,
        query: str,
        default_graphs: Sequence[str],
        named_graphs: Sequence[str],
        accept: Sequence[str],
        extra: Extra | None = None,
    ) -> SerialisedResult:
        """Run a user's query on these graphs alone, within limits of time and memory."""

    def close(self) -> None: ...


# Edits as SPARQL 1.1 Update

_SUBJECTS_AT_ONCE = 1000
_TRIPLES_AT_ONCE = 10_000


def removals(edits: Sequence[Edit]) -> Iterator[str]:
    """The delete operations, which come before any insertion."""
    for edit in edits:
        if edit.drop:
            yield f"DROP SILENT GRAPH {edit.graph}"
        for subject, predicate in edit.unset:
            yield f"DELETE WHERE {{ GRAPH {edit.graph} {{ {subject} {predicate} ?o }} }}"
        if edit.remove:
            yield f"DELETE DATA {{ GRAPH {edit.graph} {{ {ntriples(edit.remove)} }} }}"


def removals_in_parts(edits: Sequence[Edit]) -> Iterator[str]:
    """As `removals`, in operations of moderate size, of which a large write needs few."""
    for edit in edits:
        graph = edit.graph
        if edit.drop:
            yield f"DROP SILENT GRAPH {graph}"
        subjects: defaultdict[Term, list[Term]] = defaultdict(list)
        for subject, predicate in edit.unset:
            subjects[predicate].append(subject)
        for predicate, losing in subjects.items():
            match = f"GRAPH {graph} {{ ?s {predicate} ?o }}"
            for start in range(0, len(losing), _SUBJECTS_AT_ONCE):
                some = values(losing[start : start + _SUBJECTS_AT_ONCE])
                yield f"DELETE {{ {match} }} WHERE {{ VALUES ?s {{ {some} }} {match} }}"
        for start in range(0, len(edit.remove), _TRIPLES_AT_ONCE):
            some = ntriples(edit.remove[start : start + _TRIPLES_AT_ONCE])
            yield f"DELETE DATA {{ GRAPH {graph} {{ {some} }} }}"


def insertions(edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        if edit.add:
            yield f"INSERT DATA {{ GRAPH {edit.graph} {{ {ntriples(edit.add)} }} }}"
