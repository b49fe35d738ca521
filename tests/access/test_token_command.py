import json
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import loregraph
from loregraph import EntityDraft
from loregraph_api.access.tokens import Tokens
from loregraph_api.cli import loregraph as group
from loregraph_api.cli import outcome
from loregraph_api.client.target import announced
from loregraph_api.http.app import create_app


@pytest.fixture
def run(tmp_path, capsys, monkeypatch):
    for name in ("LOREGRAPH_URL", "LOREGRAPH_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LOREGRAPH_DATA", str(tmp_path))

    def command(line, *more, code=0):
        ended = outcome.run(group, [*line.split(), *more])
        out, err = capsys.readouterr()
        assert ended == code and "fault of its own" not in err, err
        return (err if code else out).strip()

    return command


@pytest.fixture
def running(tmp_path, serve):
    @contextmanager
    def start():
        with (
            loregraph.open(tmp_path) as library,
            serve(create_app(library)) as client,
            announced(tmp_path, str(client.base_url)),
        ):
            yield client

    return start


def status(client, text=None):
    shown = {"Authorization": f"Bearer {text}"} if text else {}
    return client.get("/worlds", headers=shown).status_code


def test_only_a_hash_is_kept(run, tmp_path):
    text = run("token create Ana --role author")
    file = tmp_path / "tokens.json"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    shown = file.read_text() + run("token list") + run("token list --json")
    assert "Ana" in run("token list") and text.rpartition("_")[2] not in shown


def test_tokens_take_effect_on_a_running_server_at_once(run, running):
    with running() as client:
        assert status(client) == 200
        first, second = (run(f"token create {name} --role reader") for name in ("Ana", "Ben"))
        assert [status(client, text) for text in (None, first, second)] == [401, 200, 200]
        run("token revoke ana")
        assert [status(client, text) for text in (None, first, second)] == [401, 401, 200]
        run("token revoke", second)
        assert [status(client, text) for text in (None, first, second)] == [200, 401, 401]


def test_local_commands_need_no_token_but_obey_one_that_they_are_given(run, running, tmp_path):
    with loregraph.open(tmp_path) as library:
        library.create_world("Marsh").entities.add(EntityDraft(type="Bird", canonical_name="Wren"))

    def check():
        made = json.loads(run("token create Ana --role player --world marsh --as wren --json"))
        assert (made["world"]["name"], made["character"]["name"]) == ("Marsh", "Wren")
        assert run("conflicts Marsh --json") == "[]"
        assert "a player's" in run("conflicts Marsh --token", made["token"], code=2)

    check()
    with running() as client:
        check()
        assert "needs a token" in run("worlds --url", str(client.base_url), code=2)
        assert client.post("/mcp", json={}).status_code == 401


def test_a_damaged_file_shuts_the_server(run, running, tmp_path):
    text = run("token create Ana --role author")
    with running() as client:
        for damage in ("", '{"tokens": [{}]}', "[]"):
            (tmp_path / "tokens.json").write_text(damage)
            assert (status(client), status(client, text)) == (503, 503)
        assert client.get("/health").status_code == 200
        assert "cannot be read" in run("token create Ben --role author", code=2)
        assert (tmp_path / "tokens.json").read_text() == "[]"


def test_a_server_for_other_machines_will_not_start_without_tokens(run):
    assert "loregraph token create" in run("serve --host 0.0.0.0 --port 0", code=2)


def test_mistakes_make_no_token(run):
    assert "--role player" in run("token create Ana --role reader --as Wren", code=2)
    assert "No world" in run("token create Ana --role reader --world", "", code=2)
    assert "printable" in run("token create --role reader", " ", code=2)
    assert "lg_1_2" not in run("token revoke lg_1_2", code=2)
    assert run("token list --json") == "[]"


def test_namesakes_are_revoked_by_id(run):
    ids = [json.loads(run("token create Ana --role reader --json"))["id"] for _ in range(2)]
    assert ", ".join(ids) in run("token revoke Ana", code=2)
    run("token revoke", ids[0])
    assert [token["id"] for token in json.loads(run("token list --json"))] == ids[1:]


def test_changes_at_once_are_all_kept(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda n: Tokens(tmp_path).create(f"T{n}", "reader")[0], range(12)))
    assert Tokens(tmp_path).current().keys() == {token.id for token in made}
