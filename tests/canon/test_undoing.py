"""Previews, the list of actions, undo, and what has been deleted."""

import pytest

import loregraph
from canon.author import NOBODY, body, conflict_of, ids
from loregraph import (
    Calendar,
    ClaimDraft,
    DocumentDraft,
    EntityDraft,
    ExportOptions,
    WorldPatch,
)
from loregraph.canon.cascades import delete_documents, delete_entities, merge
from loregraph.canon.writing import writing
from loregraph.lore.document import DocumentRecord


def last(author):
    return author.get("/history", limit=1)[0]


def undo(author, action=None, **params):
    return author.post(f"/history/{(action or last(author))['id']}/undo", **params)


def cannot_undo(author, action):
    return author.refused(409, "POST", f"/history/{action['id']}/undo")


def edit(author, kind, thing, **fields):
    return author.send(200, "PATCH", f"/{kind}/{thing['id']}", fields)


def upload(author, text, **params):
    response = author.api.post("/import", content=text, params={"filename": "a.csv", **params})
    return response.raise_for_status().json()


def test_a_deletion_names_what_it_will_change_and_history_says_the_same(author, king):
    queen = author.entity("Maren")
    author.claim(king, "married_to", queen)
    author.claim(queen, "has_trait", "cruel", claimed_by_entity_id=king["id"])
    preview = author.unchanging(200, "DELETE", f"/entities/{king['id']}", dry_run=True)["action"]
    assert preview["dry_run"] and author.get("/history") == []
    assert preview["changes"] == [
        "Deleted: King Aldren",
        "Deleted: “King Aldren is married to Maren”",
        "Loses its teller: “Maren has the trait cruel”",
    ]
    response = author.api.delete(f"/entities/{king['id']}")
    assert response.json() == {"message": "Entity deleted"}
    action = author.get(f"/history/{response.headers['X-Action-ID']}")
    assert (action["text"], action["changes"]) == ("Deleted King Aldren", preview["changes"])
    assert author.get("/history", entity_id=queen["id"]) == [action]
    assert author.get("/history", entity_id=author.entity("Tam")["id"]) == []


def test_every_removal_has_a_dry_run(author, king):
    snippet, double = author.snippet("King Aldren ruled."), author.entity("Aldren")
    (mention, *_) = author.post(f"/snippets/{snippet['id']}/auto-link")
    claim = author.claim(king, "has_title", "King", snippet_id=snippet["id"])
    for method, path, json, line in [
        ("DELETE", f"/claims/{claim['id']}", None, "Deleted: “King Aldren"),
        ("DELETE", f"/documents/{snippet['document_id']}", None, "Loses its passage: “King"),
        ("DELETE", f"/snippets/{snippet['id']}/mentions/{mention['id']}", None, "1 mention"),
        ("POST", f"/entities/{king['id']}/merge", {"duplicate_id": double["id"]}, "Merged: Aldren"),
        ("POST", f"/claims/{claim['id']}/replace", body(king, "has_title", "Duke"), "Replaced: "),
    ]:
        answer = author.unchanging(200, method, path, json, dry_run=True)
        assert line in "\n".join(answer.get("action", answer)["changes"])


def test_a_long_list_of_changes_is_counted(author, king):
    drafts = [body(king, "has_title", f"Title {number}") for number in range(60)]
    author.send(201, "POST", "/claims/batch", {"claims": drafts})
    author.delete("entities", king)
    assert last(author)["changes"][-1] == "Deleted: 10 more claims"


@pytest.mark.parametrize("route", ["/entities/{}/restore", "/deleted/{}/restore", None])
def test_an_entity_comes_back_as_teller_believer_and_side_of_a_conflict(author, king, route):
    spy = author.entity("The Spy", secret=True)
    rumour = author.claim(king, "has_trait", "mad", claimed_by_entity_id=spy["id"])
    belief = author.send(201, "POST", f"/entities/{spy['id']}/beliefs", {"claim_id": rumour["id"]})
    father, rival = author.claim(king, "has_father", spy), author.stage(king, "has_father", "Bor")
    author.delete("entities", spy)
    deletion = last(author)
    assert "Becomes canon: “King Aldren has the father Bor”" in deletion["changes"]
    assert "Becomes secret: “King Aldren has the trait mad”" in deletion["changes"]
    assert author.reread(rumour, "claimed_by_entity_id", "secret") == (None, True)
    author.edit(rumour, notes="Heard twice.")
    author.post(route.format(spy["id"]) if route else f"/history/{deletion['id']}/undo")
    fields = "claimed_by_entity_id", "secret", "notes"
    assert author.reread(rumour, *fields) == (spy["id"], False, "Heard twice.")
    assert author.states(father, rival) == ["active", "staged"]
    assert ids(author.get("/conflicts")) == [conflict_of(rival)["id"]]
    assert ids(author.get(f"/entities/{spy['id']}/beliefs")) == [belief["id"]]
    assert "No longer secret: “King Aldren has the trait mad”" in last(author)["changes"]
    assert "undone already" in cannot_undo(author, deletion)


