import os
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import httpx
import pytest
import uvicorn

import loregraph
from loregraph_api.http.app import create_app

ROOT = Path(__file__).parents[1]

# Only the tests of embeddings load a model, and they ask for it by name.
os.environ["LOREGRAPH_EMBEDDINGS"] = "off"


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """One real store for the whole run. Tests keep apart by making their own worlds."""
    with loregraph.open(tmp_path_factory.mktemp("library")) as library:
        yield library


@pytest.fixture
def world(library):
    return library.create_world(f"World {uuid4().hex[:8]}")


@pytest.fixture(scope="session")
def server(library):
    """The library, served by uvicorn on a free loopback port."""
    config = uvicorn.Config(create_app(library), port=0, log_level="error", timeout_keep_alive=600)
    running = uvicorn.Server(config)
    thread = threading.Thread(target=running.run, daemon=True)
    thread.start()
    while not running.started:
        assert thread.is_alive()
        time.sleep(0.01)
    yield SimpleNamespace(url=f"http://127.0.0.1:{running.servers[0].sockets[0].getsockname()[1]}")
    running.should_exit = True
    thread.join()


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server.url, timeout=120, trust_env=False) as client:
        yield client


@pytest.fixture
def api(server, world):
    """A client whose paths start in the world: `api.get("/claims")`."""
    base = f"{server.url}/worlds/{world.id}"
    with httpx.Client(base_url=base, timeout=120, trust_env=False, verify=False) as client:
        yield client


@pytest.fixture(scope="session")
def real_data():
    """The folder of public test data, which is not part of the project."""
    folder = Path(os.environ.get("LOREGRAPH_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real test data is absent: set LOREGRAPH_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def needs():
    """`needs(found, reason)` skips a test whose tool is missing, but fails it in CI."""

    def check(found, reason):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check
