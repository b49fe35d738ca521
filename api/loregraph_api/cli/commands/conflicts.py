"""The commands `audit`, `conflicts` and `resolve`."""

import json
from collections.abc import Iterable
from typing import Any

import click

from loregraph_api.cli.options import common_options, verbose_option
from loregraph_api.cli.outcome import Contradicted
from loregraph_api.cli.output import progress, say, write_json
from loregraph_api.cli.reports import show_conflict, show_remarks, show_violations
from loregraph_api.client.api import Api, Refusal
from loregraph_api.client.target import Target
from loregraph_api.client.words import RESOLUTIONS, counted, resolution_text
from loregraph_api.failure import Failure

_MEANINGS = "\n".join(f"{name:<12}{meaning}" for name, meaning in RESOLUTIONS.items())

_STATUSES = ("open", "resolved", "obsolete")
_BY_NUMBER = {str(number): name for number, name in enumerate(RESOLUTIONS, 1)}


@click.command("audit")
@click.argument("name", metavar="WORLD")
@click.option("--open-conflicts", is_flag=True, help="Open a conflict for each contradiction.")
@verbose_option
@common_options
def audit_command(
    name: str, open_conflicts: bool, verbose: bool, target: Target, as_json: bool
) -> None:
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


@click.command("conflicts")
@click.argument("name", metavar="WORLD")
@click.option("--status", type=click.Choice(_STATUSES), default="open", help="By default, open.")
@click.option("--rule", metavar="RULE", help="Only the conflicts under this rule.")
@click.option("--walk", "walking", is_flag=True, help="Decide the open ones, one by one.")
@common_options
def conflicts_command(
    name: str, status: str, rule: str | None, walking: bool, target: Target, as_json: bool
) -> None:
    """List the conflicts that wait for your decision."""
    if walking and (as_json or status != "open"):
        raise click.UsageError("--walk asks about open conflicts: leave out --json and --status.")
    with target.world(name) as world:
        if walking:
            _resolve_interactively(world, rule)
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
def resolve_command(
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
            _resolve_interactively(world)
            return
        conflicts = {c["id"]: c for s in _STATUSES for c in world.all("/conflicts", status=s)}
        id = _whole_id(prefix, conflicts, "conflict")
        if undo:
            conflict = world.post(f"/conflicts/{id}/reopen")
        else:
            choice = _with_whole_ids(world, conflicts[id], choice)
            conflict = world.post(f"/conflicts/{id}/resolve", choice)
    if as_json:
        write_json(conflict)
    else:
        say(resolution_text(conflict))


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


def _resolve_interactively(world: Api, rule: str | None = None) -> None:
    seen: set[str] = set()
    going = True
    # One decision can close other conflicts and open new ones.
    while going and (ahead := _open_ids(world, rule, seen)):
        for id in ahead:
            seen.add(id)
            conflict = world.get(f"/conflicts/{id}")
            if conflict["status"] == "open" and not (going := _decide(world, conflict)):
                break
    say(f"{counted(world.total('/conflicts'), 'conflict')} left open.", "bold")


def _open_ids(world: Api, rule: str | None, seen: set[str]) -> list[str]:
    return [each["id"] for each in world.all("/conflicts", rule=rule) if each["id"] not in seen]


def _decide(world: Api, conflict: dict[str, Any]) -> bool:
    """Ask until the conflict is resolved or skipped. False if the author quits."""
    show_conflict(conflict)
    for number, name in _BY_NUMBER.items():
        say(f"{number}) {name}: {RESOLUTIONS[name]}", indent=2)
    while True:
        answer = _ask("Choose 1 to 5, s to skip or q to quit").lower()
        if answer in ("s", "skip", "q", "quit"):
            say()
            return answer.startswith("s")
        if (resolution := _BY_NUMBER.get(answer, answer)) in RESOLUTIONS:
            choice = _details(world, conflict, resolution)
            try:
                say(
                    resolution_text(world.post(f"/conflicts/{conflict['id']}/resolve", choice)),
                    "green",
                )
            except Refusal as refusal:
                say(str(refusal), "red")
            else:
                say()
                return True


def _details(world: Api, conflict: dict[str, Any], resolution: str) -> dict[str, str]:
    choice = {"resolution": resolution}
    rivals = conflict["conflicting_claim_ids"]
    if len(rivals) > 1 and resolution in ("growth", "correction", "context"):
        for number, id in enumerate(rivals, 1):
            say(f"{number}) {world.get(f'/claims/{id}')['text']}", indent=2)
        chosen = click.prompt("Which gives way", type=click.IntRange(1, len(rivals)))
        choice["existing_claim_id"] = rivals[chosen - 1]
    if resolution == "growth":
        choice["at"] = _ask("When it changed (Enter for the new claim's date, or now)")
    if resolution == "context":
        choice["existing_context"] = _ask("The old claim's setting")
        choice["new_context"] = _ask("The new claim's setting")
    needed = resolution == "exception"
    choice["resolution_note"] = _ask("Why" if needed else "A note (Enter for none)")
    return {field: answer for field, answer in choice.items() if answer}


def _ask(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()
