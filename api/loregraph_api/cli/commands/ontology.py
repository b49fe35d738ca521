"""`loregraph ontology`"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import click

from loregraph_api.cli.options import common_options, dry_run_option
from loregraph_api.cli.outcome import print_error
from loregraph_api.cli.output import note, save, say, write_json
from loregraph_api.cli.reports import show_remarks, show_violations
from loregraph_api.client.api import Api, Refusal
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted
from loregraph_api.failure import Failure

# A world still at its first version has no change to lose.
_UNCHANGED_WORLD = '"1"'

_POLL_SECONDS = 0.2

_world = click.argument("name", metavar="WORLD")
_file = click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
_stage = click.option(
    "--stage", is_flag=True, help="Accept rules that canon breaks, and open conflicts."
)


@dataclass(frozen=True)
class WorkingCopy:
    """An ontology file, and the version of the world's ontology that it last matched.

    That is kept in a hidden file beside it, because Protégé drops comments when it saves.
    """

    path: Path

    def etag(self, world: str) -> str:
        return self._marks().get(world, {}).get("etag", _UNCHANGED_WORLD)

    def is_in_step(self, world: str, content: bytes) -> bool:
        """Whether this is what was last pulled or pushed."""
        return self._marks().get(world, {}).get("sha256") == sha256(content).hexdigest()

    def mark(self, world: str, content: bytes, etag: str) -> None:
        marks = self._marks() | {world: {"etag": etag, "sha256": sha256(content).hexdigest()}}
        save(self._marks_file, json.dumps(marks).encode())

    @property
    def _marks_file(self) -> Path:
        return self.path.with_name(f".{self.path.name}.loregraph")

    def _marks(self) -> dict[str, dict[str, str]]:
        try:
            return {k: dict(v) for k, v in json.loads(self._marks_file.read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}


@click.group("ontology")
def ontology_command() -> None:
    """Edit a world's rules as a file, in Protégé or any editor."""


@ontology_command.command()
@_world
@_file
@click.option("--force", is_flag=True, help="Replace the file even if it has been edited.")
@common_options
def pull(name: str, file: Path, force: bool, target: Target, as_json: bool) -> None:
    """Write a world's ontology to a file.

    It is Turtle, or RDF/XML if the name ends in .owl, .rdf or .xml.
    """
    with target.world(name) as world:
        if file.is_file() and not (
            force or WorkingCopy(file).is_in_step(world.base, file.read_bytes())
        ):
            raise Failure(f"{file} holds edits that this world lacks. Push it, or add --force.")
        _pull(world, file, as_json)


@ontology_command.command()
@_world
@_file
@_stage
@dry_run_option
@click.option("--force", is_flag=True, help="Overwrite changes made since the file was pulled.")
@common_options
def push(name: str, file: Path, target: Target, as_json: bool, **manner: bool) -> None:
    """Put a file's rules in force."""
    content = file.read_bytes()
    with target.world(name) as world:
        _push(world, WorkingCopy(file), content, as_json, **manner)


@ontology_command.command()
@_world
@_file
@_stage
@common_options
def watch(name: str, file: Path, stage: bool, target: Target, as_json: bool) -> None:
    """Push a file each time it is saved, until Ctrl-C.

    If the file does not exist, it is pulled first.
    """
    copy = WorkingCopy(file)
    with target.world(name) as world:
        if not file.exists():
            _pull(world, file, as_json)
        content = file.read_bytes()
        pushed = content if copy.is_in_step(world.base, content) else None
    note(f"Watching {file}. Ctrl-C stops.")
    with suppress(KeyboardInterrupt):
        for content in _saves(file, pushed):
            try:
                # Connected for each push, so that the folder is free in between.
                with target.world(name) as world:
                    _push(world, copy, content, as_json, stage)
            except Failure as failure:
                print_error(failure)


@ontology_command.command()
@_world
@common_options
def versions(name: str, target: Target, as_json: bool) -> None:
    """List the ontology's versions, with what each changed."""
    with target.world(name) as world:
        listed = world.all("/ontology/versions")
    if as_json:
        write_json(listed)
        return
    for version in listed:
        say(f"Version {version['version']}, {version['recorded_at'][:10]}", "bold")
        for line in version["summary"]:
            say(f"- {line}", indent=2)