def test_a_teller_returns_to_a_claim_that_was_restored_without_them(author, king):
    spy = author.entity("The Spy")
    rumour = author.claim(king, "has_trait", "mad", claimed_by_entity_id=spy["id"])
    author.delete("claims", rumour)
    author.delete("entities", spy)
    author.post(f"/claims/{rumour['id']}/restore")
    author.post(f"/entities/{spy['id']}/restore")
    assert author.reread(rumour, "claimed_by_entity_id") == spy["id"]


def test_restoring_a_mention_does_not_bring_back_its_entity(author, king):
    (mention,) = author.post(f"/snippets/{author.snippet('King Aldren ruled.')['id']}/auto-link")
    author.delete("entities", king)
    assert "Restore that first" in author.refused(409, "POST", f"/deleted/{mention['id']}/restore")


def test_a_document_comes_back_with_its_passages_and_its_claims(author, king):
    snippet = author.snippet("King Aldren ruled.", secret=True)
    mentions = author.post(f"/snippets/{snippet['id']}/auto-link")
    claim = author.claim(king, "has_title", "King", snippet_id=snippet["id"])
    author.delete("documents", {"id": snippet["document_id"]})
    assert author.post(f"/documents/{snippet['document_id']}/restore")["text"].endswith("ruled.")
    assert author.reread(claim, "snippet_id", "secret") == (snippet["id"], False)
    assert ids(author.get(f"/snippets/{snippet['id']}")["mentions"]) == ids(mentions)
    assert author.post("/retrieve", {"query": "ruled"})["snippets"]
    assert author.post("/retrieve", {"query": "King", "audience": "player"})["claims"] == []


def test_a_claim_stays_secret_while_another_secret_source_is_gone(author, king):
    spy, snippet = author.entity("The Spy"), author.snippet("He is mad.", secret=True)
    edit(author, "entities", spy, secret=True)
    claim = author.claim(king, "is_mad", claimed_by_entity_id=spy["id"], snippet_id=snippet["id"])
    author.delete("entities", spy)
    author.delete("documents", {"id": snippet["document_id"]})
    author.post(f"/entities/{spy['id']}/restore")
    assert author.reread(claim, "secret")


def test_undoing_a_merge_keeps_later_work(author, king):
    double = author.entity("Old Al", description="A spy.", secret=True, key="al")
    kept, moved = author.claim(king, "born_in", "990"), author.claim(double, "born_in", "950")
    author.post(f"/entities/{king['id']}/merge", {"duplicate_id": double["id"]})
    merging = last(author)
    author.resolve(author.get("/conflicts")[0], "correction")
    edit(author, "entities", king, aliases=["Old Al", "the Lake King"], description="A spy. Tall.")
    later = author.claim(king, "has_title", "King")
    notes = "\n".join(undo(author, merging)["changes"])
    assert "Keeps a later change to its description: King Aldren" in notes
    assert "Stays secret" in notes
    now = author.get(f"/entities/{king['id']}")
    assert (now["aliases"], now["secret"], now["merged_keys"]) == (["the Lake King"], True, [])
    assert author.get(f"/entities/{double['id']}")["canonical_name"] == "Old Al"
    assert ids(author.get("/claims", entity_id=double["id"])) == [moved["id"]]
    assert ids(author.get("/claims", entity_id=king["id"])) == ids([kept, later])


def test_an_undo_meets_the_gate(author, king):
    mill = author.claim(king, "works_at", "the mill")
    author.delete("claims", mill)
    deletion, forge = last(author), author.claim(king, "works_at", "the forge")
    assert "undoing this would break a rule" in cannot_undo(author, deletion)
    path = f"/history/{deletion['id']}/undo"
    preview = author.unchanging(200, "POST", path, on_conflict="stage", dry_run=True)
    assert preview["changes"][0] == "Waits on a conflict: “King Aldren works at the mill”"
    undo(author, deletion, on_conflict="stage")
    assert author.states(mill, forge) == ["staged", "active"]


def test_an_undo_restores_one_of_many_accepted_rivals(author, king):
    titles = [author.claim(king, "has_title", f"Title {number}") for number in range(15)]
    author.send(200, "PUT", "/predicates/has_title", {"single_valued": True}, on_conflict="stage")
    for title in (titles[0], titles[7], titles[-1]):
        author.delete("claims", title)
        undo(author)
        assert author.reread(title, "state", "reintroduced_claim") == ("active", True)


