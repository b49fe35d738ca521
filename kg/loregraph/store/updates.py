"""Edits as SPARQL 1.1 Update."""

from collections.abc import Iterator, Sequence

from loregraph.store.interface import Edit
from loregraph.store.terms import ntriples


def removals(edits: Sequence[Edit]) -> Iterator[str]:
    """The operations that take away, which come before any insertion."""
    for edit in edits:
        if edit.drop:
            yield f"DROP SILENT GRAPH {edit.graph}"
        for subject, predicate in edit.unset:
            yield f"DELETE WHERE {{ GRAPH {edit.graph} {{ {subject} {predicate} ?o }} }}"
        if edit.remove:
            yield f"DELETE DATA {{ GRAPH {edit.graph} {{ {ntriples(edit.remove)} }} }}"


def insertions(edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        if edit.add:
            yield f"INSERT DATA {{ GRAPH {edit.graph} {{ {ntriples(edit.add)} }} }}"
