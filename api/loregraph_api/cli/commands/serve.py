"""The commands `serve` and `mcp`."""

import errno
import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from loregraph_api.access.callers import is_external
from loregraph_api.cli.options import common_options, data_option, json_option, variable_option
from loregraph_api.cli.output import write, write_json
from loregraph_api.cli.settings import CommandWithSettings, settings_from
from loregraph_api.client.target import Target, announced, server_of
from loregraph_api.failure import Failure

if TYPE_CHECKING:
    from loregraph import Library, Settings

_TRIES_TO_OPEN = 30


@click.command("serve", cls=CommandWithSettings)
@variable_option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@variable_option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8000,
    show_default=True,
    metavar="PORT",
    help="The port to listen on; 0 picks a free one.",
)
@click.option("--demo", is_flag=True, help="Add the demo world, Lakelands, unless it is there.")
@variable_option(
    "--cors-origin",
    "cors_origins",
    multiple=True,
    metavar="ORIGIN",
    help="A web origin whose pages may call the API. Can be repeated.",
)
@variable_option(
    "--allow-host",
    "allowed_hosts",
    multiple=True,
    metavar="NAME",
    help="With no tokens, another name to answer to, such as a proxy's. Can be repeated.",
)
@variable_option("--allow-resolve", is_flag=True, help="Let assistants at /mcp resolve conflicts.")
@variable_option(
    "--log-level",
    type=click.Choice(["error", "warning", "info"], case_sensitive=False),
    help="What to log on stderr. By default `warning` on a terminal, else `info`: every request.",
)
@data_option
@json_option
def serve_command(
    host: str,
    port: int,
    demo: bool,
    cors_origins: tuple[str, ...],
    allowed_hosts: tuple[str, ...],
    allow_resolve: bool,
    log_level: str | None,
    data: Path,
    as_json: bool,
    **settings: Any,
) -> None:
    """Serve your worlds over HTTP, until Ctrl-C."""
    from loregraph_api.http.app import create_app
    from loregraph_api.operation.logs import logging_to_stderr
    from loregraph_api.operation.memory import share_memory_between_threads
    from loregraph_api.operation.server import abandon_unfinished_work, serve

    share_memory_between_threads()
    if running := server_of(data):
        raise Failure(
            f"{data} is already served at {running.url}. Use that server, or stop it first."
        )
    with (
        suppress(KeyboardInterrupt),
        logging_to_stderr(log_level),
        _listen(host, port) as listener,
        _opened(data, settings_from(settings)) as library,
    ):
        exposed = is_external(listener.getsockname()[0])
        _check_tokens(data, exposed)
        if demo:
            from loregraph_api.demo import add_demo

            add_demo(library)
        app = create_app(
            library,
            cors_origins,
            allowed_hosts=allowed_hosts,
            exposed=exposed,
            allow_resolve=allow_resolve,
        )
        url = _url(listener)
        with announced(data, url):
            if as_json:
                write_json({"url": url, "pid": os.getpid(), "data": str(data)})
            else:
                write(f"Serving {data} at {url} (Ctrl-C stops it)")
            serve(app, listener)
    abandon_unfinished_work()


def _opened(data: Path, settings: "Settings") -> "Library":
    """Another command, or an assistant's call, may hold the folder for a moment."""
    from loregraph import Library
    from loregraph.store.folder import FolderInUse

    for _ in range(_TRIES_TO_OPEN):
        with suppress(FolderInUse):
            return Library(data, settings)
        time.sleep(0.1)
    return Library(data, settings)


def _check_tokens(data: Path, exposed: bool) -> None:
    from loregraph_api.access.tokens import Tokens

    if not Tokens(data).current() and exposed:
        raise Failure(
            "Other machines could reach that address, and there are no tokens. Make one with "
            "`loregraph token create NAME --role author`, or leave out --host."
        )


def _listen(host: str, port: int) -> socket.socket:
    """Bound before anything else, so that a taken port is told at once and port 0 is known."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise Failure(
                f"Port {port} is taken. Stop what is using it, or choose another with --port."
            ) from None
        raise Failure(
            f"Cannot listen on {host}, port {port}: {error}. Check --host and --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    if listener.family == socket.AF_INET6:
        return f"http://[{'::1' if host == '::' else host}]:{port}"
    return f"http://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"


@click.command("mcp")
@variable_option(
    "--world",
    metavar="WORLD",
    help="The one world that the assistant can reach. By default, all of them.",
)
@variable_option("--read-only", is_flag=True, help="Leave out the tools that change lore.")
@variable_option(
    "--audience",
    type=click.Choice(["author", "player"]),
    default="author",
    help="A player only reads, sees no secret, and cannot tell truth from myth.",
)
@variable_option("--allow-resolve", is_flag=True, help="Let the assistant resolve conflicts.")
@common_options
def mcp_command(
    world: str | None,
    read_only: bool,
    audience: str,
    allow_resolve: bool,
    target: Target,
    as_json: bool,
) -> None:
    """Give an assistant your worlds, by MCP on standard input and output."""
    role = "reader" if read_only and audience == "author" else audience
    if allow_resolve and role != "author":
        raise click.UsageError("--allow-resolve cannot go with --read-only or --audience player.")
    if world is not None and not world.strip():
        raise click.UsageError("--world is blank. Name a world, or leave it out.")
    target.check()

    import anyio

    from loregraph_api.mcp.server import serve_stdio
    from loregraph_api.mcp.tool import Access

    # With no server, the folder is open for one call, which would end before a model had loaded.
    os.environ["LOREGRAPH_EMBEDDINGS"] = "off"
    # Unwinding would wait for a line of input. Nothing is held between calls, and a write is whole.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_DFL)
    anyio.run(serve_stdio, target, Access.of(role, allow_resolve, world))