def test_an_undo_is_refused_only_with_a_way_forward(author, king, world):
    world.set_calendar(Calendar(eras=[{"name": "Chapter"}]))
    first = last(author)
    world.set_calendar(Calendar(eras=[{"name": "Book"}]))
    assert "later change to the calendar" in cannot_undo(author, first)
    undo(author)
    undo(author, first)
    assert world.calendar == Calendar()

    double = author.entity("Aldren", key="al")
    author.post(f"/entities/{king['id']}/merge", {"duplicate_id": double["id"]})
    merging = last(author)
    author.delete("entities", king)
    assert "King Aldren has since been deleted" in cannot_undo(author, merging)
    deletion = last(author)
    author.entity("Another", key="al")
    assert "already belongs to Another" in cannot_undo(author, deletion)
    for path in (f"/history/{NOBODY}/undo", "/history/x/undo", f"/deleted/{NOBODY}/restore"):
        author.refused(404, "POST", path)


def test_undoing_a_rule_switch_stages_again_what_it_let_in(author, king):
    author.claim(king, "works_at", "the mill")
    forge = author.stage(king, "works_at", "the forge")
    author.send(200, "PATCH", "", {"disabled_rules": ["single_value"]})
    assert author.states(forge) == ["active"]
    undone = undo(author)
    assert author.states(forge) == ["staged"] and author.get("")["disabled_rules"] == []
    assert undo(author, undone)["text"] == "Redid “Changed the settings”"


def test_a_world_keeps_its_name_if_the_old_one_is_taken(library, world):
    name = world.info.name
    library.update_world(world.id, WorldPatch(name=f"{name} II", now="1040"))
    library.create_world(name)
    world.history.undo(world.history.page().items[0].id)
    assert (world.info.name, world.info.now) == (f"{name} II", None)


def test_a_decision_is_undone_as_reopening_would(author, king):
    mill, forge = (
        author.claim(king, "works_at", "a mill"),
        author.stage(king, "works_at", "a forge"),
    )
    author.resolve(conflict_of(forge), "correction")
    undone = undo(author)
    assert author.states(mill, forge) == ["active", "staged"]
    undo(author, undone)
    assert author.states(mill, forge) == ["superseded", "active"]
    author.reopen(conflict_of(forge))
    assert author.states(mill, forge) == ["active", "staged"]


def test_an_undone_import_spares_later_work_and_can_be_imported_again(author):
    rows = "subject,predicate,object\nAda,has_father,Bor\nCy,has_title,Duke\n"
    upload(author, rows)
    importing = last(author)
    (ada,) = author.post("/entities/search", query="Ada")["results"]
    later = author.claim(ada, "has_title", "Queen")
    assert "Stays, as later work depends on it: Ada" in undo(author, importing)["changes"]
    assert ids(author.get("/entities")) == [ada["id"]]
    assert ids(author.get("/claims")) == [later["id"]]
    report = upload(author, rows)
    assert (report["claims_admitted"], report["entities_created"], report["skipped"]) == (2, 2, [])


def test_one_pruned_entity_is_restored_without_undoing_the_import(author):
    upload(author, "subject,predicate,object\nAda,has_title,Queen\n")
    upload(author, "subject,predicate,object\nCy,has_title,Duke\n", prune=True)
    (ada,) = author.get("/deleted")
    author.post(f"/deleted/{ada['id']}/restore")
    assert [claim["text"].split()[0] for claim in author.get("/claims")] == ["Ada", "Cy"]


def test_later_claims_follow_their_passage_when_an_edit_is_undone(author, king):
    snippet = author.snippet("King Aldren ruled the lakes.")
    document = {"id": snippet["document_id"]}
    edit(author, "documents", document, text="King Aldren ruled the lakes. He was tall.")
    (new,) = author.get(f"/documents/{document['id']}/snippets")
    claim = author.claim(king, "ruler_of", "the lakes", snippet_id=new["snippet_id"])
    (step, _, _) = author.get(f"/documents/{document['id']}/history")
    assert step["changes"]["text"]["before"] == "King Aldren ruled the lakes."
    undo(author, {"id": step["action_id"]})
    assert author.get(f"/documents/{document['id']}")["text"] == "King Aldren ruled the lakes."
    assert author.reread(claim, "snippet_id") == snippet["id"]


