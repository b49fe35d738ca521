"""`loregraph worlds`"""

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import say, table, write_json
from loregraph_api.client.target import Target

_COUNTED = ("entities", "claims", "documents", "conflicts")


@click.command("worlds")
@click.option(
    "--counts",
    is_flag=True,
    help="Also count what each holds. On a remote store, this takes every world's lease.",
)
@common_options
def command(counts: bool, target: Target, as_json: bool) -> None:
    """List your worlds."""
    kinds = _COUNTED if counts else ()
    with target.connect() as api:
        worlds = [
            world | {kind: api.within(world).total(f"/{kind}") for kind in kinds}
            for world in api.all("/worlds")
        ]
    if as_json:
        write_json(worlds)
    elif worlds:
        table(
            ["name", *kinds, "id"],
            ([w["name"], *(f"{w[kind]:,}" for kind in kinds), w["id"]] for w in worlds),
        )
    else:
        say("There are no worlds yet. Try `loregraph import` or `loregraph serve --demo`.")
