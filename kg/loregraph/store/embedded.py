"""The store as an Oxigraph database in a folder, held by one process."""

import shutil
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import cast

import pyoxigraph as ox

from loregraph.errors import Unavailable
from loregraph.store import updates
from loregraph.store.folder import prepare, write_whole
from loregraph.store.interface import Edit, Row
from loregraph.store.sandbox import Answer, QueryLimits, Sandbox
from loregraph.store.terms import PREFIXES, Term

# From here on Oxigraph's bulk loader is faster than one transaction, and needs less memory.
BULK_TRIPLES = 50_000
# The loader holds a whole file in memory, and keeps one core busy.
_TRIPLES_PER_FILE = 250_000


class FolderInUse(Unavailable):
    """Another process has the data folder open."""


class EmbeddedStore:
    def __init__(self, folder: Path, limits: QueryLimits) -> None:
        prepare(folder)
        self._folder = folder
        self._journal = folder / "journal"
        self._writing = threading.Lock()
        self._writes = 0
        try:
            self._database: ox.Store | None = ox.Store(folder / "store")
        except OSError as error:
            if "lock" in str(error).lower().split():
                raise FolderInUse(
                    f"Another process has {folder} open. Stop it, or reach it over HTTP."
                ) from None
            raise self._failure(error) from None
        with self._open() as database:
            self._replay_journal(database)
        self._sandbox = Sandbox(
            folder / "checkpoints", self._checkpoint, lambda: self._writes, limits
        )

    def select(self, query: str) -> list[Row]:
        with self._open() as database:
            solutions = cast(ox.QuerySolutions, database.query(query, prefixes=PREFIXES))
            # Drained here: an iterator that is advanced on another thread aborts the process.
            return [tuple([term.value if term else "" for term in row]) for row in solutions]

    def hold(self, world: Term) -> None:
        """The folder's lock already keeps other writers out."""
        with self._writing, self._open() as database:
            self._replay_journal(database)

    def write(self, world: Term, edits: Sequence[Edit]) -> None:
        with self._writing, self._open() as database:
            self._replay_journal(database)
            if sum(len(edit.add) for edit in edits) < BULK_TRIPLES:
                database.update(";".join([*updates.removals(edits), *updates.insertions(edits)]))
            else:
                self._write_journal(edits)
                self._replay_journal(database)
            self._writes += 1

    def run_confined(
        self,
        query: str,
        default_graphs: Sequence[str],
        named_graphs: Sequence[str],
        accept: Sequence[str],
    ) -> Answer:
        return self._sandbox.run(query, default_graphs, named_graphs, accept)

    def close(self) -> None:
        self._sandbox.close()
        with self._writing:
            if self._database is not None:
                self._database.flush()
            # pyoxigraph has no close: the folder is released with the last reference.
            self._database = None

    def _write_journal(self, edits: Sequence[Edit]) -> None:
        """A bulk load is not atomic, so the whole write goes to disk first and can be redone."""
        self._journal.mkdir(exist_ok=True)
        try:
            quads = _quads(edits)
            for part in range(-(-sum(len(edit.add) for edit in edits) // _TRIPLES_PER_FILE)):
                write_whole(self._journal / f"{part}.nq", islice(quads, _TRIPLES_PER_FILE))
            # This file comes last: its presence says that the write has happened.
            write_whole(self._journal / "remove.ru", [";".join(updates.removals(edits))])
        except OSError:
            shutil.rmtree(self._journal)
            raise

    def _replay_journal(self, database: ox.Store) -> None:
        if not self._journal.exists():
            return
        removals = self._journal / "remove.ru"
        if removals.exists():
            database.update(removals.read_text(encoding="utf-8"))
            with ThreadPoolExecutor(max_workers=2) as loaders:
                parts = sorted(self._journal.glob("*.nq"))
                list(loaders.map(lambda part: database.bulk_load(path=part, lenient=True), parts))
            database.flush()
            removals.unlink()
        shutil.rmtree(self._journal)

    def _checkpoint(self, path: Path) -> None:
        with self._writing, self._open() as database:
            database.backup(path)

    @contextmanager
    def _open(self) -> Iterator[ox.Store]:
        if self._database is None:
            raise Unavailable("This library has been closed. Open it again to use it.")
        try:
            yield self._database
        except OSError as error:
            raise self._failure(error) from None

    def _failure(self, error: OSError) -> Unavailable:
        return Unavailable(
            f"The store in {self._folder} failed: {error}. "
            "Check that the disk has room and that the folder is writable."
        )


def _quads(edits: Sequence[Edit]) -> Iterator[str]:
    for edit in edits:
        for subject, predicate, value in edit.add:
            yield f"{subject} {predicate} {value} {edit.graph} .\n"
