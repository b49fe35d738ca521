import threading

import pytest

from loregraph import ClaimDraft


def rules(api, text, **options):
    return [
        f["rule"] for f in api.post("/check", json={"text": text, **options}).json()["findings"]
    ]


def add(world, subject, predicate, **fields):
    return world.claims.add(ClaimDraft(subject_entity_id=subject, predicate=predicate, **fields))


def test_a_finding_shows_the_words_and_the_canon(api, ids):
    text = "# One 🌊\r\n\r\nIt rained. **Aldren** died\r\nin 1040, and Mira wept.\r\n"
    checked = api.post("/check", json={"text": text}).json()
    (finding,) = checked["findings"]
    assert text[finding["start_char"] : finding["end_char"]] == "Aldren** died\r\nin 1040"
    assert finding["line"] == 3
    assert finding["sentence"] == "**Aldren** died in 1040, and Mira wept."
    assert finding["rule"] == "single_value"
    assert "Year 1032" in finding["contradiction_reason"]
    assert finding["conflicting_claim_ids"] == [ids["death"]]
    assert finding["contradicts"][0]["citation"] == "The Annals, page 4"
    assert checked["statements_read"] == 1
    assert api.get("/claims").headers["X-Total-Count"] == "1"
    assert api.get("/conflicts").json() == []


@pytest.mark.parametrize(
    ("text", "at", "expected"),
    [
        ("Aldren is alive.", "1040", ["ended"]),
        ("Aldren is alive.", None, ["ended"]),
        ("Aldren is alive.", "1020", []),
        ("Aldren is alive.", "June 1032", []),
        ("Aldren was alive.", "1040", []),
        ("Aldren was alive in 1040.", "1020", ["ended"]),
        ("Aldren rules Ravenmoor.", "1040", ["lifespan"]),
        ("Aldren ruled Ravenmoor.", "1040", []),
        ("Aldren did not die in 1050.", None, []),
        ("They say Aldren is alive.", "1040", []),
    ],
)
def test_tense_and_time(api, ids, text, at, expected):
    assert rules(api, text, at=at) == expected


def test_the_present_is_the_worlds_now(api, client, world, ids):
    assert client.patch(f"/worlds/{world.id}", json={"now": "1020"}).status_code == 200
    assert rules(api, "Aldren is alive.") == []


def test_what_the_author_has_allowed_is_no_finding(api, world, ids):
    add(world, ids["Mira"], "birthplace", object_entity_id=ids["Ravenmoor"], context="a dream")
    assert rules(api, "Mira was born in Thornwick.") == []
    second = {"subject_entity_id": ids["Aldren"], "predicate": "died_in", "object_text": "1040"}
    staged = api.post("/claims?on_conflict=stage", json=second).json()
    assert rules(api, "Aldren died in 1040.") == ["single_value"]
    conflict = staged["conflicts_detected"]["conflicts"][0]["id"]
    choice = {"resolution": "exception", "resolution_note": "He died twice."}
    assert api.post(f"/conflicts/{conflict}/resolve", json=choice).status_code == 200
    assert rules(api, "Aldren died in 1040. Aldren died in 1032.") == []


def test_review_finds_the_claims_that_say_the_same(world, ids):
    mira, aldren = ids["Mira"], ids["Aldren"]
    secret = add(world, aldren, "father_of", object_entity_id=mira, secret=True)
    guess = add(world, mira, "lives_in", object_text="ravenmoor", truth_status="UNKNOWN")
    myth = add(world, aldren, "is_alive", truth_status="IN_WORLD_TRUE")
    add(world, mira, "lives_in", object_entity_id=ids["Thornwick"])
    expected = {
        "Mira is the daughter of Aldren.": [secret.id],
        "Aldren is the son of Mira.": [],
        "Mira lives in Ravenmoor.": [guess.id],
        "They say Aldren is alive.": [myth.id],
        "Aldren was alive.": [],
        "Aldren died in March 1032.": [ids["death"]],
    }
    for text, claim_ids in expected.items():
        (remark,) = world.prose.review(text)
        assert [claim.id for claim in remark.repeats] == claim_ids, text


def test_a_check_does_not_wait_for_a_writer(world, ids):
    found = []
    reader = threading.Thread(target=lambda: found.append(world.prose.check("Aldren is alive.")))
    with world._ledger.changing():
        reader.start()
        reader.join(30)
        assert len(found[0].findings) == 1


@pytest.mark.parametrize(
    "body", [{}, {"text": "a", "at": "soonish"}, {"text": "a", "strategy": "mention_based"}]
)
def test_bad_requests(api, body):
    assert api.post("/check", json=body).status_code == 422


def test_a_snippets_analysis(api, ids, document):
    _, (snippet,) = document("They say Aldren is alive. Mira lives in Ravenmoor.")
    path = f"/snippets/{snippet}/analysis"
    assert api.get(path).status_code == 404
    analysis = api.post(path).json()
    assert (analysis["contradiction_score"], analysis["analyzed_by"]) == (0.5, "heuristic")
    assert analysis["contains_claim_about_canon_entities"]
    assert "Year 1032" in analysis["analysis_notes"]
    assert api.get(path).json() == analysis
    edited = api.put(path, json={"contradiction_score": 0.1}).json()
    assert (edited["contradiction_score"], edited["analyzed_by"]) == (0.1, "manual")
    assert (edited["id"], edited["analysis_notes"]) == (analysis["id"], analysis["analysis_notes"])
    assert api.put(path, json={"contradiction_score": 2}).status_code == 422


def test_a_snippet_is_read_as_of_its_documents_date(api, ids, document):
    _, (snippet,) = document("Aldren is alive.", in_world_date="1020")
    assert api.post(f"/snippets/{snippet}/analysis").json()["contradiction_score"] == 0
