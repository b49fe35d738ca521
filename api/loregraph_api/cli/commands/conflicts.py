"""`loregraph conflicts`"""

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import say, write_json
from loregraph_api.cli.reports import show_conflict
from loregraph_api.cli.walk import STATUSES, walk
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted


@click.command("conflicts")
@click.argument("name", metavar="WORLD")
@click.option("--status", type=click.Choice(STATUSES), default="open", help="By default, open.")
@click.option("--rule", metavar="RULE", help="Only the conflicts under this rule.")
@click.option("--walk", "walking", is_flag=True, help="Decide the open ones, one by one.")
@common_options
def command(
    name: str, status: str, rule: str | None, walking: bool, target: Target, as_json: bool
) -> None:
    """List the conflicts that wait for your decision."""
    if walking and (as_json or status != "open"):
        raise click.UsageError("--walk asks about open conflicts: leave out --json and --status.")
    with target.world(name) as world:
        if walking:
            walk(world, rule)
            return
        conflicts = world.all("/conflicts", status=status, rule=rule)
    if as_json:
        write_json(conflicts)
        return
    for conflict in conflicts:
        show_conflict(conflict)
    say(f"{counted(len(conflicts), f'{status} conflict')}.", "bold")
    if conflicts and status == "open":
        say("`loregraph resolve` settles them.")
