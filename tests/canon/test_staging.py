"""Conflicts open, are judged again as their claims change, and flag both sides meanwhile."""

from canon.author import NOBODY, body, conflict_of, ids, this_moment
from loregraph.lore.claim import ClaimRecord


def test_a_staged_claim_names_the_rule_both_sides_and_the_pair(author, king):
    old = author.claim(king, "has_trait", "dependent")
    new = author.stage(king, "has_trait", "Independent")
    expected = {
        "claim_id": new["id"],
        "conflicting_claim_ids": [old["id"]],
        "conflicting_claim_id": old["id"],
        "rule": "opposite",
        "existing_hint": "King Aldren has the trait dependent",
        "new_hint": "King Aldren has the trait Independent",
        "pair": ["dependent", "independent"],
        "confidence": 1.0,
        "detected_by": "shacl",
        "status": "open",
        "resolution": None,
        "resolution_note": None,
        "superseded_entry": None,
    }
    conflict = conflict_of(new)
    assert conflict.items() >= expected.items()
    assert "opposites" in conflict["contradiction_reason"]
    assert (new["state"], new["conflicts_detected"]["count"]) == ("staged", 1)
    assert author.get("/conflicts") == [conflict] == [author.conflict(conflict)]
    assert ids(author.get("/claims")) == [old["id"]]
    assert ids(author.get("/claims", state="staged")) == [new["id"]]


def test_sparql_can_ask_about_conflicts(author, king, api):
    author.claim(king, "works_at", "the mill")
    author.stage(king, "works_at", "the forge")
    query = """SELECT ?rule ?place {
        ?c a lg:Conflict ; lg:conflictStatus lg:open ;
            lg:rule ?rule ; lg:newClaim/rdf:object ?place }"""
    answer = api.get("/sparql", params={"query": query}, headers={"Accept": "text/csv"})
    assert answer.text.splitlines() == ["rule,place", "single_value,the forge"]


def test_a_staged_batch_judges_each_claim_against_those_before(author, king):
    batch = [body(king, "works_at", place) for place in ("the mill", "the forge", "the mill")]
    written = author.send(201, "POST", "/claims/batch", {"claims": batch}, on_conflict="stage")
    assert [claim["state"] for claim in written] == ["active", "staged", "active"]
    assert written[0]["id"] in [c["conflicting_claim_id"] for c in author.get("/conflicts")]
    for claim in written:
        assert claim["reintroduced_claim"] == author.reread(claim, "reintroduced_claim")


def test_both_sides_and_their_snippets_are_flagged_while_the_conflict_is_open(author, king):
    snippets = [author.snippet(text) for text in ("At the mill.", "At the forge.", "A king.")]
    old = author.claim(king, "works_at", "the mill", snippet_id=snippets[0]["id"])
    new = author.stage(king, "works_at", "the forge", snippet_id=snippets[1]["id"])
    bystander = author.claim(king, "has_title", "King", snippet_id=snippets[2]["id"])

    def flags(claim, snippet):
        edited = author.edit(claim, belief_prevalence=0.6)
        read = [
            edited,
            author.reread(claim),
            author.get(f"/claims/{claim['id']}", as_of=this_moment()),
            *author.get("/claims", snippet_id=snippet["id"], state=edited["state"]),
            author.get(f"/snippets/{snippet['id']}"),
            *author.get(f"/documents/{snippet['document_id']}/snippets"),
        ]
        assert len(read) == 6
        return {each["reintroduced_claim"] for each in read}

    sides = list(zip([old, new, bystander], snippets, strict=True))
    assert new["reintroduced_claim"]
    assert [flags(*side) for side in sides] == [{True}, {True}, {False}]
    assert author.get(f"/claims/{old['id']}/history")[-1]["reintroduced_claim"]
    author.resolve(conflict_of(new), "reject_new")
    assert [flags(*side) for side in sides] == [{False}] * 3


def test_deleting_the_old_side_admits_the_new(author, king):
    old, new = author.claim(king, "works_at", "the mill"), author.stage(king, "works_at", "a forge")
    author.delete("claims", old)
    assert author.reread(new, "state", "reintroduced_claim") == ("active", False)
    assert ids(author.get("/conflicts", status="obsolete")) == [conflict_of(new)["id"]]
    assert "already obsolete" in author.cannot_resolve(409, conflict_of(new), "correction")


def test_deleting_the_new_side_closes_its_conflict_and_restoring_opens_another(author, king):
    old, new = author.claim(king, "works_at", "the mill"), author.stage(king, "works_at", "a forge")
    author.delete("claims", new)
    assert (author.get("/conflicts"), author.reread(old, "reintroduced_claim")) == ([], False)
    restored = author.post(f"/claims/{new['id']}/restore")
    assert (restored["state"], restored["reintroduced_claim"]) == ("staged", True)
    assert author.get("/conflicts") == [conflict_of(restored)]


