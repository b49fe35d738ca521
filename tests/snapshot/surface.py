"""The whole surface, as the code has it now."""

import click

import loregraph
from loregraph_api import cli

from .commands import commands, settings
from .python_names import python_names
from .schemas import http, mcp


def present_surface():
    with loregraph.open(settings=loregraph.Settings(embeddings="off")) as library:
        root = click.Context(cli.loregraph, info_name="loregraph", **cli.loregraph.context_settings)
        return http(library) | mcp() | commands(root) | settings() | python_names(library)
