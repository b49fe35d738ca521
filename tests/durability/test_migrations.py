"""The next format is played by one in which a claim's notes are marked."""

from contextlib import contextmanager

import pytest

import loregraph
from durability.graphs import check_derived, histories
from loregraph import Invalid, Refused, Unavailable
from loregraph.backups import restoring
from loregraph.backups.file import MIGRATIONS, Migration
from loregraph.backups.migrating import migrate
from loregraph.store import folder as data_folder

NOW = data_folder.FORMAT_VERSION


def mark(kind, fields):
    if kind == "Claim" and fields["notes"]:
        fields["notes"] = f"¶{fields['notes']}"


def unmark(kind, fields):
    if kind == "Claim" and fields["notes"]:
        fields["notes"] = fields["notes"].removeprefix("¶")


@contextmanager
def next_version(up=mark, down=unmark):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(data_folder, "FORMAT_VERSION", NOW + 1)
        patch.setitem(MIGRATIONS, NOW + 1, Migration(up, down))
        yield


def records_in(folder):
    with loregraph.open(folder) as library:
        for info in library.worlds():
            check_derived(library, info.id)
        return histories(library)


def notes_in(folder):
    revisions = [r for world in records_in(folder).values() for rs in world.values() for r in rs]
    return {r.notes for r in revisions if isinstance(r, loregraph.ClaimDraft) and r.notes}


def test_up_and_down_again_loses_nothing(cli, folder, sample, tmp_path):
    marked = {f"¶{note}" for note in notes_in(folder)}
    with next_version():
        assert "Run `loregraph migrate" in cli("worlds", "--data", folder)
        up = cli("migrate", "--data", folder)
        assert (up["before"], up["after"]) == (NOW, NOW + 1)
        assert notes_in(folder) == marked != set()
        assert cli("migrate", "--data", folder)["backup"] is None
        assert cli("migrate", "--data", folder, "--to", NOW)["after"] == NOW
    assert records_in(folder) == sample.records
    cli("restore", up["backup"], "--data", tmp_path / "from its backup")
    assert records_in(tmp_path / "from its backup") == sample.records


def test_an_older_backup_is_migrated_as_it_is_restored(cli, folder, sample, tmp_path):
    marked = {f"¶{note}" for note in notes_in(folder)}
    with next_version():
        cli("restore", sample.backup, "--data", tmp_path / "new")
        assert notes_in(tmp_path / "new") == marked


def test_down_and_straight_up_again(folder):
    with next_version():
        migrate(folder)
        records = records_in(folder)
        migrate(folder, NOW)
        migrate(folder)
        assert records_in(folder) == records
    with pytest.raises(Invalid, match="newer loregraph"):
        loregraph.open(folder)


def refuse(kind, fields):
    if kind == "Shapes":
        raise Refused("That format has no place for shapes.")


def spoil(kind, fields):
    if kind == "Belief":
        del fields["claim_id"]


@pytest.mark.parametrize("step", [refuse, spoil])
def test_a_migration_that_fails_changes_nothing(folder, sample, step):
    with next_version(up=step), pytest.raises((Refused, Invalid)):
        migrate(folder)
    assert records_in(folder) == sample.records
    assert not list(folder.glob("*.pending"))


def test_one_that_is_cut_short_between_worlds_is_finished_on_opening(folder, monkeypatch):
    def put_one(*world):
        monkeypatch.setattr(restoring, "put", put)
        put(*world)
        raise KeyboardInterrupt

    marked, put = {f"¶{note}" for note in notes_in(folder)}, restoring.put
    monkeypatch.setattr(restoring, "put", put_one)
    with next_version():
        with pytest.raises(KeyboardInterrupt):
            migrate(folder)
        assert notes_in(folder) == marked
    assert not list(folder.glob("*.pending"))


def test_what_cannot_be_migrated_is_told(cli, folder, tmp_path):
    for version in (0, NOW + 1):
        assert "no way from format" in cli("migrate", "--data", folder, "--to", version)
    assert "not a data folder" in cli("migrate", "--data", tmp_path / "typo")
    with loregraph.open(folder), next_version(), pytest.raises(Unavailable, match="Stop it"):
        migrate(folder)
    assert not (folder / "backups").exists()