def test_an_edit_to_either_side_has_the_conflict_judged_again(author, king):
    old, new = author.claim(king, "works_at", "the mill"), author.stage(king, "works_at", "a forge")
    author.edit(old, valid_until="1020")
    assert "until 1020" in author.conflict(conflict_of(new))["contradiction_reason"]
    assert author.states(new) == ["staged"]
    assert author.edit(new, valid_from="1020")["state"] == "active"
    assert author.conflict(conflict_of(new))["status"] == "obsolete"


def test_a_staged_claim_meets_a_rival_that_came_while_it_waited(author, king):
    old = author.claim(king, "works_at", "the mill", valid_until="1020")
    new = author.stage(king, "works_at", "the forge")
    later = author.claim(king, "works_at", "the docks", valid_from="1020")
    author.delete("claims", old)
    (conflict,) = author.get("/conflicts")
    assert (conflict["claim_id"], conflict["conflicting_claim_id"]) == (new["id"], later["id"])


def test_an_edit_into_a_contradiction_can_be_staged(author, king):
    rumour = author.claim(king, "works_at", "the forge", truth_status="DISPUTED")
    author.claim(king, "works_at", "the mill")
    patch = {"truth_status": "CANON_TRUE"}
    edited = author.send(202, "PATCH", f"/claims/{rumour['id']}", patch, on_conflict="stage")
    assert (edited["state"], conflict_of(edited)["claim_id"]) == ("staged", rumour["id"])


def test_a_conflict_opened_by_hand_outlasts_edits_but_not_deletion(author, king):
    old, new = author.claim(king, "eye_colour", "grey"), author.claim(king, "eye_colour", "green")
    link = {"claim_id": new["id"], "conflicting_claim_id": old["id"]}
    reasons = {"contradiction_reason": "He has one eye.", "confidence": 0.7}
    conflict = author.send(201, "POST", "/conflicts", link | reasons)
    assert conflict.items() >= (link | reasons | {"detected_by": "manual"}).items()
    assert author.states(old, new) == ["active", "active"]
    assert conflict["id"] in author.refused(409, "POST", "/conflicts", link)
    author.refused(422, "POST", "/conflicts", link | {"claim_id": old["id"]})
    author.refused(404, "POST", "/conflicts", link | {"claim_id": NOBODY})
    assert author.edit(old, truth_status="UNKNOWN")["reintroduced_claim"]
    author.delete("claims", old)
    assert author.conflict(conflict)["status"] == "obsolete"


def test_conflicts_are_listed_by_status_entity_claim_and_rule(author, king):
    queen, town = author.entity("Maren"), author.entity("Ravenmoor", "Place")
    old = author.claim(king, "works_at", town)
    work = conflict_of(author.stage(king, "works_at", "the forge"))
    author.claim(queen, "has_trait", "kind")
    trait = conflict_of(author.stage(queen, "has_trait", "cruel"))
    assert author.get("/conflicts") == [work, trait]
    assert author.get("/conflicts", skip=1) == author.get("/conflicts", rule="opposite") == [trait]
    for wanted in ({"entity_id": king["id"]}, {"entity_id": town["id"]}, {"claim_id": old["id"]}):
        assert author.get("/conflicts", **wanted) == [work]
    resolved = author.resolve(work, "reject_new")
    assert (author.get("/conflicts"), author.get("/conflicts", status="resolved")) == (
        [trait],
        [resolved],
    )


def test_switching_a_rule_off_admits_and_switching_it_on_meets_the_gate(author, king):
    old, new = author.claim(king, "works_at", "the mill"), author.stage(king, "works_at", "a forge")
    author.send(200, "PATCH", "", {"disabled_rules": ["single_value"]})
    assert author.states(old, new) == ["active", "active"]
    assert "on_conflict=stage" in author.refused(409, "PATCH", "", {"disabled_rules": []})
    author.send(200, "PATCH", "", {"disabled_rules": []}, on_conflict="stage")
    (conflict,) = author.get("/conflicts")
    assert author.states(old, new) == ["active", "active"]
    audit = author.unchanging(200, "POST", "/audit", open_conflicts=True)
    assert (audit["conforms"], audit["violations"][0]["claim_id"]) == (False, new["id"])
    author.resolve(conflict, "correction")
    assert author.conforms()


def test_an_audit_opens_a_conflict_for_a_violation_that_has_none(author, king, world):
    author.claim(king, "works_at", "the mill")
    new = author.stage(king, "works_at", "the forge")
    author.resolve(conflict_of(new), "reject_new")
    with world._ledger.changing() as change:
        change.put(change.one(ClaimRecord, new["id"]).but(state="active"))
        world._ledger.commit(change)
    assert not author.unchanging(200, "POST", "/audit")["conforms"]
    author.post("/audit", open_conflicts=True)
    assert [conflict["claim_id"] for conflict in author.get("/conflicts")] == [new["id"]]
