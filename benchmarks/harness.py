"""A real server in its own process, and a client that times it against `GET /health`."""

import http.client
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

import psutil


@dataclass(frozen=True)
class Timing:
    seconds: float
    health: float
    """The median `GET /health`, timed back to back in blocks of its own."""

    @property
    def trips(self) -> float:
        return self.seconds / self.health

    def __str__(self) -> str:
        time = f"{self.seconds:.3g} s" if self.seconds >= 1 else f"{self.seconds * 1000:.3g} ms"
        return f"{number(self.trips)} ({time})"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


class Client:
    """The standard library's client: it adds the least to the round trip that is the unit."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=3600)
        self._used = 0.0
        self.elapsed = 0.0
        """How long the last request took, without encoding it or decoding its answer."""
        self.give_way: Callable[[], None] | None = None
        """Called before each tenth of a timing, to let other servers have their turn."""

    def send(self, method: str, path: str, body: Any = None, expect: int | None = None) -> Any:
        raw = body is None or isinstance(body, bytes)
        data = body if raw else json.dumps(body).encode()
        headers = {} if raw else {"Content-Type": "application/json"}
        # The server closes a connection that has been idle for five seconds.
        if time.perf_counter() - self._used > 3:
            self._connection.close()
            self._connection.connect()
        start = time.perf_counter()
        self._connection.request(method, path, data, headers)
        response = self._connection.getresponse()
        answer = response.read()
        self._used = time.perf_counter()
        self.elapsed = self._used - start
        if response.status != expect if expect else response.status >= 300:
            raise RuntimeError(f"{method} {path} answered {response.status}: {answer[:500]!r}")
        return json.loads(answer) if "json" in response.getheader("Content-Type", "") else answer

    def health(self, times: int = 200) -> float:
        samples = []
        for _ in range(times):
            self.send("GET", "/health")
            samples.append(self.elapsed)
        return median(samples)

    def time(self, act: Callable[[int], object], times: int = 100, warm_up: int = 5) -> Timing:
        """The median time of the last request that `act` makes."""
        samples, healths = [], []
        for turn in range(warm_up + times):
            if turn % max(10, times // 10) == 0:
                if self.give_way:
                    self.give_way()
                healths.append(self.health(50))
            act(turn)
            samples.append(self.elapsed)
        return Timing(median(samples[warm_up:]), median([*healths, self.health(50)]))


@dataclass(frozen=True)
class Server:
    client: Client
    process: psutil.Process
    folder: Path
    start_up: float

    @property
    def megabytes(self) -> float:
        return self.process.memory_info().rss / 1e6

    @property
    def disk_megabytes(self) -> float:
        files = [f for part in ("store", "cache/index") for f in (self.folder / part).rglob("*")]
        return sum(file.stat().st_size for file in files if file.is_file()) / 1e6


@contextmanager
def serving(folder: Path, *flags: str, embeddings: bool = False) -> Iterator[Server]:
    command = [sys.executable, "-m", "loregraph_api", "serve", "--json", "--port", "0"]
    command += ["--data", str(folder), *flags, *([] if embeddings else ["--embeddings", "off"])]
    folder.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    with (
        (folder.parent / f"{folder.name}.log").open("ab") as log,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process,
    ):
        try:
            client = Client(_announced(process)["url"])
            client.health(1)
            yield Server(client, psutil.Process(process.pid), folder, time.perf_counter() - start)
        finally:
            process.terminate()


def _announced(process: subprocess.Popen[bytes]) -> dict[str, str]:
    assert process.stdout
    text = b""
    for line in process.stdout:
        text += line
        if line.rstrip().endswith(b"}"):
            announcement: dict[str, str] = json.loads(text)
            return announcement
    raise RuntimeError("The server did not start: see the log beside its data folder.")
