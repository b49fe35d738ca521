from uuid import uuid4

import pytest

PATTERN = {"strategy": "pattern"}
CANON = {"strategy": "pattern", "truth_status": "CANON_TRUE"}


def extract(api, path, body=None):
    response = api.post(f"{path}/extract", json=body)
    assert response.status_code == 200, response.text
    return response.json()


def summary(claims):
    return {claim["text"]: (claim["truth_status"], claim["state"]) for claim in claims}


def ids_of(claims):
    return [claim["id"] for claim in claims]


def test_one_claim_for_each_entity_mentioned(api, ids, document):
    id, (snippet,) = document("Aldren saw Mira. Aldren left.")
    claims = extract(api, f"/snippets/{snippet}")
    assert sorted(c["subject_entity_id"] for c in claims) == sorted([ids["Aldren"], ids["Mira"]])
    assert {(c["predicate"], c["truth_status"], c["snippet_id"]) for c in claims} == {
        ("mentioned_in_document", "UNKNOWN", snippet)
    }
    api.patch(f"/documents/{id}", json={"title": "Renamed"})
    assert ids_of(extract(api, f"/documents/{id}")) == ids_of(claims)


def test_the_authors_mentions_are_respected(api, ids, document):
    _, (snippet,) = document("The old king saw Mira.")
    mention = {"entity_id": ids["Aldren"], "mention_text": "The old king"}
    api.post(f"/snippets/{snippet}/mentions", json=mention)
    assert [c["subject_entity_id"] for c in extract(api, f"/snippets/{snippet}")] == [ids["Aldren"]]


def test_proposals_are_unknown_and_have_their_snippet(api, ids, document):
    _, (snippet,) = document("Aldren died in 1040. Mira was not born in Thornwick.")
    (claim,) = extract(api, f"/snippets/{snippet}", PATTERN)
    assert summary([claim]) == {"Aldren died in 1040": ("UNKNOWN", "active")}
    assert claim["snippet_id"] == snippet


def test_a_named_truth_is_gated_and_spares_what_is_in_doubt(api, ids, document):
    text = (
        "Aldren died in 1040. Mira was born in 1010. They say Mira is immortal. Aldren was alive."
    )
    id, _ = document(text)
    claims = extract(api, f"/documents/{id}", CANON)
    assert summary(claims) == {
        "Aldren died in 1040": ("CANON_TRUE", "staged"),
        "Mira was born in 1010": ("CANON_TRUE", "active"),
        "Mira is immortal": ("UNKNOWN", "active"),
        "Aldren is alive": ("UNKNOWN", "active"),
    }
    assert claims[0]["conflicts_detected"]["conflicts"][0]["conflicting_claim_id"] == ids["death"]
    assert ids_of(extract(api, f"/documents/{id}", CANON)) == ids_of(claims)
    assert len(api.get("/conflicts").json()) == 1


def test_a_named_truth_promotes_only_untouched_proposals(api, ids, document):
    id, _ = document("Mira was born in Ravenmoor in 1010.")
    place, _ = proposed = extract(api, f"/documents/{id}", PATTERN)
    api.patch(f"/claims/{place['id']}", json={"truth_status": "DISPUTED"})
    claims = extract(api, f"/documents/{id}", CANON)
    assert ids_of(claims) == ids_of(proposed)
    assert [claim["truth_status"] for claim in claims] == ["DISPUTED", "CANON_TRUE"]


def test_what_was_deleted_or_rejected_stays_so_through_an_edit(api, ids, document):
    text = "Aldren died in 1040. Mira was born in 1010."
    id, _ = document(text)
    death, birth = extract(api, f"/documents/{id}", CANON)
    conflict = death["conflicts_detected"]["conflicts"][0]["id"]
    api.post(f"/conflicts/{conflict}/resolve", json={"resolution": "reject_new"})
    api.delete(f"/claims/{birth['id']}")
    assert extract(api, f"/documents/{id}", CANON) == []
    api.patch(f"/documents/{id}", json={"text": f"Mira lives in Thornwick. {text}"})
    assert list(summary(extract(api, f"/documents/{id}", CANON))) == ["Mira lives in Thornwick"]


def test_overlapping_snippets_give_a_claim_once(api, ids, document):
    text = " ".join(
        f"Mira took part in nothing. Mira bears the title Warden{n}." for n in range(12)
    )
    chunking = {"chunk_size_min": 15, "chunk_size_max": 25, "overlap_percentage": 0.5}
    id, snippets = document(text, chunking)
    claims = extract(api, f"/documents/{id}", PATTERN)
    for claim in claims:
        assert (
            claim["object_text"]
            in api.get(f"/snippets/{claim['snippet_id']}").json()["snippet_text"]
        )
    again = [claim for s in snippets for claim in extract(api, f"/snippets/{s}", PATTERN)]
    assert len(again) > len(claims) == 12
    assert set(ids_of(again)) == set(ids_of(claims))


def test_a_document_is_indexed_if_need_be(api, ids):
    body = {"mode": "STRICT", "kind": "NOTE", "title": "N", "text": "Mira was born in 1010."}
    (claim,) = extract(api, f"/documents/{api.post('/documents', json=body).json()['id']}", PATTERN)
    assert api.get(f"/snippets/{claim['snippet_id']}").status_code == 200


def test_a_description_is_about_its_entity_until_the_subject_changes(api, ids):
    text = "Daughter of Aldren. She was born in 1010. Her nurse wept. She died in 1020."
    api.patch(f"/entities/{ids['Mira']}", json={"description": text})
    claims = extract(api, f"/entities/{ids['Mira']}")
    assert list(summary(claims)) == ["Mira is a child of Aldren", "Mira was born in 1010"]
    assert claims[0]["source"]["label"] == "The description of Mira"
    assert ids_of(extract(api, f"/entities/{ids['Mira']}")) == ids_of(claims)


def test_claims_from_secrets_stay_hidden(api, ids, document):
    spy = {"type": "Character", "canonical_name": "Spy", "description": "Mira lives in Thornwick."}
    spy = api.post("/entities", json=spy | {"secret": True}).json()["id"]
    id, _ = document("Mira was born in Thornwick.", secret=True)
    claims = extract(api, f"/entities/{spy}", CANON) + extract(api, f"/documents/{id}", CANON)

    def retrieved(audience):
        found = api.post("/retrieve", json={"query": "Mira Thornwick", "audience": audience})
        return {card["claim_id"] for card in found.json()["claims"]}

    assert len(claims) == 2
    assert retrieved("author") >= set(ids_of(claims))
    assert retrieved("public").isdisjoint(ids_of(claims))


@pytest.mark.parametrize("kind", ["snippets", "documents", "entities"])
def test_an_unknown_id(api, kind):
    assert api.post(f"/{kind}/{uuid4()}/extract").status_code == 404


def test_an_entity_has_no_mentions(api, ids):
    response = api.post(f"/entities/{ids['Mira']}/extract", json={"strategy": "mention_based"})
    assert response.status_code == 422
    assert "pattern" in response.json()["detail"]