def test_what_is_deleted_is_listed_until_it_is_restored(author, king):
    queen, double = author.entity("Maren"), author.entity("Aldren")
    author.claim(queen, "has_title", "Queen")
    title, document = author.claim(king, "has_title", "King"), author.document("Long ago.")
    author.delete("entities", queen)
    author.delete("claims", title)
    author.delete("documents", document)
    author.post(f"/entities/{king['id']}/merge", {"duplicate_id": double["id"]})
    deleted = author.get("/deleted")
    assert [each["kind"] for each in deleted] == ["duplicate", "document", "claim", "entity"]
    assert [each["action_id"] for each in deleted] == ids(author.get("/history"))
    assert ids(author.get("/history", skip=1, limit=2)) == [e["action_id"] for e in deleted[1:3]]
    assert [each["text"] for each in author.get("/deleted", kind="entity")] == ["Maren"]
    for each in deleted:
        author.post(f"/deleted/{each['id']}/restore")
    assert author.get("/deleted") == []
    assert (len(author.get("/entities")), len(author.get("/claims"))) == (3, 2)


def test_a_deletion_with_no_action_is_listed_and_restored(author, king, world):
    """A store can hold deletions from before actions were recorded."""
    spy, double, snippet = author.entity("Spy"), author.entity("Al"), author.snippet("He is mad.")
    claim = author.claim(double, "is_mad", claimed_by_entity_id=spy["id"], snippet_id=snippet["id"])
    with writing(world._ledger) as change:
        delete_entities(change, [change.entity(spy["id"])])
    with writing(world._ledger) as change:
        delete_documents(change, change.every(DocumentRecord))
    with writing(world._ledger) as change:
        merge(change, change.entity(king["id"]), change.entity(double["id"]))
        change.description = None
    deleted = author.get("/deleted")
    assert [each["action_id"] for each in deleted] == [None] * 3
    for each in reversed(deleted):
        author.post(f"/deleted/{each['id']}/restore")
    fields = "subject_entity_id", "claimed_by_entity_id", "snippet_id"
    assert author.reread(claim, *fields) == tuple(claim[field] for field in fields)


def test_an_entitys_history_holds_each_step(author, king):
    long = "He ruled. " * 100
    first = edit(author, "entities", king, description=long + "The end.")
    edit(author, "entities", king, description=long + "Another end.", secret=True)
    old = author.claim(king, "works_at", "the mill")
    author.edit(old, source={"label": "Annals"})
    new = author.post(f"/claims/{old['id']}/replace", body(king, "works_at", "the forge"))
    steps = author.get(f"/entities/{king['id']}/history")
    assert [step["text"] for step in steps] == [
        "Added: “King Aldren works at the forge”, in place of “King Aldren works at the mill”",
        "Replaced: “King Aldren works at the mill”, giving way to “King Aldren works at the forge”",
        "Changed: “King Aldren works at the mill” (source)",
        "Added: “King Aldren works at the mill”",
        "Changed: King Aldren (description, secrecy)",
        "Changed: King Aldren (description)",
        "Added: King Aldren",
    ]
    assert (steps[0]["replaces"], steps[1]["replaced_by"]) == (old["id"], new["id"])
    assert steps[4]["changes"]["description"]["after"] == long + "Another end."
    assert steps[5]["version_id"] == first["version_id"]
    restored = author.post(f"/entities/{king['id']}/versions/{first['version_id']}/restore")
    assert (restored["description"], restored["secret"]) == (long + "The end.", True)
    author.refused(404, "POST", f"/entities/{king['id']}/versions/{NOBODY}/restore")
    undo(author, new["action"])
    assert ids(author.get("/claims")) == [old["id"]]
    assert author.reread(old, "replaced_by") is None


def test_history_is_kept_by_a_backup_and_a_copy_and_shown_to_no_one_else(tmp_path):
    with loregraph.open() as library:
        world = library.create_world("Lakelands")
        library.update_world(world.id, WorldPatch(now="1040"))
        vex = world.entities.add(EntityDraft(type="Character", canonical_name="Vex", secret=True))
        world.claims.add(ClaimDraft(subject_entity_id=vex.id, predicate="is_alive"))
        world.documents.add(DocumentDraft(mode="STRICT", kind="NOTE", title="Notes", text="Hi."))
        world.entities.delete(vex.id)
        for options in ({"audience": "public"}, {"audience": "player"}, {"format": "turtle"}):
            exported = world.files.export(ExportOptions(**options)).data
            assert b"Notes" in exported and b"Vex" not in exported and b"Action" not in exported
        library.backup(tmp_path / "backup")
        copy = library.create_world("Copy")
        copy.files.import_file(world.files.export().data, "Lakelands.trig")
        library.restore(tmp_path / "backup", replace=True)
        for each in (copy, library.world("Lakelands")):
            for action in each.history.page():
                each.history.undo(action.id)
            assert (each.info.now, len(each.claims.page())) == (None, 1)
