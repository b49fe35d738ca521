"""Two caches: recent values in memory, and a model's results on disk."""

import logging
import sqlite3
from collections import OrderedDict
from pathlib import Path
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")
_log = logging.getLogger(__name__)
_DAMAGED = {sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB}


class MostRecent(OrderedDict[K, V]):
    """Past its size, it forgets the key that was assigned longest ago.

    Its values can be updated in place, which those of `functools.lru_cache` cannot.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def __setitem__(self, key: K, value: V) -> None:
        super().__setitem__(key, value)
        self.move_to_end(key)
        if len(self) > self._size:
            self.popitem(last=False)


class DiskCache:
    """A model's results, by a digest of model and content. Losing them costs only time.

    For use on one thread. With no file, or one that cannot be written, it keeps nothing.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self._connection: sqlite3.Connection | None = None

    def get(self, key: bytes) -> bytes | None:
        rows = self._run("SELECT * FROM cache WHERE key = ?", key)
        return rows[0][1] if rows else None

    def put(self, key: bytes, value: bytes) -> None:
        self._run("INSERT OR REPLACE INTO cache VALUES (?, ?)", key, value)

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _run(self, statement: str, *values: bytes) -> list[tuple[bytes, bytes]]:
        if self._file is None:
            return []
        try:
            try:
                return self._connect(self._file).execute(statement, values).fetchall()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in _DAMAGED:
                    raise
                self.close()
                for suffix in ("", "-wal", "-shm"):
                    Path(f"{self._file}{suffix}").unlink(missing_ok=True)
                return []
        except (sqlite3.Error, OSError) as error:
            _log.warning(
                "The cache %s cannot be used, so work will be repeated: %s", self._file, error
            )
            self._file = None
            return []

    def _connect(self, file: Path) -> sqlite3.Connection:
        if self._connection is None:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(file, isolation_level=None)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS cache (key BLOB PRIMARY KEY, value BLOB)"
            )
        return self._connection
