import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import httpx
import pytest
import uvicorn

import loregraph
from loregraph_api.demo import add_demo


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
def demo_folder(tmp_path_factory):
    with loregraph.open(tmp_path_factory.mktemp("demo")) as library:
        add_demo(library)
    return library.folder


@pytest.fixture(scope="session")
def serve_demo(demo_folder, tmp_path_factory):
    @contextmanager
    def serve(stderr=None, **settings):
        folder = tmp_path_factory.mktemp("served")
        shutil.copytree(demo_folder, folder / "data")
        served = Served(folder, settings, stderr)
        with served.process, closing(served.http):
            try:
                yield served
            finally:
                served.process.kill()

    return serve


@pytest.fixture
def serve_app():
    """Serves an app in this process, where a test can reach into it. Gives a client."""

    def serve(app):
        server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.01)
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        url = f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
        unlimited = httpx.Limits(max_connections=None)
        return stack.enter_context(
            httpx.Client(base_url=url, timeout=60, trust_env=False, limits=unlimited)
        )

    with ExitStack() as stack:
        yield serve


@pytest.fixture(scope="session")
def eventually():
    def wait(condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait
