"""The commands `backup`, `restore` and `migrate`."""

import dataclasses
from pathlib import Path
from typing import IO

import click
import httpx

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import say, write_json
from loregraph_api.client.api import Api, Refusal
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted
from loregraph_api.failure import Failure


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace the file if it exists.")
@common_options
def backup_command(file: Path, force: bool, target: Target, as_json: bool) -> None:
    """Write every world, with its history, to one file. A server can go on serving."""
    from loregraph.backups.file import verify
    from loregraph.store.folder import whole_file

    if file.exists() and not file.is_file():
        raise Failure(f"{file} is not a file. Give the name of one to write.")
    if file.exists() and not force:
        raise Failure(f"{file} already exists. Choose another name, or replace it with --force.")
    with target.connect() as api:
        try:
            with whole_file(file) as copy:
                _download(api, copy)
                # Raised in here, the wrong --data cannot replace a good backup with an empty one.
                if not (worlds := verify(copy)):
                    raise Failure("There are no worlds to back up. Check --data or --url.")
        except OSError as error:
            raise Failure(f"{file} cannot be written: {error.strerror}. Check the path.") from None
    size = file.stat().st_size
    if as_json:
        write_json({"file": str(file), "worlds": worlds, "bytes": size})
    else:
        say(f"Wrote {file}: {counted(worlds, 'world')} in {counted(size, 'byte')}.")


def _download(api: Api, copy: IO[bytes]) -> None:
    try:
        with api.http.stream("GET", "/backup") as response:
            if not response.is_success:
                response.read()
                raise Refusal(response)
            copy.writelines(response.iter_bytes())
    except ConnectionAbortedError as error:
        raise Failure(str(error)) from None
    except httpx.HTTPError as error:
        raise Failure(
            f"No whole backup came from {api.http.base_url}: {error}. "
            "Check the address and the server's log, then try again."
        ) from None


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--world",
    "worlds",
    multiple=True,
    metavar="WORLD",
    help="Restore only this world. Can be repeated.",
)
@click.option(
    "--replace", is_flag=True, help="Erase any world that has the same id or name, for good."
)
@common_options
def restore_command(
    file: Path, worlds: tuple[str, ...], replace: bool, target: Target, as_json: bool
) -> None:
    """Put back the worlds of a backup. The whole file is checked before anything changes."""
    with dataclasses.replace(target, may_create=True).connect() as api:
        restored = api.upload("/restore", file.read_bytes(), world=list(worlds), replace=replace)
    if as_json:
        write_json(restored)
        return
    for world in restored["replaced"]:
        say(f"Erased the “{world['name']}” that was here.")
    for world in restored["worlds"]:
        say(f"Restored “{world['name']}”.")
    if not restored["worlds"]:
        say("The backup holds no worlds.")
    if restored["tokens_restored"]:
        say("Restored the access tokens too. `loregraph token list` shows them.")


@click.command("migrate")
@click.option(
    "--to",
    type=int,
    metavar="N",
    help="The format to go to, for an older loregraph. By default, this one's own.",
)
@common_options
def migrate_command(to: int | None, target: Target, as_json: bool) -> None:
    """Back up a data folder, then bring it to another format. Stop its server first."""
    from loregraph.backups.migrating import migrate

    if target.url or not target.data:
        raise Failure("A server cannot migrate what it has open. Stop it, and give --data.")
    target.check()
    done = migrate(target.data, to)
    if as_json:
        write_json(done.model_dump(mode="json"))
    elif done.backup:
        say(f"Backed up to {done.backup}.")
        say(f"{target.data} has gone from format {done.before} to format {done.after}.")
    else:
        say(f"{target.data} is already in format {done.after}.")
