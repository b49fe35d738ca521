"""`loregraph resolve`"""

import json
from collections.abc import Iterable
from typing import Any

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import say, write_json
from loregraph_api.cli.walk import STATUSES, walk
from loregraph_api.client.api import Api
from loregraph_api.client.target import Target
from loregraph_api.client.words import RESOLUTIONS, outcome
from loregraph_api.failure import Failure

_MEANINGS = "\n".join(f"{name:<12}{meaning}" for name, meaning in RESOLUTIONS.items())


@click.command("resolve", epilog=f"\b\n{_MEANINGS}")
@click.argument("name", metavar="WORLD")
@click.argument("prefix", metavar="[ID]", required=False)
@click.argument("resolution", metavar="[RESOLUTION]", type=click.Choice(RESOLUTIONS), default=None)
@click.option("--at", metavar="DATE", help="For growth: the story date of the change.")
@click.option("--note", "resolution_note", help="Why. An exception needs one.")
@click.option("--existing-context", metavar="LABEL", help="For context: the old claim's setting.")
@click.option("--new-context", metavar="LABEL", help="For context: the new claim's setting.")
@click.option(
    "--existing-claim", "existing_claim_id", metavar="ID", help="Which old claim gives way."
)
@click.option("--evidence", "evidence_snippet_id", metavar="ID", help="The snippet that shows it.")
@click.option("--undo", is_flag=True, help="Reopen the conflict, undoing its resolution.")
@common_options
def command(
    name: str, prefix: str | None, undo: bool, target: Target, as_json: bool, **choice: Any
) -> None:
    """Settle a conflict, or with no ID, each open one in turn.

    The first few characters of any id will do.
    """
    if prefix is None and (undo or as_json or any(choice.values())):
        raise click.UsageError("Give the conflict's ID, or leave out the options to be asked.")
    if prefix is not None and undo == bool(choice["resolution"]):
        raise click.UsageError(f"Give either --undo or one of {', '.join(RESOLUTIONS)}.")
    with target.world(name) as world:
        if prefix is None:
            walk(world)
            return
        conflicts = {c["id"]: c for s in STATUSES for c in world.all("/conflicts", status=s)}
        id = _whole_id(prefix, conflicts, "conflict")
        if undo:
            conflict = world.post(f"/conflicts/{id}/reopen")
        else:
            choice = _with_whole_ids(world, conflicts[id], choice)
            conflict = world.post(f"/conflicts/{id}/resolve", choice)
    if as_json:
        write_json(conflict)
    else:
        say(outcome(conflict))


def _with_whole_ids(world: Api, conflict: dict[str, Any], choice: dict[str, Any]) -> dict[str, Any]:
    whole = {}
    if prefix := choice["existing_claim_id"]:
        rivals = conflict["conflicting_claim_ids"]
        whole["existing_claim_id"] = _whole_id(prefix, rivals, "old claim in this conflict")
    if prefix := choice["evidence_snippet_id"]:
        snippets = world.select(
            'SELECT ?id { ?s a lg:Snippet BIND (STRAFTER(STR(?s), "urn:uuid:") AS ?id) '
            f"FILTER STRSTARTS(?id, {json.dumps(prefix.lower())}) }} LIMIT 10"
        )
        whole["evidence_snippet_id"] = _whole_id(prefix, [s["id"] for s in snippets], "snippet")
    return choice | whole


def _whole_id(prefix: str, ids: Iterable[str], kind: str) -> str:
    matches = [id for id in ids if prefix and id.startswith(prefix.lower())]
    if not matches:
        raise Failure(f"No {kind} has an id that starts with “{prefix}”. Check the id.")
    if len(matches) > 1:
        raise Failure(f"“{prefix}” could be {' or '.join(matches[:5])}. Type more of the id.")
    return matches[0]
