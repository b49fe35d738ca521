"""`loregraph worlds`"""

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import say, table, write_json
from loregraph_api.client.target import Target

_COUNTED = ("entities", "claims", "documents", "conflicts")


@click.command("worlds")
@common_options
def command(target: Target, as_json: bool) -> None:
    """List your worlds."""
    with target.connect() as api:
        worlds = [
            world | {kind: api.within(world).total(f"/{kind}") for kind in _COUNTED}
            for world in api.all("/worlds")
        ]
    if as_json:
        write_json(worlds)
    elif worlds:
        table(
            ["name", *_COUNTED, "id"],
            ([w["name"], *(f"{w[kind]:,}" for kind in _COUNTED), w["id"]] for w in worlds),
        )
    else:
        say("There are no worlds yet. Try `loregraph import` or `loregraph serve --demo`.")
