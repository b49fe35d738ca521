import json
import shutil
from types import SimpleNamespace

import pytest

import loregraph
from durability.graphs import histories
from durability.sample import fill
from loregraph_api.cli import loregraph as commands
from loregraph_api.cli import outcome


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    """A closed data folder with a record of every kind, its backup and its records."""
    place = tmp_path_factory.mktemp("sample")
    with loregraph.open(place / "data") as library:
        fill(library)
        library.backup(place / "backup")
        records = histories(library)
    return SimpleNamespace(folder=place / "data", backup=place / "backup", records=records)


@pytest.fixture
def folder(sample, tmp_path):
    return shutil.copytree(sample.folder, tmp_path / "data")


@pytest.fixture
def cli(capsys, monkeypatch):
    """Runs a command. Gives its JSON, or if it fails, its message."""
    for name in ("LOREGRAPH_URL", "LOREGRAPH_TOKEN"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments):
        code = outcome.run(commands, [*map(str, arguments), "--json"])
        out, err = capsys.readouterr()
        assert code in (0, 2) and "fault of its own" not in err, err
        return err if code else json.loads(out)

    return run
