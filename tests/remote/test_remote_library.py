"""A library on a remote store, as its users see it."""

import threading
from base64 import b64encode
from contextlib import suppress
from uuid import uuid4

import pytest
from benchmarks import engines
from click.testing import CliRunner
from fastapi.testclient import TestClient

import loregraph
from loregraph.errors import Invalid, Refused, Unavailable
from loregraph.ledger.graphs import CATALOGUE
from loregraph.store.remote import layout
from loregraph.store.remote.layout import CONTROL
from loregraph_api.cli import loregraph as commands
from loregraph_api.http.app import create_app
from remote.proxy import drop_after, drop_before, forward

KINDS = ("uuid", "loregraph:history")
COUNT = "SELECT (COUNT(*) AS ?n) { ?c a lg:Claim }"


@pytest.fixture
def served(open_library, proxy):
    """A client whose paths start in a new world, with one entity, behind the proxy."""

    def serve(**settings):
        library = open_library(proxy.settings, **settings)
        world = library.create_world(uuid4().hex)
        client = TestClient(create_app(library), base_url=f"http://localhost/worlds/{world.id}")
        king = client.post("/entities", json={"canonical_name": "Aldren", "type": "Character"})

        def claim(predicate, text):
            draft = {"subject_entity_id": king.json()["id"], "predicate": predicate}
            draft |= {"object_text": text, "truth_status": "CANON_TRUE"}
            return client.post("/claims", json=draft)

        client.claim, client.library, client.world = claim, library, world
        return client

    return serve


def test_the_store_goes_down_and_comes_back(served, proxy):
    api = served()
    king = f"/entities/{api.get('/entities').json()[0]['id']}"
    proxy.stop()
    for reply in (api.get(king), api.claim("title", "King"), api.get("/sparql?query=ASK{}")):
        assert reply.status_code == 503
    proxy.start()
    assert api.claim("title", "King").status_code == 201
    assert len(api.get("/claims").json()) == 1


@pytest.mark.parametrize(("fault", "stored"), [(drop_before, 0), (drop_after, 1)])
def test_a_dropped_write_is_stored_once_or_not_at_all(served, proxy, fault, stored):
    api = served()
    assert api.get("/claims").json() == []
    assert api.world.sparql.query(COUNT) == [{"n": 0}]
    proxy.on_write(fault)
    assert api.claim("died_in", "1032").status_code == 503
    assert len(api.get("/claims").json()) == stored
    assert api.world.sparql.query(COUNT) == [{"n": stored}]
    assert api.claim("died_in", "1040").status_code == (409 if stored else 201)


def test_a_process_that_lost_its_lease_does_not_answer_from_its_index(
    served, proxy, open_library, engine, eventually
):
    api = served(store_lease_seconds=1)
    assert api.get("/claims").json() == []
    proxy.stop()
    successor = open_library(engine, store_lease_seconds=1)

    def has_taken_over():
        with suppress(Refused):
            return successor.world(api.world.id).claims.add(loregraph.ClaimDraft(predicate="rains"))

    eventually(has_taken_over)
    proxy.start()
    assert api.get("/claims").status_code == 409
    successor.close()
    assert [claim["predicate"] for claim in api.get("/claims").json()] == ["rains"]


def test_a_slow_store_gives_503(served, proxy):
    api, recovered = served(store_seconds=2), threading.Event()
    proxy.fault = lambda request: recovered.wait() and None
    reply = api.get("/ontology")
    assert (reply.status_code, "within 2 s" in reply.text) == (503, True)
    proxy.fault = forward
    recovered.set()
    assert len(api.get("/entities").json()) == 1


def test_a_creation_that_was_cut_short_cannot_make_a_twin(open_library, proxy):
    library, name = open_library(proxy.settings), uuid4().hex
    proxy.on_write(drop_after)
    with pytest.raises(Unavailable):
        library.create_world(name)
    with pytest.raises(Refused, match="already exists"):
        library.create_world(name)
    assert library.world(name).sparql.query(COUNT) == [{"n": 0}]


def test_requests_for_a_gated_write_and_a_retrieval(served, proxy):
    api = served(store_lease_seconds=600)
    api.post("/documents", json={"title": "Annals", "text": "Aldren died by the lake."})
    api.claim("born_in", "990")

    def requests(call, status):
        proxy.requests.clear()
        assert call().status_code == status
        return len(proxy.requests)

    def retrieve():
        return api.post("/retrieve", json={"query": "How did Aldren die?"})

    retrieve()
    counts = {
        "stored": requests(lambda: api.claim("died_in", "1032"), 201),
        "refused": requests(lambda: api.claim("died_in", "1040"), 409),
    }
    reads = {"after a write": requests(retrieve, 200), "again": requests(retrieve, 200)}
    assert max(counts.values()) <= 4, counts
    assert max(reads.values()) <= 6, reads


