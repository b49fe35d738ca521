"""Record time: revisions, `as_of`, undoing deletions, and opening the folder again."""

import loregraph
from canon.author import NOBODY, conflict_of, ids, this_moment, triples
from loregraph import Calendar, Choice, ClaimDraft, ClaimFilter, DocumentDraft, EntityDraft


def test_history_gives_every_revision_with_what_changed(author, king):
    claim = author.claim(king, "has_title", "King")
    author.edit(claim, notes="Crowned twice.")
    author.unchanging(200, "PATCH", f"/claims/{claim['id']}", {"notes": "Crowned twice."})
    author.delete("claims", claim)
    history = author.get(f"/claims/{claim['id']}/history")
    assert [(each["revision"], each["changes"]) for each in history] == [
        (1, {}),
        (2, {"notes": {"before": None, "after": "Crowned twice."}}),
        (3, {"state": {"before": "active", "after": "deleted"}}),
    ]
    assert history[0]["recorded_at"] == claim["created_at"]


def test_as_of_reads_claims_names_and_flags_as_they_were(author, king):
    empty = this_moment()
    old, new = author.claim(king, "works_at", "the mill"), author.stage(king, "works_at", "a forge")
    then, moment = author.reread(old), this_moment()
    author.resolve(conflict_of(new), "correction")
    author.send(200, "PATCH", f"/entities/{king['id']}", {"canonical_name": "The Drowned King"})
    author.delete("entities", king)
    assert author.get("/claims") == author.get("/claims", as_of=empty) == []
    assert author.get("/claims", as_of=moment, entity_id=king["id"]) == [then]
    assert author.get(f"/claims/{old['id']}", as_of=moment) == then
    assert ids(author.get("/claims", as_of=moment, state="staged")) == [new["id"]]
    for absent in (empty, this_moment()):
        author.refused(404, "GET", f"/claims/{old['id']}", as_of=absent)


def test_the_two_clocks_never_mix(author, king):
    death = author.claim(king, "died_in", "1032")
    assert "use `at`" in author.refused(422, "GET", "/claims", as_of="1032")
    assert "use `at`" in author.refused(422, "GET", f"/claims/{death['id']}", as_of="1032")
    for moment in (this_moment(), this_moment().replace("+", " "), "9999-01-01"):
        assert author.get("/claims", at="1020", as_of=moment) == []
        assert ids(author.get("/claims", at="1032", as_of=moment)) == [death["id"]]


def test_restoring_a_claim_meets_the_gate(author, king):
    mill = author.claim(king, "works_at", "the mill")
    path = f"/claims/{mill['id']}/restore"
    assert "not been deleted" in author.refused(409, "POST", path)
    author.delete("claims", mill)
    assert author.post(path)["state"] == "active"
    author.delete("claims", mill)
    author.claim(king, "works_at", "the forge")
    assert "Lore inconsistency" in author.refused(409, "POST", path)
    assert author.send(202, "POST", path, on_conflict="stage")["reintroduced_claim"]
    author.refused(404, "POST", f"/claims/{NOBODY}/restore")


def test_restoring_an_entity_brings_back_only_what_went_with_it(author, king):
    snippet = author.snippet("King Aldren ruled.")
    mentions = author.post(f"/snippets/{snippet['id']}/auto-link")
    title = author.claim(king, "has_title", "King", snippet_id=snippet["id"])
    mistake = author.claim(king, "has_title", "Duke")
    author.delete("claims", mistake)
    author.delete("entities", king)
    assert "King Aldren" in author.refused(409, "POST", f"/claims/{title['id']}/restore")
    author.post(f"/entities/{king['id']}/restore")
    assert ids(author.get("/claims")) == [title["id"]]
    assert ids(author.get(f"/snippets/{snippet['id']}/mentions")) == ids(mentions) != []
    versions = author.get(f"/entities/{king['id']}/versions")
    assert len({version["version_id"] for version in versions}) == len(versions)


def test_a_claim_comes_back_with_the_last_of_its_entities(author, king):
    queen, snippet = author.entity("Maren"), author.snippet("They wed.")
    marriage = author.claim(king, "married_to", queen, snippet_id=snippet["id"])
    author.delete("entities", king)
    author.delete("entities", queen)
    author.delete("documents", {"id": snippet["document_id"]})
    author.post(f"/entities/{king['id']}/restore")
    assert author.get("/claims") == []
    author.post(f"/entities/{queen['id']}/restore")
    assert ids(author.get("/claims")) == [marriage["id"]]


def test_no_undo_brings_back_what_the_ontology_now_forbids(author, king):
    deleted = author.claim(king, "serves", "the crown", valid_from="1000")
    author.delete("claims", deleted)
    author.claim(king, "serves", "the lake", truth_status="CANON_FALSE")
    conflict = conflict_of(author.stage(king, "serves", "the lake", valid_from="1000"))
    author.resolve(conflict, "reject_new")
    turtle = author.api.get("/ontology").text
    turtle += "\nlore:serves a owl:DatatypeProperty ; lg:timeless true ."
    author.api.put("/ontology", content=turtle).raise_for_status()
    for undo in (f"/claims/{deleted['id']}/restore", f"/conflicts/{conflict['id']}/reopen"):
        assert "timeless" in author.refused(409, "POST", undo)


def test_what_a_secret_entity_said_stays_secret_without_it(author, king):
    spy = author.entity("The Spy", secret=True)
    kept, deleted = (
        author.claim(king, p, claimed_by_entity_id=spy["id"]) for p in ("lies", "spies")
    )
    author.delete("claims", deleted)
    author.delete("entities", spy)
    author.post(f"/claims/{deleted['id']}/restore")
    for claim in (kept, deleted):
        assert author.reread(claim, "claimed_by_entity_id", "secret") == (None, True)


def test_a_world_is_the_same_after_closing_and_opening(tmp_path):
    def read(library):
        world = library.world("Lakelands")
        return (
            triples(library, world.id),
            (world.info, world.calendar, world.entities.page(), world.documents.page()),
            (world.claims.page(), world.claims.page(ClaimFilter(as_of=staged.created_at))),
            (world.claims.history(staged.id), world.conflicts.get(conflict.id)),
        )

    with loregraph.open(tmp_path) as library:
        world = library.create_world("Lakelands")
        world.set_calendar(Calendar(eras=[{"name": "Chapter"}]))
        king = world.entities.add(EntityDraft(type="Character", canonical_name="Aldren"))
        tale = DocumentDraft(mode="MYTHIC", kind="BALLAD", title="Lay", text="Aldren sleeps.")
        world.documents.index(world.documents.add(tale).id)
        job = ClaimDraft(subject_entity_id=king.id, predicate="works_at", object_text="the mill")
        world.claims.add(job)
        staged = world.claims.add(job.but(object_text="the forge"), on_conflict="stage")
        (conflict,) = world.conflicts.page()
        world.conflicts.resolve(conflict.id, Choice(resolution="growth", at="Chapter 3"))
        before = read(library)
    with loregraph.open(tmp_path) as library:
        assert read(library) == before
        world = library.world("Lakelands")
        assert world.conflicts.reopen(conflict.id).status == "open"
        assert world.claims.get(staged.id).state == "staged"
