"""Read-only copies of the store: only one process can hold the live folder."""

import shutil
import threading
from collections import Counter
from collections.abc import Callable
from pathlib import Path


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

    def hold(self) -> Path:
        """A checkpoint with every write acknowledged so far. It stays until `release`."""
        needed = self._version()
        with self._lock:
            if self.newest is None or self._newest_version < needed:
                self.newest = self._take_another()
            self._holders[self.newest] += 1
            self._sweep()
            return self.newest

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
