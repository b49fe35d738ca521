"""`server.json`, by which a server tells other commands that it has the data folder open.

The server holds the file while it lives. Only that is trusted: after a crash, both its pid and
its port may belong to something else. Its secret stands in for a token, for whoever can read it.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from loregraph_api.access.callers import SECRET

FILE = "server.json"


class Announcement(NamedTuple):
    url: str
    secret: str


@contextmanager
def announced(folder: Path, url: str) -> Iterator[None]:
    """Call this only with the library open, which keeps any other server out."""
    path = folder / FILE
    path.unlink(missing_ok=True)
    try:
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            if sys.platform != "win32":
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            json.dump({"url": url, "pid": os.getpid(), "secret": SECRET}, file)
            file.flush()
            yield
    finally:
        path.unlink(missing_ok=True)


def server_of(folder: Path) -> Announcement | None:
    """The server that has the folder open now."""
    path = folder / FILE
    try:
        fields = json.loads(path.read_bytes())
        return Announcement(str(fields["url"]), str(fields["secret"])) if _is_held(path) else None
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _is_held(path: Path) -> bool:
    try:
        if sys.platform == "win32":
            path.unlink()  # Windows refuses this while the file is open.
        else:
            import fcntl

            with path.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return True
    return False
