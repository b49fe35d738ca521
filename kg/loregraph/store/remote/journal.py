"""Writes that are all or nothing, on engines that cannot promise it.

Virtuoso keeps what a failed request had done so far, and no engine joins several requests. So a
write's steps are first stored as text, and then marked as pending. From that mark on the write has
happened: whoever holds the world next finishes it before reading anything.
"""

import json
from collections.abc import Sequence

from loregraph.store.remote.layout import CONTROL, delete, insert, named
from loregraph.store.remote.leases import Leases
from loregraph.store.remote.parcels import pack, unpack
from loregraph.store.remote.reader import Reader
from loregraph.store.terms import Term, literal

_PART, _DONE, _PENDING, _STAMP = map(named, ("journal", "stepsDone", "pending", "stamp"))
_PARTS_AT_ONCE = 30


class Journal:
    def __init__(self, reader: Reader, leases: Leases) -> None:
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
