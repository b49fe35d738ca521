import json
import signal
import socket
import stat

import httpx
import pytest

import loregraph
from loregraph_api.cli.commands.serve import serve_command
from loregraph_api.cli.settings import settings_from


def get(server, path, **options):
    return httpx.get(server.url + path, trust_env=False, **options)


@pytest.mark.parametrize(
    "stop", [signal.SIGTERM, pytest.param(signal.SIGINT, marks=pytest.mark.slow)]
)
def test_a_server_announces_itself_and_stops_cleanly(serving, cli, data, stop):
    with serving("--cors-origin", "http://game.example", stop=stop) as server:
        file = data / "server.json"
        announced = json.loads(file.read_text())
        assert (announced["url"], announced["pid"]) == (server.url, server.pid)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        health = get(server, "/health", headers={"Origin": "http://game.example"})
        assert health.headers["Access-Control-Allow-Origin"] == "http://game.example"
        second = cli("serve", "--port", 0)
        assert second.code == 2 and f"already served at {server.url}" in second.err
    assert not file.exists()


@pytest.mark.slow
def test_the_demo_is_added_once_and_a_killed_server_leaves_no_trap(serving, cli, data):
    with serving("--demo", stop=signal.SIGKILL):
        (conflict,) = cli("conflicts", "Lakelands", "--json").json()
        assert cli("resolve", "Lakelands", conflict["id"], "reject_new").code == 0
    assert (data / "server.json").exists()
    assert cli("conflicts", "Lakelands", "--json").json() == []
    with serving("--demo") as server:
        assert [world["name"] for world in get(server, "/worlds").json()] == ["Lakelands"]
        assert get(server, "/worlds/Lakelands/conflicts").json() == []


def test_a_taken_port_is_told_before_the_folder_is_made(cli, data):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ran = cli("serve", "--port", taken.getsockname()[1])
    assert ran.code == 2 and "is taken" in ran.err and not data.exists()


@pytest.mark.slow
def test_a_held_folder_is_told(cli, data):
    with loregraph.open(data):
        ran = cli("serve", "--port", 0)
    assert ran.code == 2 and f"Another process has {data} open" in ran.err


def test_a_flag_outranks_its_variable(monkeypatch):
    monkeypatch.setenv("LOREGRAPH_SPARQL_SECONDS", "3")
    monkeypatch.setenv("LOREGRAPH_SPARQL_WORKERS", "3")
    given = serve_command.make_context("serve", ["--sparql-workers", "5"]).params
    settings = settings_from({name: given[name] for name in loregraph.Settings.model_fields})
    expected = loregraph.Settings(
        sparql_seconds=3, sparql_workers=5, embeddings="off", parser="off"
    )
    assert settings == expected


def test_a_bad_setting_is_named(cli):
    ran = cli("serve", "--port", 0, "--sparql-seconds", "soon")
    assert ran.code == 2 and "--sparql-seconds (LOREGRAPH_SPARQL_SECONDS)" in ran.err
