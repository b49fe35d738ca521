import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import pytest

from serving import served


class Served:
    """`loregraph serve` as a process of its own, on a copy of the demo world."""

    def __init__(self, folder, settings, stderr):
        self.data, self._log = folder / "data", folder / "log"
        # None of the developer's settings: they could name a model's host or a remote store.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("LOREGRAPH_")}
        settings = {"data": self.data, "embeddings": "off", "port": 0, **settings}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, Path(__file__).with_name("confined.py"), "serve", "--json"],
                env=inherited | {f"LOREGRAPH_{k.upper()}": str(v) for k, v in settings.items()},
                stdout=subprocess.PIPE,
                stderr=stderr or log,
            )
        announcement = self.process.stdout.readline()
        assert announcement, self.log
        self.url = json.loads(announcement)["url"]
        self.port = httpx.URL(self.url).port
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False, verify=False)
        self.http.get("/health")

    @property
    def log(self):
        return self._log.read_text()

    @property
    def lines(self):
        return [json.loads(line) for line in self.log.splitlines()]

    def stop(self):
        self.process.terminate()
        return self.process.wait(timeout=30)


@pytest.fixture(scope="session")
def serve_demo(demo_folder, tmp_path_factory):
    @contextmanager
    def serve(stderr=None, **settings):
        folder = tmp_path_factory.mktemp("served")
        shutil.copytree(demo_folder, folder / "data")
        running = Served(folder, settings, stderr)
        with running.process, closing(running.http):
            try:
                yield running
            finally:
                running.process.kill()

    return serve


@pytest.fixture
def serve_app():
    """`serve_app(app)` gives a client, and leaves logging as the test has set it up."""

    def serve(app):
        url = stack.enter_context(served(app, log_config=None, access_log=False))
        unlimited = httpx.Limits(max_connections=None)
        return stack.enter_context(
            httpx.Client(base_url=url, timeout=60, trust_env=False, limits=unlimited)
        )

    with ExitStack() as stack:
        yield serve
