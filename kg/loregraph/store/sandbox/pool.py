"""The pool of workers, and the read-only checkpoints of the store that they query."""

import shutil
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from loregraph.errors import TooLarge, Unavailable
from loregraph.store.sandbox.worker import QueryLimits, SerialisedResult, Worker, evaluate
from loregraph.store.terms import Term, Triple, ntriples


class Extra(NamedTuple):
    """Triples that one query is to see in a graph, beside those that are stored."""

    key: str
    """The same only for the same triples, beside the same graph."""
    graph: Term
    triples: Callable[[], Iterable[Triple]]


class Checkpoints:
    """Takes a checkpoint when the newest is stale, and removes older ones that nobody holds."""

    def __init__(
        self, folder: Path, take: Callable[[Path], None], version: Callable[[], int]
    ) -> None:
        self._folder = folder
        self._take = take
        self._version = version
        self._lock = threading.Lock()
        self._holders: Counter[Path] = Counter()
        self._newest_version = 0
        self.newest: Path | None = None
        self._extending = threading.Lock()
        self._extended: tuple[str, Path] | None = None
        """The last checkpoint with extra triples, which is held for the next query like it."""
        self._numbers = count()

    def hold(self) -> Path:
        """A checkpoint with every write acknowledged so far. It stays until `release`."""
        needed = self._version()
        with self._lock:
            if self.newest is None or self._newest_version < needed:
                self.newest = self._take_another()
            self._holders[self.newest] += 1
            self._sweep()
            return self.newest

    def hold_with(self, extra: Extra) -> Path:
        """As `hold`, for a checkpoint of its own that has more triples in it."""
        with self._extending:
            if self._extended is None or self._extended[0] != extra.key:
                path, text = (
                    self._folder / f"extra-{next(self._numbers)}",
                    ntriples(extra.triples()),
                )
                try:
                    self._take(path)
                    _add(path, extra.graph, text)
                except BaseException:
                    shutil.rmtree(path, ignore_errors=True)
                    raise
                self.release(self._extended[1] if self._extended else None)
                self._extended = extra.key, path
                self._keep(path)
            return self._keep(self._extended[1])

    def _keep(self, checkpoint: Path) -> Path:
        with self._lock:
            self._holders[checkpoint] += 1
        return checkpoint

    def release(self, checkpoint: Path | None) -> None:
        if checkpoint is not None:
            with self._lock:
                self._holders[checkpoint] -= 1
                self._sweep()

    def _take_another(self) -> Path:
        # Read first: a write that lands during the copy may or may not be in it.
        version = self._version()
        path = self._folder / f"version-{version}"
        try:
            self._take(path)
        except BaseException:
            shutil.rmtree(path, ignore_errors=True)
            raise
        self._newest_version = version
        return path

    def _sweep(self) -> None:
        for path, holders in list(self._holders.items()):
            if holders == 0 and path != self.newest:
                shutil.rmtree(path, ignore_errors=True)
                del self._holders[path]


def _add(checkpoint: Path, graph: Term, triples: str) -> None:
    """A checkpoint shares only files that never change, so writing to it leaves the store alone."""
    store = ox.Store(checkpoint)
    store.bulk_load(
        triples, ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(graph[1:-1]), lenient=True
    )
    store.flush()


_CLOSED = "The store has been closed. Open it again, then repeat the query."


class Sandbox:
    """Runs users' queries, from any number of threads.

    `folder` is scratch space that the sandbox empties. `checkpoint` copies the store to a path
    that does not exist yet, and `version` rises with each write, before it is acknowledged.
    """

    def __init__(
        self,
        folder: Path,
        checkpoint: Callable[[Path], None],
        version: Callable[[], int],
        limits: QueryLimits,
    ) -> None:
        self._folder = folder.absolute()
        self._limits = limits
        self._checkpoints = Checkpoints(self._folder, checkpoint, version)
        self._changed = threading.Condition()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False
        shutil.rmtree(self._folder, ignore_errors=True)

    def run(
        self,
        query: str,
        default_graphs: Sequence[str],
        named_graphs: Sequence[str],
        accept: Sequence[str],
        extra: Extra | None = None,
    ) -> SerialisedResult:
        """Answer from these graphs alone, in the first media type that suits the query's form."""
        if len(query) > self._limits.query_characters:
            raise TooLarge(
                f"The query has {len(query):,} characters, past the limit of "
                f"{self._limits.query_characters:,}. Split it into shorter queries."
            )
        worker = self._borrow()
        try:
            self._bring_up_to_date(worker, extra)
            return evaluate(worker, query, default_graphs, named_graphs, accept, self._limits)
        finally:
            self._give_back(worker)

    def close(self) -> None:
        """End the workers, fail the queries in flight, and remove the checkpoints."""
        with self._changed:
            if self._closed:
                return
            self._closed = True
            self._changed.notify_all()
            for worker in self._busy:
                worker.kill(Unavailable(_CLOSED))
            self._changed.wait_for(lambda: not self._busy)
            while self._idle:
                self._retire(self._idle.pop())
        shutil.rmtree(self._folder, ignore_errors=True)

    def _borrow(self) -> Worker:
        def may_go_on() -> bool:
            return self._closed or len(self._busy) < self._limits.workers

        with self._changed:
            # Longer than one query may run, so that one slow query causes no refusals.
            if not self._changed.wait_for(may_go_on, timeout=self._limits.seconds * 1.5):
                raise Unavailable(
                    f"Every query worker is busy (the limit is {self._limits.workers}). "
                    "Try again in a few seconds."
                )
            if self._closed:
                raise Unavailable(_CLOSED)
            worker = self._idle_worker() or self._new_worker()
            self._busy.add(worker)
            return worker

    def _idle_worker(self) -> Worker | None:
        while self._idle:
            worker = self._idle.pop()
            if worker.reusable:
                return worker
            self._retire(worker)
        return None

    def _new_worker(self) -> Worker:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            return Worker(self._folder, self._limits)
        except OSError as error:
            raise Unavailable(
                f"A query worker could not start: {error}. Put that right, then try again."
            ) from error

    def _bring_up_to_date(self, worker: Worker, extra: Extra | None) -> None:
        try:
            checkpoint = self._checkpoints.hold_with(extra) if extra else self._checkpoints.hold()
        except OSError as error:
            raise Unavailable(
                f"The store could not be copied for the query to read: {error}. "
                "Check that the data folder is writable and has free space, then try again."
            ) from error
        self._move(worker, checkpoint)

    def _move(self, worker: Worker, checkpoint: Path | None) -> None:
        """Hand the worker a held checkpoint, and release the one that it does not end up with."""
        previous = worker.checkpoint
        try:
            worker.open(checkpoint)
        except BaseException:
            self._checkpoints.release(checkpoint)
            raise
        self._checkpoints.release(previous)

    def _give_back(self, worker: Worker) -> None:
        with self._changed:
            self._busy.remove(worker)
            self._changed.notify_all()
            if worker.reusable:
                self._idle.append(worker)
            else:
                self._retire(worker)
            # An idle worker would otherwise keep a stale checkpoint on disk for ever.
            for idle in self._idle:
                if idle.checkpoint != self._checkpoints.newest:
                    with suppress(Unavailable):
                        self._move(idle, None)

    def _retire(self, worker: Worker) -> None:
        worker.close()
        self._checkpoints.release(worker.checkpoint)
