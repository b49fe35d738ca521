from concurrent.futures import ThreadPoolExecutor

import pytest

from canon.author import body, ids


def test_a_dead_king_can_be_rumoured_but_not_alive(author, king):
    death = author.claim(king, "died_in", "Year 1032")
    refusal = author.unchanging(409, "POST", "/claims", body(king, "is_alive"))
    for words in ("Lore inconsistency", "King Aldren died in Year 1032", "valid_until"):
        assert words in refusal["detail"]
    (violation,) = refusal["violations"]
    assert (violation["rule"], violation["conflicting_claim_ids"]) == ("ended", [death["id"]])
    assert violation["contradiction_reason"] in refusal["detail"]
    author.claim(king, "rules_from_beneath_lake", truth_status="CANON_FALSE")
    author.claim(king, "is_alive", truth_status="UNKNOWN")
    author.claim(king, "is_alive", truth_status="CANON_FALSE")
    author.claim(king, "rules_from_beneath_lake", truth_status="IN_WORLD_TRUE")
    slip = {"truth_status": "CANON_FALSE"}
    assert author.contradiction(king, "died_in", "Year 1050", **slip) == ["false_beside_true"]
    author.claim(king, "died_in", "Year 1050", source={"label": "A ballad"}, **slip)


def test_some_claims_stand_together_and_some_do_not(author, king):
    author.claim(king, "is_alive", truth_status="CANON_FALSE")
    assert author.contradiction(king, "is_alive") == ["true_and_false"]
    author.claim(king, "has_title", "King")
    author.claim(king, "has_title", "Duke")
    author.claim(king, "birthplace", "Ravenmoor")
    assert author.contradiction(king, "Birth Place", "Stonewick") == ["single_value"]
    rumour = author.claim(king, "birthplace", "Stonewick", truth_status="DISPUTED")
    author.refused(409, "PATCH", f"/claims/{rumour['id']}", {"truth_status": "CANON_TRUE"})


def test_a_denial_that_came_first_neither_blocks_the_truth_nor_is_frozen_by_it(author, king):
    denial = author.claim(king, "died_in", "1050", truth_status="CANON_FALSE")
    author.claim(king, "died_in", "1032")
    author.edit(denial, notes="A slip of the pen.")
    author.delete("claims", denial)
    author.post(f"/claims/{denial['id']}/restore")
    assert author.conforms()


def test_of_racing_contradictory_writes_exactly_one_wins(author, api):
    with ThreadPoolExecutor(6) as pool:
        for round in range(4):
            child = author.entity(f"Child {round}")
            drafts = [body(child, "birthplace", f"Town {number}") for number in range(6)]
            answers = pool.map(lambda draft: api.post("/claims", json=draft), drafts)
            assert sorted(answer.status_code for answer in answers) == [201] + [409] * 5
    assert len(author.get("/claims")) == 4


def test_a_claim_has_defaults(author, world):
    claim = author.send(201, "POST", "/claims", {"predicate": "magicIsReal"})
    empty = "subject_entity_id object_text object_entity_id snippet_id claimed_by_entity_id notes"
    empty += " canon_ref_entity_version_id valid_from valid_until context source superseded_by"
    expected = dict.fromkeys(empty.split()) | {
        "world_id": world.id,
        "predicate": "magicIsReal",
        "truth_status": "CANON_TRUE",
        "belief_prevalence": 0.5,
        "secret": False,
        "state": "active",
        "text": "magic is real",
        "reintroduced_claim": False,
        "warnings": [],
        "conflicts_detected": {"count": 0, "conflicts": []},
    }
    assert claim.items() >= expected.items()


def test_every_field_but_the_statement_can_be_set_and_changed(author, king):
    town = author.entity("Ravenmoor", "Place")
    fields = {
        "truth_status": "DISPUTED",
        "snippet_id": author.snippet("He ruled.")["id"],
        "claimed_by_entity_id": king["id"],
        "belief_prevalence": 0.9,
        "notes": "Check this.",
        "valid_from": "1000",
        "valid_until": "March 1032",
        "context": "dream",
        "secret": True,
        "source": {"label": "Annals", "file": "annals.md", "place": "line 3"},
    }
    given = author.claim(king, "ruler_of", town, object_text="his seat", **fields)
    edited = author.edit(author.claim(king, "ruler_of", town), **fields)
    for claim in (given, edited):
        assert claim.items() >= author.reread(claim).items() >= fields.items()
        assert claim["text"] == "King Aldren rules Ravenmoor"
    assert (
        author.edit(given, notes=None, secret=None).items()
        >= {"notes": None, "secret": True}.items()
    )
    path = f"/claims/{given['id']}"
    assert "add a new claim" in author.refused(422, "PATCH", path, {"object_text": "his tomb"})
    assert author.delete("claims", given) == {"message": "Claim deleted"}
    for method in ("GET", "PATCH", "DELETE"):
        author.refused(404, method, path, {})


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"predicate": "  "}, "blank"),
        ({"valid_from": "about 1020"}, "too vague"),
        ({"valid_until": "03/04/1032"}, "valid_until"),
        ({"valid_from": "1020", "valid_until": "1020"}, "never hold"),
        ({"predicate": "birthplace", "valid_from": "1020"}, "timeless"),
        ({"predicate": "is_alive", "object_text": "no"}, "CANON_FALSE"),
        ({"belief_prevalence": 2}, "belief_prevalence"),
        ({"truth_status": "MAYBE"}, "CANON_TRUE"),
        ({"state": "staged"}, "state"),
    ],
)
def test_a_claim_that_cannot_be_right_is_a_422(author, king, fields, cause):
    assert cause in author.refused(422, "POST", "/claims", body(king, "has_title", "King") | fields)


