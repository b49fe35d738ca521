"""Writes that are all or nothing, on engines that cannot promise it.

Virtuoso keeps what a failed request had done so far, and no engine joins several requests. So a
write's steps are first stored as text, and then marked as pending. From that mark on the write has
happened: whoever holds the world next finishes it before reading anything.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain

from loregraph.store.interface import Edit, insertions, removals
from loregraph.store.remote.layout import (
    CONTROL,
    RemoteReader,
    delete,
    insert,
    named,
    pack,
    parts,
    stored_term,
    texts_of,
    unpack,
)
from loregraph.store.remote.leases import Leases
from loregraph.store.terms import Term, literal

_PART, _DONE, _PENDING, _STAMP = map(named, ("journal", "stepsDone", "pending", "stamp"))
_PARTS_AT_ONCE = 30


class Journal:
    def __init__(self, reader: RemoteReader, leases: Leases) -> None:
        self._reader = reader
        self._leases = leases

    def write(self, world: Term, steps: Sequence[str], stamp: str | None) -> None:
        """Apply the steps and give the world a new stamp. With none, the world is gone."""
        stamping = [insert((world, _STAMP, literal(stamp)))] if stamp else []
        *earlier, last = steps
        steps = [*earlier, " ;\n".join([last, delete(world, _STAMP), *stamping])]
        parts = [(world, _PART, part) for part in pack(json.dumps(steps, ensure_ascii=False))]
        while len(parts) > _PARTS_AT_ONCE:
            self._leases.update(world, insert(*parts[-_PARTS_AT_ONCE:]))
            del parts[-_PARTS_AT_ONCE:]
        opening = [insert(*parts), insert((world, _PENDING, literal(True)))]
        self._run(world, steps, 0, opening, last=stamp is None)

    def finish(self, world: Term) -> None:
        """Complete a write that was cut short, or discard one that was never marked."""
        rows = self._reader.select(f"SELECT ?p ?o {{ GRAPH {CONTROL} {{ {world} ?p ?o }} }}")
        found: dict[str, list[str]] = {}
        for predicate, value in rows:
            found.setdefault(f"<{predicate}>", []).append(value)
        if _PENDING in found:
            done = max(map(int, found.get(_DONE, [])), default=0)
            self._run(world, json.loads(unpack(found[_PART])), done, [])
        elif _PART in found or _DONE in found:
            self._leases.update(world, *_clearing(world))

    def stamp(self, world: Term) -> str:
        """A name for the world's present state, which each write changes."""
        rows = self._reader.select(f"SELECT ?s {{ GRAPH {CONTROL} {{ {world} {_STAMP} ?s }} }}")
        return " ".join(sorted(stamp for (stamp,) in rows))

    def unfinished(self) -> list[Term]:
        query = f"SELECT DISTINCT ?world {{ GRAPH {CONTROL} {{ ?world {_PART} ?part }} }}"
        return [Term(f"<{world}>") for (world,) in self._reader.select(query)]

    def _run(
        self, world: Term, steps: Sequence[str], done: int, opening: list[str], last: bool = False
    ) -> None:
        for number, step in enumerate(steps[done:-1], done + 1):
            self._leases.update(world, *opening, step, insert((world, _DONE, literal(number))))
            opening = []
        self._leases.update(world, *opening, steps[-1], *_clearing(world), last=last)


def _clearing(world: Term) -> list[str]:
    return [delete(world, predicate) for predicate in (_PENDING, _DONE, _PART)]


# Splitting a write into steps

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
            steps.append(_as_update(batch))
            batch, triples, characters = [], 0, 0
        batch.append(piece)
        triples, characters = triples + weight, characters + length
    return [*steps, _as_update(batch)] if batch else steps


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
            piece(edit.graph, s).remove.append((s, p, stored_term(edit.graph, value)))
        for s, p, value in edit.add:
            piece(edit.graph, s).add.append((s, p, stored_term(edit.graph, value)))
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


def _as_update(pieces: Iterable[Edit]) -> str:
    merged: dict[Term, Edit] = {}
    for piece in pieces:
        edit = merged.setdefault(piece.graph, Edit(piece.graph))
        edit.drop |= piece.drop
        edit.unset += piece.unset
        edit.remove += piece.remove
        edit.add += piece.add
    edits = list(merged.values())
    return " ;\n".join([*removals(edits), *insertions(edits)])
