from contextlib import ExitStack
from uuid import uuid4

import pytest
from benchmarks.engines import REMOTE

import loregraph
from loregraph.store.embedded import EmbeddedStore
from loregraph.store.remote.endpoint import SparqlEndpoint
from loregraph.store.remote.store import RemoteStore
from loregraph.store.sandbox import QueryLimits
from loregraph.store.terms import thing
from remote.proxy import Proxy


@pytest.fixture(scope="session", params=REMOTE)
def engine(request, start_engine):
    return start_engine(request.param)


@pytest.fixture
def proxy(engine):
    proxy = Proxy(engine)
    yield proxy
    proxy.stop()


@pytest.fixture
def open_store(tmp_path, proxy):
    """Each call is as another process's, with a data folder of its own."""
    with ExitStack() as stack:

        def open_one(settings, seconds=60, lease=1.5):
            endpoint = SparqlEndpoint(settings["store"], settings.get("store_update"), seconds)
            store = RemoteStore(endpoint, tmp_path / uuid4().hex, QueryLimits(), lease)
            stack.callback(store.close)
            return store

        yield open_one


@pytest.fixture
def open_library(tmp_path, proxy):
    with ExitStack() as stack:

        def open_one(settings, folder=None, **more):
            given = {"embeddings": "off", "store_lease_seconds": 2} | settings | more
            library = loregraph.open(folder or tmp_path / uuid4().hex, loregraph.Settings(**given))
            return stack.enter_context(library)

        yield open_one


@pytest.fixture
def graph():
    return thing(str(uuid4()))


@pytest.fixture
def store(open_store, engine, graph):
    store = open_store(engine, lease=30)
    store.hold(graph)
    return store


@pytest.fixture
def embedded(tmp_path):
    store = EmbeddedStore(tmp_path / "embedded", QueryLimits())
    yield store
    store.close()
