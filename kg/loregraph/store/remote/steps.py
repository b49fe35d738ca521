"""A write as a list of updates, each small enough for one request and safe to repeat."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from loregraph.store import updates
from loregraph.store.interface import Edit
from loregraph.store.remote.literals import parts, stand_in, texts_of
from loregraph.store.terms import Term

CHARACTERS_AT_ONCE = 500_000
# Virtuoso aborts a transaction whose log passes 50 MB.
_DROPPED_AT_ONCE = 50_000
# An unset is an operation of its own, which takes as long to compile as this many triples.
_UNSET = 15


def steps_for(
    edits: Sequence[Edit], triples_at_once: int, size: Callable[[Term], int]
) -> list[str]:
    """`size` counts the triples in a graph."""
    dropped = [graph for e in edits if e.drop for graph in (e.graph, texts_of(e.graph))]
    steps = [step for graph in dropped for step in _shrinking(graph, size(graph))]
    batch = [Edit(graph, drop=True) for graph in dropped]
    triples = characters = 0
    for piece in chain(_texts(edits), _by_subject(edits, triples_at_once)):
        written = [*piece.remove, *piece.add]
        weight = len(written) + _UNSET * len(piece.unset)
        length = sum(len(value) for _, _, value in written)
        if batch and (triples + weight > triples_at_once or characters > CHARACTERS_AT_ONCE):
            steps.append(_update(batch))
            batch, triples, characters = [], 0, 0
        batch.append(piece)
        triples, characters = triples + weight, characters + length
    return [*steps, _update(batch)] if batch else steps


def _shrinking(graph: Term, size: int) -> list[str]:
    triples = f"GRAPH {graph} {{ ?s ?p ?o }}"
    some = f"SELECT ?s ?p ?o {{ {triples} }} LIMIT {_DROPPED_AT_ONCE}"
    return [f"DELETE {{ {triples} }} WHERE {{ {{ {some} }} }}"] * (size // _DROPPED_AT_ONCE)


def _texts(edits: Sequence[Edit]) -> Iterator[Edit]:
    for edit in edits:
        for _, _, value in edit.add:
            for part in parts(edit.graph, value):
                yield Edit(texts_of(edit.graph), add=[part])


def _by_subject(edits: Sequence[Edit], most: int) -> Iterator[Edit]:
    """A subject's removals go with its additions, so that no reader finds a record missing."""
    graphs: dict[Term, dict[Term, Edit]] = defaultdict(dict)

    def piece(graph: Term, subject: Term) -> Edit:
        return graphs[graph].get(subject) or graphs[graph].setdefault(subject, Edit(graph))

    for edit in edits:
        for s, p in edit.unset:
            piece(edit.graph, s).unset.append((s, p))
        for s, p, value in edit.remove:
            piece(edit.graph, s).remove.append((s, p, stand_in(edit.graph, value)))
        for s, p, value in edit.add:
            piece(edit.graph, s).add.append((s, p, stand_in(edit.graph, value)))
    for subjects in graphs.values():
        for whole in subjects.values():
            yield from _within_limits(whole, most)


def _within_limits(piece: Edit, most: int) -> Iterator[Edit]:
    written = [*piece.remove, *piece.add]
    if len(written) <= most and sum(len(value) for _, _, value in written) <= CHARACTERS_AT_ONCE:
        yield piece
        return
    yield from (Edit(piece.graph, unset=[pair]) for pair in piece.unset)
    yield from (Edit(piece.graph, remove=[triple]) for triple in piece.remove)
    yield from (Edit(piece.graph, add=[triple]) for triple in piece.add)


def _update(pieces: Iterable[Edit]) -> str:
    merged: dict[Term, Edit] = {}
    for piece in pieces:
        edit = merged.setdefault(piece.graph, Edit(piece.graph))
        edit.drop |= piece.drop
        edit.unset += piece.unset
        edit.remove += piece.remove
        edit.add += piece.add
    edits = list(merged.values())
    return " ;\n".join([*updates.removals(edits), *updates.insertions(edits)])
