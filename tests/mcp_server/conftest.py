import os
import shutil
import sys
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import loregraph
from loregraph_api.http.app import create_app
from serving import served


class Assistant:
    """The SDK's client, for tests that are not async."""

    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def ask(self, tool, /, **arguments):
        return self._call(tool, arguments, failing=False)

    def refused(self, tool, /, **arguments):
        return self._call(tool, arguments, failing=True)

    def _call(self, tool, arguments, failing):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        (content,) = result.content
        assert result.is_error == failing and "fault of its own" not in content.text, content.text
        return content.text


@pytest.fixture
def connect():
    with start_blocking_portal() as portal, ExitStack() as stack:
        yield lambda opening: Assistant(
            portal, stack.enter_context(portal.wrap_async_context_manager(opening))
        )


@pytest.fixture
def over_http(connect):
    @asynccontextmanager
    async def opening(url, token, options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), **options) as client,
        ):
            yield client

    return lambda url, token=None, **options: connect(opening(url, token, options))


@pytest.fixture(scope="session")
def program():
    return str(Path(sys.executable).with_name("loregraph"))


@pytest.fixture
def over_stdio(connect, program):
    def start(*arguments):
        command = StdioServerParameters(
            command=program, args=["mcp", *map(str, arguments)], env=dict(os.environ)
        )
        return connect(Client(command))

    return start


@pytest.fixture(scope="session")
def serve():
    return served


@pytest.fixture
def folder(demo_folder, tmp_path):
    return shutil.copytree(demo_folder, tmp_path / "data")


@pytest.fixture(scope="module")
def lakelands(demo_folder, tmp_path_factory):
    """A library with the demo world alone, which the tests of one module share."""
    copy = shutil.copytree(demo_folder, tmp_path_factory.mktemp("copy") / "data")
    with loregraph.open(copy) as library:
        yield library


@pytest.fixture(scope="module")
def url(lakelands, serve):
    with serve(create_app(lakelands, allow_resolve=True)) as url:
        yield url


@pytest.fixture
def author(url, over_http):
    return over_http(url)
