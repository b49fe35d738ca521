"""Users' SPARQL, run on a local copy of the world's graph.

A user's query never reaches the engine, which serves every world: there it could call the engine's
extensions, outlive its deadline, or crash the server. A world is copied on its first query, and
from then on its writes go to the copy too. The stamp says whether the copy is still current.
"""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from loregraph.errors import Unavailable
from loregraph.store.embedded import EmbeddedStore
from loregraph.store.interface import Edit
from loregraph.store.remote.journal import Journal
from loregraph.store.remote.layout import CONTROL, named
from loregraph.store.remote.literals import term_of
from loregraph.store.remote.reader import Reader
from loregraph.store.sandbox import QueryLimits
from loregraph.store.terms import Term, literal

_STAMP, _WHOLE = named("stamp"), named("whole")
_SUBJECTS_AT_ONCE = 300


class Copies:
    """`lock` gives the lock that is held around each write to a world."""

    def __init__(
        self,
        folder: Path,
        limits: QueryLimits,
        reader: Reader,
        journal: Journal,
        lock: Callable[[Term], threading.Lock],
    ) -> None:
        self.store = EmbeddedStore(folder, limits)
        self._seconds = limits.seconds
        self._reader = reader
        self._journal = journal
        self._lock = lock
        self._copying: dict[Term, Future[None]] = {}

    def bring_up_to_date(self, world: Term) -> None:
        """Wait no longer than a query may run. Copying goes on, for the next attempt."""
        deadline = time.monotonic() + self._seconds
        if not self._lock(world).acquire(timeout=self._seconds):
            raise _not_ready()
        try:
            stamp = self._journal.stamp(world)
            if self._marks(world) == {_STAMP: stamp, _WHOLE: "true"}:
                return
            if world not in self._copying:
                copying = self._copying[world] = Future()
                threading.Thread(target=self._copy, args=(world, copying), daemon=True).start()
            copying = self._copying[world]
        finally:
            self._lock(world).release()
        try:
            copying.result(max(deadline - time.monotonic(), 0))
        except TimeoutError:
            raise _not_ready() from None

    def follow(self, world: Term, edits: Sequence[Edit], before: str, after: str | None) -> None:
        """Repeat a stored write, if the copy had all that came before it."""
        stamp = self._marks(world).get(_STAMP)
        if stamp is None:
            return
        if stamp == before and after:
            own = [edit for edit in edits if edit.graph == world]
            self.store.write(world, [*own, _marking(world, _STAMP, literal(after))])
        else:
            self.store.write(world, _erasing(world))

    def _copy(self, world: Term, copying: Future[None]) -> None:
        try:
            self._fetch(world)
        except Exception as error:
            del self._copying[world]
            copying.set_exception(error)
        else:
            del self._copying[world]
            copying.set_result(None)

    def _fetch(self, world: Term) -> None:
        """The lock is let go between batches. Writes made meanwhile arrive through `follow`."""
        triples = f"GRAPH {world} {{ ?s ?p ?o }}"
        with self._lock(world):
            stamp = _marking(world, _STAMP, literal(self._journal.stamp(world)))
            self.store.write(world, [*_erasing(world), stamp])
            subjects = self._reader.select(f"SELECT DISTINCT ?s {{ {triples} }}")
        for start in range(0, len(subjects), _SUBJECTS_AT_ONCE):
            among = " ".join(f"<{iri}>" for (iri,) in subjects[start : start + _SUBJECTS_AT_ONCE])
            with self._lock(world):
                query = f"SELECT ?s ?p ?o {{ VALUES ?s {{ {among} }} {triples} }}"
                _, rows = self._reader.solutions(query)
                found = [(term_of(r["s"]), term_of(r["p"]), term_of(r["o"])) for r in rows]
                self.store.write(world, [Edit(world, add=found)])
        with self._lock(world):
            if self._marks(world).get(_STAMP) != self._journal.stamp(world):
                raise _not_ready()
            self.store.write(world, [_marking(world, _WHOLE, literal(True))])

    def _marks(self, world: Term) -> dict[str, str]:
        rows = self.store.select(f"SELECT ?p ?o {{ GRAPH {CONTROL} {{ {world} ?p ?o }} }}")
        return {f"<{predicate}>": value for predicate, value in rows}


def _marking(world: Term, predicate: Term, value: Term) -> Edit:
    return Edit(CONTROL, unset=[(world, predicate)], add=[(world, predicate, value)])


def _erasing(world: Term) -> list[Edit]:
    return [Edit(world, drop=True), Edit(CONTROL, unset=[(world, _STAMP), (world, _WHOLE)])]


def _not_ready() -> Unavailable:
    return Unavailable(
        "The world is still being fetched from the store, or written to it. Try again shortly."
    )
