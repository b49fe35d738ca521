"""Oxigraph's database on disk: sharing it between threads, reopening it, and undoing a load."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyoxigraph as ox

from loregraph.store.disk import sync

FAULTS = (OSError, RuntimeError)
"""What pyoxigraph raises when the disk fails, and when it finds damage."""

_log = logging.getLogger(__name__)


class Handle:
    """pyoxigraph closes a database with its last reference, which must be the one in here.

    So never put `store` in a variable: a traceback would keep it open.
    """

    def __init__(self, store: ox.Store) -> None:
        self.store = store
        self.users = 0


class Database:
    """Any thread may read or sync. The caller lets one thread at a time do anything else."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "store"
        self._before = folder / "store.before"
        self._spent = folder / "store.spent"
        self._changed = threading.Condition()
        self._live: Handle | None = None
        self._frozen: Handle | None = None
        self._reopening = False
        self.fault: str | None = None
        """Why nothing can be written until the database is reopened."""
        self._open()

    @contextmanager
    def using(self, *, writing: bool = False) -> Iterator[Handle]:
        with self._changed:
            while self._reopening:
                self._changed.wait()
            handle = self._live if writing else self._frozen or self._live
            if handle is None:
                raise OSError(self.fault)
            handle.users += 1
        try:
            yield handle
        finally:
            with self._changed:
                handle.users -= 1
                self._changed.notify_all()

    @contextmanager
    def all_or_nothing(self) -> Iterator[Handle]:
        """Make several steps one. Readers see the database as it was until the last is done.

        A checkpoint is only links to files, so going back to it needs no room and little time.
        While it exists, opening the database goes back to it.
        """
        try:
            with self.using(writing=True) as handle:
                handle.store.backup(self._before)
                sync(self._before.parent)
                self._frozen = Handle(ox.Store.read_only(str(self._before)))
                yield handle
                handle.store.flush()
            frozen, self._frozen = self._frozen, None
            self._release(frozen)
            self._before.rename(self._spent)
            sync(self._spent.parent)
        except BaseException:
            self.reopen()
            raise
        shutil.rmtree(self._spent, ignore_errors=True)

    def sync(self) -> None:
        """RocksDB hands each write to the system, in its log, but never waits for the disk."""
        for log in sorted(self._path.glob("*.log")):
            # A log goes only once all that was in it is safe in other files.
            with suppress(FileNotFoundError):
                sync(log)
        sync(self._path)

    def reopen(self) -> None:
        """RocksDB refuses every write after one has failed, until it is opened again."""
        self._reopening = True
        try:
            self.close()
            self._open()
        except FAULTS as error:
            self.fault = str(error)
        finally:
            with self._changed:
                self._reopening = False
                self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            handles = self._live, self._frozen
            self._live = self._frozen = None
        for handle in handles:
            self._release(handle)

    def _release(self, handle: Handle | None) -> None:
        if handle is not None:
            with self._changed:
                self._changed.wait_for(lambda: not handle.users)
            del handle.store

    def _open(self) -> None:
        for leftover in (self._spent, self._before.with_name(f"{self._before.name}.tmp")):
            shutil.rmtree(leftover, ignore_errors=True)
        if self._before.exists():
            with suppress(FileNotFoundError):
                shutil.rmtree(self._path)
            self._before.rename(self._path)
            sync(self._path.parent)
        try:
            self._live, self.fault = Handle(ox.Store(self._path)), None
        except OSError as error:
            if "lock" in str(error).lower().split() or not (self._path / "CURRENT").exists():
                raise
            # Opening writes files. With no room for them, all that is there can still be read.
            self._live, self.fault = Handle(ox.Store.read_only(str(self._path))), str(error)
            _log.warning("The store can be read, but not written: %s", error)
