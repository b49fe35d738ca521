"""`loregraph audit`"""

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.outcome import Contradicted
from loregraph_api.cli.output import say, write_json
from loregraph_api.cli.progress import progress
from loregraph_api.cli.reports import show_remarks, show_violations, verbose_option
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted


@click.command("audit")
@click.argument("name", metavar="WORLD")
@click.option("--open-conflicts", is_flag=True, help="Open a conflict for each contradiction.")
@verbose_option
@common_options
def command(name: str, open_conflicts: bool, verbose: bool, target: Target, as_json: bool) -> None:
    """Check a world's whole canon against its rules.

    Exits with 1 if there is a contradiction. A claim that waits in a conflict is not yet canon.
    """
    with target.world(name) as world, progress(world, "Auditing"):
        audit = world.post("/audit", open_conflicts=open_conflicts)
        waiting = world.total("/conflicts")
    if as_json:
        write_json(audit)
    else:
        show_violations(audit["violations"])
        show_remarks("warning", [w["contradiction_reason"] for w in audit["warnings"]], verbose)
        broken = counted(len(audit["violations"]), "contradiction")
        say(f"Canon {'conforms' if audit['conforms'] else f'has {broken}'}.", "bold")
        if waiting:
            say(f"`loregraph conflicts` lists {counted(waiting, 'open conflict')}.")
    if not audit["conforms"]:
        raise Contradicted
