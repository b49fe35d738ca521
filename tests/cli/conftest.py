import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest

from loregraph_api.cli import loregraph as group
from loregraph_api.cli import outcome

INSTALLED = str(Path(sys.executable).with_name("loregraph"))


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """The data folder of every command in a test. It does not exist yet."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOREGRAPH_DATA", str(tmp_path / "data"))
    for name in ("LOREGRAPH_URL", "LOREGRAPH_TOKEN", "LOREGRAPH_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "data"


@pytest.fixture
def demo(demo_folder, data):
    shutil.copytree(demo_folder, data)


def result(code, out, err):
    assert "Traceback" not in err and "fault of its own" not in err, err
    return SimpleNamespace(code=code, out=out, err=err, json=lambda: json.loads(out))


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, which spares each test the library's import."""

    def run(*arguments):
        code = outcome.run(group, [str(argument) for argument in arguments])
        return result(code, *capsys.readouterr())

    return run


@pytest.fixture
def start():
    """Starts the installed command, and ends it after the test if it still runs."""
    processes = []

    def begin(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen([INSTALLED, *map(str, arguments)], **pipes | options))
        return processes[-1]

    yield begin
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def installed(start):
    def run(*arguments, **environment):
        process = start(*arguments, env=os.environ | environment)
        out, err = process.communicate(timeout=300)
        return result(process.returncode, out, err)

    return run


@pytest.fixture
def serving(start):
    @contextmanager
    def serve(*arguments, stop=signal.SIGTERM):
        process = start("serve", "--port", "0", "--json", "--log-level", "warning", *arguments)
        announcement = process.stdout.readline()
        assert announcement, process.stderr.read()
        yield SimpleNamespace(**json.loads(announcement))
        process.send_signal(stop)
        _, err = process.communicate(timeout=30)
        assert (process.returncode, err) == (-stop if stop == signal.SIGKILL else 0, "")

    return serve


@pytest.fixture
def write():
    def save(name, *lines):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return name

    return save


@pytest.fixture
def table(write):
    return lambda name, *rows: write(name, "subject,predicate,object", *rows)