def test_a_deleted_world_leaves_nothing_behind(served):
    api = served()
    api.claim("title", "King " * 10_000)
    id, store = api.world.id, api.library._store
    graphs = [f"<urn:{kind}:{id}{texts}>" for kind in KINDS for texts in ("", ":texts")]
    patterns = [f"GRAPH {graph} {{ ?s ?p ?o }}" for graph in graphs]
    patterns += [f"GRAPH {CONTROL} {{ ?s ?p {graphs[0]} }}"]
    patterns += [f"GRAPH {graph} {{ {graphs[0]} ?p ?o }}" for graph in (CONTROL, CATALOGUE)]

    def traces():
        return [bool(store.select(f"SELECT ?p {{ {pattern} }} LIMIT 1")) for pattern in patterns]

    assert all(traces())
    api.library.delete_world(id, confirm=api.get("").json()["name"])
    assert not any(traces())


def test_two_processes_share_a_store_but_not_a_world(open_library, engine, tmp_path):
    first, second = open_library(engine, tmp_path / "first"), open_library(engine)
    world = first.create_world(uuid4().hex)
    assert world.sparql.query("ASK { ?e a lg:Entity }") is False
    with pytest.raises(Refused, match="held by another"):
        second.world(world.id)
    first.close()
    draft = loregraph.EntityDraft(canonical_name="Aldren", type="Character")
    second.world(world.id).entities.add(draft)
    second.close()
    again = open_library(engine, tmp_path / "first").world(world.id)
    assert again.sparql.query("ASK { ?e a lg:Entity }") is True


def test_listing_the_worlds_takes_no_lease(open_library, engine, tmp_path, monkeypatch):
    held = open_library(engine).create_world(uuid4().hex)
    for name, url in engine.items():
        monkeypatch.setenv(f"LOREGRAPH_{name.upper()}", url)
    listed = CliRunner().invoke(commands, ["worlds", "--data", str(tmp_path / "other")])
    assert held.id in listed.output


def test_a_loop_is_found_before_the_engine_has_statistics(engine, open_library, request):
    with engines.running(request.node.callspec.params["engine"]) as new_store:
        library = open_library(new_store)
        world = library.create_world("First")
        inn, town, realm = (
            world.entities.add(loregraph.EntityDraft(type="Place", canonical_name=name)).id
            for name in ("Inn", "Town", "Realm")
        )
        links = [(inn, "located_in", town), (realm, "contains", town), (realm, "located_in", inn)]
        drafts = [
            loregraph.ClaimDraft(subject_entity_id=a, predicate=predicate, object_entity_id=b)
            for a, predicate, b in links
        ]
        states = [world.claims.add(draft, on_conflict="stage").state for draft in drafts]
        library.close()
    assert states == ["active", "active", "staged"]


def test_one_folder_keeps_each_stores_caches_apart(open_library, engine, proxy, tmp_path):
    folder = tmp_path / "shared"
    for settings in ({}, engine, proxy.settings):
        world = open_library(settings, folder).create_world(f"Cached {uuid4()}")
        world.claims.add(loregraph.ClaimDraft(predicate="rains"))
        assert world.retrieval.retrieve("rains").claims
    assert len({index.parents[1] for index in folder.rglob("index.sqlite")}) == 3


@pytest.mark.parametrize(("step", "words"), [(1, "newer loregraph"), (-1, "restore it into")])
def test_another_format_is_refused_untouched(open_library, proxy, monkeypatch, step, words):
    open_library(proxy.settings).close()
    monkeypatch.setattr(layout, "FORMAT_VERSION", layout.FORMAT_VERSION - step)
    proxy.requests.clear()
    with pytest.raises(Invalid, match=words):
        open_library(proxy.settings)
    assert {request.kind for request in proxy.requests} == {"query"}


@pytest.mark.parametrize(
    ("challenge", "variable", "expected"),
    [
        ('Basic realm="r"', "PASSWORD", f"Basic {b64encode(b'ann:hush').decode()}"),
        ('Digest realm="r", nonce="n", qop="auth"', "PASSWORD", 'Digest username="ann"'),
        ("Bearer", "TOKEN", "Bearer hush"),
    ],
)
def test_credentials(open_library, proxy, monkeypatch, challenge, variable, expected):
    def guard(request):
        if request.headers.get("Authorization", "").startswith(expected):
            return request.send()
        return 401, {"WWW-Authenticate": challenge}, b""

    proxy.fault = guard
    with pytest.raises(Unavailable, match="LOREGRAPH_STORE_USER"):
        open_library(proxy.settings)
    monkeypatch.setenv("LOREGRAPH_STORE_USER", "ann")
    monkeypatch.setenv(f"LOREGRAPH_STORE_{variable}", "hush")
    library = open_library(proxy.settings)
    proxy.fault = lambda request: (500, {}, b"Nobody has the secret hush")
    with pytest.raises(Unavailable, match="Nobody has the secret …"):
        library.worlds()


@pytest.mark.parametrize("url", ["http://ann:hush@127.0.0.1/", "ann:hush@127.0.0.1", "http://", ""])
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(Invalid, match="URL") as refusal:
        loregraph.open(settings=loregraph.Settings(store=url))
    assert "hush" not in str(refusal.value)
