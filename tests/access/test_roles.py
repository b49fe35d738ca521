from io import BytesIO
from typing import get_args
from uuid import uuid4
from zipfile import ZipFile

import pytest

from loregraph import ExportOptions
from loregraph.exchange.exporting import ExportFormat
from loregraph_api.access.tokens import Named

W = "/worlds/Marsh"


def told(keep, who, **more):
    answer = keep.ask(who, "POST", f"{W}/retrieve", json={"query": "Aldren", **more})
    return {claim["object_text"] for claim in answer.raise_for_status().json()["claims"]}


def test_a_player_reads_as_a_player_or_as_their_character(keep):
    assert told(keep, "reader") >= {"drowning", "poison", "an heir", "Vexmoor"}
    assert told(keep, "player", audience="author") == {"drowning"}
    assert told(keep, "wren", audience="author") == {"drowning", "poison"}
    assert told(keep, "wren", as_entity_id=keep.wren, at="1010") == {"drowning", "poison"}


def test_a_player_cannot_pick_a_character_or_look_ahead_as_one(keep):
    for who, more, status in [
        ("player", {"as_entity_id": keep.wren}, 403),
        ("player", {"as_entity_id": str(uuid4())}, 403),
        ("wren", {"as_entity_id": keep.king}, 403),
        ("wren", {"at": "1030"}, 403),
        ("player", {"policy": "CANON_TRUE_ONLY"}, 422),
    ]:
        for route in ("retrieve", "context"):
            answer = keep.ask(who, "POST", f"{W}/{route}", json={"query": "Aldren", **more})
            assert answer.status_code == status


def test_a_token_can_name_a_secret_character(keep):
    world, hidden = Named(id=keep.world.id, name="Marsh"), Named(id=keep.hidden, name="Vexmoor")
    assert told(keep, keep.tokens.create("Villain", "player", world, hidden)[1]) == {"drowning"}


@pytest.mark.parametrize("format", get_args(ExportFormat))
def test_a_player_exports_what_the_author_would_export_for_them(keep, format):
    for who, reader in {
        "player": {"audience": "player"},
        "wren": {"as_entity_id": keep.wren},
    }.items():
        answer = keep.ask(who, "GET", f"{W}/export", params={"format": format})
        meant = keep.world.files.export(ExportOptions(format=format, **reader))
        assert sorted(answer.content.splitlines()) == sorted(meant.data.splitlines())
        text = answer.text
        if format == "docx":
            text = ZipFile(BytesIO(answer.content)).read("word/document.xml").decode()
        assert "drowning" in text and "Vexmoor" not in text


def test_a_player_finds_only_the_entities_and_names_that_they_may_know(keep):
    def found(who, query):
        answer = keep.ask(who, "POST", f"{W}/entities/search", params={"query": query}).json()
        assert answer["total"] == len(answer["results"])
        return [entity["id"] for entity in answer["results"]]

    assert (found("reader", "vex"), found("player", "vex")) == ([keep.hidden], [])
    assert (found("player", "fish"), found("wren", "fish")) == ([keep.king], [])
    assert found("wren", "ald") == [keep.king]

    unknown = str(uuid4())
    secret, absent = (
        keep.ask("player", "GET", f"{W}/entities/{id}") for id in (keep.hidden, unknown)
    )
    assert (secret.status_code, secret.text.replace(keep.hidden, unknown)) == (404, absent.text)
    king = keep.ask("player", "GET", f"{W}/entities/{keep.king}").json()
    assert king["aliases"] == ["Fisher"] and not {"secret", "key", "written_by"} & king.keys()
    assert keep.ask("wren", "GET", W).json() == {
        "id": keep.world.id,
        "name": "Marsh",
        "now": "1020",
    }


def test_a_reader_checks_but_opens_no_conflict_and_spends_no_model(keep):
    def status(route, **sent):
        return keep.ask("marsh reader", "POST", f"{W}/{route}", **sent).status_code

    assert (status("audit"), status("audit?open_conflicts=true")) == (200, 403)
    assert status("check", json={"text": "Aldren is dead."}) == 200
    assert status("check", json={"text": "Aldren is dead.", "strategy": "llm"}) == 403
    assert status("verify", json={"query": "Aldren", "answer": "So [claim:00000000]."}) == 200
    logged = keep.ask("reader", "GET", f"{W}/mismatches").json()[-1]
    assert logged["written_by"].startswith("marsh reader (")


def test_a_token_for_one_world_learns_of_no_other(keep):
    listed = keep.ask("outsider", "GET", "/worlds")
    assert [world["name"] for world in listed.json()] == ["Elsewhere"]
    assert listed.headers["X-Total-Count"] == "1"
    assert "Marsh" not in keep.ask("outsider", "GET", "/ui/").text

    def renamed(name):
        return keep.ask("outsider", "PATCH", "/worlds/elsewhere", json={"name": name})

    assert (renamed("Marsh").status_code, renamed("Marsh").text) == (403, renamed("Free").text)
    assert renamed("Elsewhere").status_code == 200


def test_history_says_which_token_wrote_each_revision(keep):
    claims = "/worlds/Elsewhere/claims"
    id = keep.ask("outsider", "POST", claims, json={"predicate": "rains"}).json()["id"]
    keep.ask("author", "PATCH", f"{claims}/{id}", json={"notes": "Often."})
    keep.other.claims.delete(id)
    history = keep.ask("reader", "GET", f"{claims}/{id}/history").json()
    signatures = {token.name: f"{token.name} ({id})" for id, token in keep.tokens.current().items()}
    assert [r["written_by"] for r in history] == [
        signatures["outsider"],
        signatures["author"],
        None,
    ]
    assert list(history[1]["changes"]) == ["notes"]

    keep.mcp("outsider", "tools/call", name="add_entity", arguments={"name": "Ode", "type": "Song"})
    keep.ask("outsider", "POST", "/ui/worlds/Elsewhere/entities/new", data=FORM)
    table = b"subject,predicate,object\nFen,fears,fire\n"
    keep.ask("outsider", "POST", "/worlds/Elsewhere/import?filename=a.csv", content=table)
    written = {entity.canonical_name: entity.written_by for entity in keep.other.entities.page()}
    assert written == dict.fromkeys(["Ode", "Reed", "Fen"], signatures["outsider"])


FORM = {"canonical_name": "Reed", "type": "Character"}
