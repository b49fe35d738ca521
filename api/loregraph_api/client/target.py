"""Connecting to the API: at a URL, through the data folder's server, or in this process."""

import json
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import httpx

from loregraph_api.access.callers import SECRET, is_loopback
from loregraph_api.client.api import Api
from loregraph_api.failure import Failure

# An import takes as long as it takes.
_TIMEOUT = httpx.Timeout(None, connect=10)

# The store's, the tokens', a running server's, and what is left by a server of a remote store.
_SIGNS = ("format.json", "tokens.json", "server.json", "cache/stores")

SERVER_FILE = "server.json"


@dataclass(frozen=True)
class Target:
    """Where the worlds are. With no folder and no URL, in a temporary library."""

    data: Path | None = None
    url: str | None = None
    token: str | None = None
    patience: float = math.inf
    """How many seconds to wait for a folder that another program has open."""
    tell: Callable[[str], None] | None = None
    """Told once that there is a wait."""
    may_create: bool = True
    """Whether a folder that is no data folder is made one."""

    def check(self) -> None:
        # Beside a remote store, the folder only holds caches.
        if self.data and not (self.url or self.may_create or os.environ.get("LOREGRAPH_STORE")):
            require_data_folder(self.data)

    @contextmanager
    def connect(self) -> Iterator[Api]:
        if self.token and not (self.token.isascii() and self.token.isprintable()):
            raise Failure("The token holds a character that no token has. Copy it again.")
        self.check()
        with _over_network(self.url) if self.url else self._through_folder() as http:
            if self.token:
                http.headers["Authorization"] = f"Bearer {self.token.strip()}"
            yield Api(http)

    @contextmanager
    def world(self, name_or_id: str) -> Iterator[Api]:
        with self.connect() as api:
            yield api.world(name_or_id)

    def _through_folder(self) -> httpx.Client:
        tell, deadline = self.tell, time.monotonic() + self.patience
        while True:
            if self.data and (server := server_of(self.data)):
                served = _over_network(server.url, direct=True)
                served.headers["Authorization"] = f"Bearer {server.secret}"
                return served
            if http := _in_process(self.data):
                return http
            if time.monotonic() > deadline:
                raise Failure("Another program is using the data folder. Try again later.")
            if tell:
                tell(f"Waiting for another program to finish with {self.data}. Ctrl-C gives up.")
                tell = None
            time.sleep(0.25)


def _in_process(folder: Path | None) -> httpx.Client | None:
    from loregraph.store.folder import FolderInUse
    from loregraph_api.client.in_process import InProcess

    try:
        return httpx.Client(base_url="http://127.0.0.1", transport=InProcess(folder))
    except FolderInUse:
        return None


def _over_network(url: str, direct: bool = False) -> httpx.Client:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
    except httpx.InvalidURL as error:
        raise Failure(f"{url} is not a URL: {error}. Write it as http://host:port.") from None
    return httpx.Client(
        base_url=address,
        timeout=_TIMEOUT,
        trust_env=not (direct or is_loopback(address.host)),
    )


def is_data_folder(folder: Path) -> bool:
    return any((folder / name).exists() for name in _SIGNS)


def require_data_folder(folder: Path) -> None:
    """A mistyped path must not quietly become a new data folder."""
    if not is_data_folder(folder):
        cause = "holds no loregraph data" if folder.exists() else "does not exist"
        raise Failure(
            f"There is no such data folder, and so no worlds: {folder} {cause}. "
            "Check --data and LOREGRAPH_DATA. "
            "A path that is not a data folder is made one only by `serve`, `import` and `restore`."
        )


class RunningServer(NamedTuple):
    url: str
    secret: str


@contextmanager
def announced(folder: Path, url: str) -> Iterator[None]:
    """Write `server.json`, which tells other commands that a server has the folder open.

    The server locks the file while it runs. Only the lock is trusted: after a crash, its pid and
    port may belong to something else. Its secret is a token for whoever can read the file.

    Call this only with the library open, which keeps any other server out.
    """
    path = folder / SERVER_FILE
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


def server_of(folder: Path) -> RunningServer | None:
    """The server that has the folder open now."""
    path = folder / SERVER_FILE
    try:
        fields = json.loads(path.read_bytes())
        return (
            RunningServer(str(fields["url"]), str(fields["secret"])) if _is_locked(path) else None
        )
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _is_locked(path: Path) -> bool:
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