@ontology_command.command()
@_world
@click.argument("version", type=click.IntRange(1))
@_stage
@dry_run_option
@common_options
def restore(
    name: str, version: int, stage: bool, dry_run: bool, target: Target, as_json: bool
) -> None:
    """Put an earlier version back in force, as a new one."""
    with target.world(name) as world:
        path = f"/ontology/versions/{version}/restore"
        _post(world, path, f"Version {version}", stage, dry_run, as_json)


@ontology_command.command()
@_world
@_stage
@dry_run_option
@common_options
def upgrade(name: str, stage: bool, dry_run: bool, target: Target, as_json: bool) -> None:
    """Add the starter terms that a world lacks, such as cousins and gender."""
    with target.world(name) as world:
        _post(world, "/ontology/upgrade", "The starter ontology", stage, dry_run, as_json)


def _post(world: Api, path: str, what: str, stage: bool, dry_run: bool, as_json: bool) -> None:
    try:
        response = world.request("POST", path, _options(stage, dry_run))
    except Refusal as refusal:
        raise _explained(refusal, what) from None
    _show(response.json(), dry_run, as_json)


def _saves(file: Path, last: bytes | None) -> Iterator[bytes]:
    """Each new content, once it has stopped changing. An editor may remove the file to save it."""
    seen = None
    while True:
        before, seen = seen, None
        with suppress(OSError):
            seen = file.read_bytes()
        if seen and seen == before and seen != last:
            last = seen
            yield seen
        time.sleep(_POLL_SECONDS)


def _pull(world: Api, file: Path, as_json: bool) -> None:
    format = "rdfxml" if file.suffix.lower() in (".owl", ".rdf", ".xml") else "turtle"
    response = world.request("GET", "/ontology", {"format": format})
    save(file, response.content)
    WorkingCopy(file).mark(world.base, response.content, response.headers["ETag"])
    version = int(response.headers["ETag"].strip('W/"'))
    if as_json:
        write_json({"file": str(file), "version": version})
    else:
        say(f"Wrote version {version} of the ontology to {file}.")


def _push(
    world: Api,
    copy: WorkingCopy,
    content: bytes,
    as_json: bool,
    stage: bool,
    dry_run: bool = False,
    force: bool = False,
) -> None:
    options = _options(stage, dry_run)
    headers = {} if force or dry_run else {"If-Match": copy.etag(world.base)}
    try:
        response = world.request("PUT", "/ontology", options, content=content, headers=headers)
    except Refusal as refusal:
        raise _explained(refusal, copy.path) from None
    if not dry_run:
        copy.mark(world.base, content, response.headers["ETag"])
    _show(response.json(), dry_run, as_json)


def _options(stage: bool, dry_run: bool) -> dict[str, Any]:
    return {"on_conflict": "stage" if stage else "reject", "dry_run": dry_run}


def _explained(refusal: Refusal, file: Path | str) -> Failure:
    if refusal.status == 412:
        return Failure(
            f"The world's ontology has changes that {file} was not pulled with. Pull it to another "
            "file and make your edit there. Or see what a push would change with --dry-run, then "
            "overwrite them with --force."
        )
    if refusal.violations:
        reasons = [f"  - {each['contradiction_reason']}" for each in refusal.violations[:10]]
        lead = f"These rules make {counted(refusal.violation_count, 'contradiction')} in canon:"
        remedy = "Nothing has changed. Mend the claims, or open conflicts for them with --stage."
        return Failure("\n".join([lead, *reasons, remedy]))
    return Failure(f"{file}: {refusal}")


def _show(change: dict[str, Any], dry_run: bool, as_json: bool) -> None:
    if as_json:
        write_json(change)
        return
    show_remarks("lost rule", change["rules_lost"], verbose=True)
    admitted = [f"Becomes canon: {claim['text']}" for claim in change["admitted"]]
    show_remarks("staged claim", admitted, verbose=True)
    show_remarks("change", change["changes"], verbose=True)
    show_remarks("unenforced axiom", change["not_enforced"], verbose=True)
    show_remarks("warning", [w["contradiction_reason"] for w in change["warnings"]], verbose=True)
    show_violations(change["violations"])
    if rest := change["violation_count"] - len(change["violations"]):
        say(f"And {rest:,} more.")
    if not change["changed"]:
        say("Nothing has changed.", "bold")
    elif dry_run:
        say("A dry run, so nothing was stored.", "bold")
    else:
        opened = counted(change["conflict_count"], "conflict")
        closed = change["conflicts_closed"]
        say(f"Version {change['version']} is in force: {opened} opened, {closed} closed.", "bold")
