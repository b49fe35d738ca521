"""A policy is its SPARQL: the built-in ones, and a world's own."""

import pytest

import loregraph
from loregraph import ClaimPatch, EntityPatch
from loregraph.indexing import indexer
from loregraph.retrieval import policies

WIDELY = "SELECT ?r { { ?r a lg:Entity } UNION { ?r lg:prevalence ?p FILTER (?p > 0.7) } }"
SPARQL = {"Content-Type": "application/sparql-query"}


@pytest.fixture
def edit_policy(tmp_path, monkeypatch):
    """Edits the file of STRICT_ONLY, as between two runs."""

    def edit(test):
        file = tmp_path / "edited.rq"
        file.write_text(
            f"SELECT ?r {{ VALUES ?r {{ $among }} FILTER EXISTS {{ GRAPH $world {{ {test} }} }} }}"
        )
        monkeypatch.setattr(policies, "FILES", [file, *policies.FILES[1:]])
        forget()

    def forget():
        policies._all_at_once.cache_clear()
        indexer._stamp.cache_clear()

    yield edit
    forget()


def test_an_edited_policy_judges_every_record_even_of_a_saved_index(
    tmp_path, author_of, edit_policy
):
    with loregraph.open(tmp_path / "data") as library:
        author = author_of(library.create_world("Mere"))
        king = author.entity("King")
        rare, common = (
            author.claim(king, "likes", f"figs {p}", belief_prevalence=p) for p in (0, 1)
        )
        assert author.claims("figs", policy="STRICT_ONLY") == [rare, common]
    edit_policy("?r lg:prevalence ?p ; rdf:subject ?s FILTER (?p > 0.7 || EXISTS { ?s lg:tag [] })")
    with loregraph.open(tmp_path / "data") as library:
        author = author_of(library.world("Mere"))
        assert author.claims("figs", policy="STRICT_ONLY") == [common]
        author.world.claims.update(common, ClaimPatch(belief_prevalence=0.5))
        assert author.claims("figs", policy="STRICT_ONLY") == []
        author.world.entities.update(king, EntityPatch(tags=["famous"]))
        assert author.claims("figs", policy="STRICT_ONLY") == [rare, common]


def test_a_worlds_own_policy_follows_writes_and_shows_no_secret(author, api):
    king = author.entity("King")
    author.claim(king, "likes", "figs", belief_prevalence=0.1)
    known = author.claim(king, "likes", "plums", belief_prevalence=0.9)
    saved = api.put("/policies/Widely-Held", content=WIDELY, headers=SPARQL)
    assert (saved.status_code, saved.json()["query"]) == (200, WIDELY)
    assert author.claims("King", policy="WIDELY_HELD") == [known]
    secret = author.claim(king, "likes", "poison", belief_prevalence=1, secret=True)
    assert author.claims("King", policy="Widely-Held") == [known, secret]
    assert author.claims("King", policy="Widely-Held", audience="public") == [known]
    asked = {"query": "King", "policy": "Widely-Held"}
    assert "plums" in api.post("/context", json=asked).json()["prompt"]
    assert api.post("/retrieve", json=asked | {"audience": "player"}).status_code == 422
    assert [each["built_in"] for each in api.get("/policies").json()] == [True] * 6 + [False]


def test_a_policy_can_be_replaced_deleted_and_brought_back(author, api):
    history = author.world.history
    etag = api.put("/policies/mine", json={"query": WIDELY}).headers["ETag"]
    other = {"query": "SELECT ?x { ?x a lg:Claim }"}
    assert api.put("/policies/mine", json=other, headers={"If-Match": etag}).status_code == 200
    assert api.put("/policies/mine", json=other, headers={"If-Match": etag}).status_code == 412
    assert api.delete("/policies/mine").status_code == 200
    refused = api.post("/retrieve", json={"query": "King", "policy": "mine"})
    assert refused.status_code == 422 and "HYBRID" in refused.text
    deleting, replacing, adding = history.page()
    for action, query in ((deleting, other["query"]), (replacing, WIDELY), (adding, None)):
        history.undo(action.id)
        assert api.get("/policies/mine").json().get("query") == query


def test_a_copy_of_a_built_in_policy_gives_the_same_results(author):
    king, tale = author.entity("King"), author.snippet("The King flies.", "MYTHIC")
    author.claim(king, "flies", "far", "IN_WORLD_TRUE", snippet_id=tale)
    author.claim(king, "walks", "far", snippet_id=author.snippet("The King walks."))
    author.claim(king, "swims", "far", "CANON_FALSE")
    for built_in in author.world.policies.page():
        author.world.policies.put("copy", built_in.query)
        original, copy = (author.ask("King", policy=name) for name in (built_in.name, "copy"))
        assert copy.but(policy=built_in.name) == original


@pytest.mark.parametrize(
    ("name", "query", "status", "says"),
    [
        ("hybrid", WIDELY, 422, "built in"),
        ("two words", WIDELY, 422, "Start with a letter"),
        ("p", "SELECT ?r {", 400, "line 1"),
        ("p", "", 400, "?r"),
        ("p", "ASK {}", 400, "?r"),
        ("p", "CONSTRUCT WHERE { ?a ?b ?c }", 400, "?r"),
        ("p", "SELECT ?a ?b { ?a ?b [] }", 400, "?r"),
        ("p", "DROP ALL", 400, "read"),
        ("p", "SELECT ?r { SERVICE <urn:x> { ?r ?p ?o } }", 400, "SERVICE"),
        ("p", WIDELY + " " * 200_000, 413, "past the limit"),
        ("p", b"\xff", 400, "UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_policy_is_refused_and_not_kept(api, name, query, status, says):
    refused = api.put(f"/policies/{name}", content=query, headers=SPARQL)
    assert (refused.status_code, says in refused.text) == (status, True), refused.text
    assert len(api.get("/policies").json()) == 6
