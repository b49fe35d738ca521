"""The commands `history`, `undo` and `link`."""

from datetime import datetime
from typing import Any

import click

from loregraph_api.cli.options import common_options, dry_run_option
from loregraph_api.cli.output import say, table, write_json
from loregraph_api.client.api import Api, Refusal
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted, short
from loregraph_api.failure import Failure

_HOW_TO_UNDO = (
    "`loregraph undo WORLD ID` undoes one. With --dry-run it only says what would change."
)


@click.command("history")
@click.argument("name", metavar="WORLD")
@click.option("--entity", metavar="NAME", help="Each change to this entity and its claims.")
@click.option("--deleted", is_flag=True, help="What has been deleted, and can be restored.")
@click.option(
    "--limit", type=click.IntRange(1, 1000), default=20, help="How many to list. By default, 20."
)
@common_options
def history_command(
    name: str, entity: str | None, deleted: bool, limit: int, target: Target, as_json: bool
) -> None:
    """List what has been done to a world, newest first."""
    if entity and deleted:
        raise click.UsageError("Give --entity or --deleted, not both.")
    with target.world(name) as world:
        path = _listing_path(world, entity, deleted)
        entries, total = world.get(path, limit=limit), world.total(path)
    if as_json:
        write_json(entries)
    elif not entries:
        say("Nothing has been deleted." if deleted else "There is nothing to undo yet.")
    else:
        table(("id", "when", "what"), map(_row, entries))
        if total > len(entries):
            say(f"These are the newest of {total:,}. --limit lists more.")
        say("`loregraph undo WORLD ID` brings one back." if deleted else _HOW_TO_UNDO)


def _listing_path(world: Api, entity: str | None, deleted: bool) -> str:
    if entity:
        return f"/entities/{world.entity_id(entity)}/history"
    return "/deleted" if deleted else "/history"


def _row(entry: dict[str, Any]) -> tuple[str, str, str]:
    """An action, a deleted thing or a step, under the id that `undo` takes for it."""
    id = entry["action_id"] if "event" in entry else entry["id"]
    moment = entry.get("recorded_at") or entry.get("deleted_at") or entry["created_at"]
    mark = " (merged)" if entry["kind"] == "duplicate" else ""
    mark += " (undone)" if entry.get("undone_by") else ""
    when = f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M}"
    return short(id or ""), when, entry["text"] + mark


@click.command("undo")
@click.argument("name", metavar="WORLD")
@click.argument("prefix", metavar="[ID]", required=False)
@dry_run_option
@click.option("--stage", is_flag=True, help="Open conflicts for what now breaks a rule.")
@common_options
def undo_command(
    name: str, prefix: str | None, dry_run: bool, stage: bool, target: Target, as_json: bool
) -> None:
    """Undo an action, or restore something deleted.

    ID is the start of one that `loregraph history` lists. With none, the last action that still
    stands is undone, so that running this again goes further back.
    """
    with target.world(name) as world:
        path = _last_undo_path(world) if prefix is None else _undo_path(world, prefix)
        action = _post(world, path, None, dry_run, stage)
    if as_json:
        write_json(action)
    else:
        _show_action(action, dry_run)


def _post(world: Api, path: str, body: dict[str, Any] | None, dry_run: bool, stage: bool) -> Any:
    try:
        return world.post(path, body, dry_run=dry_run, on_conflict="stage" if stage else "reject")
    except Refusal as refusal:
        raise Failure(str(refusal).replace("on_conflict=stage", "--stage")) from None


def _show_action(action: dict[str, Any], dry_run: bool) -> None:
    lead = "Nothing is stored. This would be: " if dry_run else ""
    say(lead + action["text"], "bold")
    for line in action["changes"]:
        say(line, indent=2)
    if not dry_run:
        say(f"To take this back, undo {short(action['id'])}.")


def _last_undo_path(world: Api) -> str:
    for action in world.all("/history"):
        if not action["undone_by"] and not action["undoes"]:
            return f"/history/{action['id']}/undo"
    raise Failure("There is nothing to undo. `loregraph history` lists what has been done.")


def _undo_path(world: Api, prefix: str) -> str:
    for listing, verb in (("/history", "undo"), ("/deleted", "restore")):
        ids = [e["id"] for e in world.all(listing) if prefix and e["id"].startswith(prefix.lower())]
        if len(ids) > 1:
            raise Failure(f"“{prefix}” could be {' or '.join(ids[:5])}. Type more of the id.")
        if ids:
            return f"{listing}/{ids[0]}/{verb}"
    raise Failure(
        f"No action and nothing deleted has an id that starts with “{prefix}”. "
        "`loregraph history` lists the ids."
    )


@click.command("link")
@click.argument("name", metavar="WORLD")
@click.argument("entity", metavar="[ENTITY]", required=False)
@dry_run_option
@click.option("--stage", is_flag=True, help="Open conflicts for what then breaks a rule.")
@common_options
def link_command(
    name: str, entity: str | None, dry_run: bool, stage: bool, target: Target, as_json: bool
) -> None:
    """Link values that were written as text to the entity that they name.

    With no ENTITY, every text that names exactly one is linked.
    """
    with target.world(name) as world:
        wanted = {"entity_id": world.entity_id(entity) if entity else None}
        linking = _post(world, "/links", wanted, dry_run, stage or dry_run)
        left = world.total("/links", **wanted) - (linking["linked"] if dry_run else 0)
    if as_json:
        write_json(linking)
        return
    if action := linking["action"]:
        _show_action(action, dry_run)
    else:
        say("There is nothing to link.")
    if left:
        say(f"{counted(left, 'value')} could mean several entities: choose on the Links page.")