def test_what_is_odd_but_possible_is_stored_with_a_warning(author, king):
    child = author.entity("Edric")
    (unread,) = author.claim(king, "born_in", "the Long Night")["warnings"]
    author.claim(king, "died_in", "1032")
    author.claim(child, "born_in", "1040")
    (late,) = author.claim(child, "has_father", king)["warnings"]
    assert (unread["rule"], late["rule"]) == ("not_a_date", "posthumous_birth")
    audit = author.post("/audit")
    assert (audit["conforms"], audit["violations"], len(audit["warnings"])) == (True, [], 1)


def test_a_dry_run_answers_as_a_write_would_and_stores_nothing(author, king):
    mill, forge = body(king, "works_at", "the mill"), body(king, "works_at", "the forge")
    assert author.unchanging(200, "POST", "/claims", mill, dry_run=True)["state"] == "active"
    author.unchanging(200, "POST", "/claims/batch", {"claims": [mill]}, dry_run=True)
    path = f"/claims/{author.send(201, 'POST', '/claims', mill)['id']}"
    assert author.unchanging(200, "PATCH", path, {"notes": "Hm."}, dry_run=True)["notes"] == "Hm."
    author.refused(409, "POST", "/claims", forge, dry_run=True)
    tried = author.unchanging(200, "POST", "/claims", forge, dry_run=True, on_conflict="stage")
    assert (tried["state"], tried["conflicts_detected"]["count"]) == ("staged", 1)


def test_a_batch_is_all_or_nothing(author, king):
    batch = [body(king, "has_title", "King"), body(king, "works_at", "the mill")]
    wrong = {409: body(king, "works_at", "a forge"), 422: body(king, "sings", valid_from="soon")}
    for status, last in wrong.items():
        assert "3 of 3" in author.refused(
            status, "POST", "/claims/batch", {"claims": [*batch, last]}
        )
    written = author.send(201, "POST", "/claims/batch", {"claims": batch})
    assert [claim["object_text"] for claim in written] == ["King", "the mill"]
    assert ids(author.get("/claims")) == ids(written)


def test_claims_are_listed_by_each_filter(author, king):
    queen, snippet = author.entity("Maren"), author.snippet("He died.")
    death = author.claim(king, "Died On", "1032", snippet_id=snippet["id"])
    marriage = author.claim(queen, "married_to", king, truth_status="DISPUTED", valid_until="1032")
    for expected, filters in [
        (death, {"entity_id": king["id"], "predicate": "diedIn", "snippet_id": snippet["id"]}),
        (death, {"at": "1032"}),
        (marriage, {"object_entity_id": king["id"], "truth_status": "DISPUTED", "at": "1031"}),
    ]:
        for name, value in filters.items():
            assert ids(author.get("/claims", **{name: value})) == [expected["id"]]
        assert ids(author.get("/claims", **filters)) == [expected["id"]]
    assert "at" in author.refused(422, "GET", "/claims", at="before 1032")


def test_a_list_is_paged_and_counted(author, api, king):
    batch = [body(king, "has_title", f"Title {number}") for number in range(105)]
    written = ids(author.send(201, "POST", "/claims/batch", {"claims": batch}))
    first = api.get("/claims")
    assert (ids(first.json()), first.headers["X-Total-Count"]) == (written[:100], "105")
    assert ids(author.get("/claims", skip=99, limit=1000)) == written[99:]
    for path in ("/claims", "/entities", "/documents", "/conflicts"):
        assert "X-Total-Count" in api.get(path).headers
        for wrong in ({"limit": 1001}, {"skip": -1}):
            assert api.get(path, params=wrong).status_code == 422
