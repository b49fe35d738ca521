from concurrent.futures import ThreadPoolExecutor

import pytest

import loregraph
from loregraph import ClaimDraft, EntityDraft, Invalid

KEY = {"Idempotency-Key": "7 o'clock"}
RAIN, SNOW = {"predicate": "rains"}, {"predicate": "snows"}


def person(world, name):
    return world.entities.add(EntityDraft(type="Character", canonical_name=name)).id


def said(subject, predicate, text):
    return {"subject_entity_id": subject, "predicate": predicate, "object_text": text}


@pytest.mark.parametrize(
    ("path", "body", "made"), [("/claims", RAIN, 1), ("/claims/batch", {"claims": [RAIN] * 3}, 3)]
)
def test_retries_at_once_get_one_answer(api, world, path, body, made):
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: api.post(path, json=body, headers=KEY), range(8)))
    assert len({(answer.status_code, answer.text) for answer in answers}) == 1
    assert (answers[0].status_code, world.claims.page().total) == (201, made)
    api.post(path, json=body, headers={"Idempotency-Key": "another"})
    assert world.claims.page().total == 2 * made


def test_a_retry_gets_the_first_answer_whatever_has_happened_since(api, world):
    tam, twin = person(world, "Tam"), person(world, "Tam of the Ferry")
    world.entities.merge(tam, twin)
    api.post("/claims", json=said(tam, "birthplace", "Ravenmoor"))

    def post():
        body = said(twin, "birthplace", "Eel Quay")
        answer = api.post("/claims?on_conflict=stage", json=body, headers=KEY)
        return answer.status_code, answer.json()

    status, claim = post()
    (conflict,) = claim["conflicts_detected"]["conflicts"]
    api.post(f"/conflicts/{conflict['id']}/resolve", json={"resolution": "correction"})
    api.patch(f"/entities/{tam}", json={"canonical_name": "Tamsin"})
    api.delete(f"/claims/{claim['id']}")
    assert (status, claim) == post() and status == 202
    assert world.claims.page().total == 0


def test_a_retry_repeats_the_warnings(api, world):
    father, child = person(world, "Aldren"), person(world, "Elin")
    api.post("/claims", json=said(father, "died_in", "1032"))
    parent = {"subject_entity_id": child, "predicate": "has_father", "object_entity_id": father}
    api.post("/claims", json=parent)
    batch = {"claims": [said(child, "born_in", "1040"), said(child, "died_in", "the Long Night")]}
    first, again = (api.post("/claims/batch", json=batch, headers=KEY).json() for _ in range(2))
    assert [len(claim["warnings"]) for claim in first] == [1, 1]
    assert again == first


@pytest.mark.parametrize("other", [[RAIN], [RAIN, SNOW, SNOW], [SNOW, RAIN], [RAIN, RAIN], []])
def test_the_same_key_with_another_body_is_an_error(api, world, other):
    api.post("/claims/batch", json={"claims": [RAIN, SNOW]}, headers=KEY)
    answer = api.post("/claims/batch", json={"claims": other}, headers=KEY)
    assert (answer.status_code, world.claims.page().total) == (422, 2)
    assert "different request" in answer.json()["detail"]


def test_a_dry_run_or_a_refusal_does_not_use_up_the_key(api, world):
    assert api.post("/claims?dry_run=true", json=RAIN, headers=KEY).status_code == 200
    assert api.post("/claims", json=SNOW | {"valid_from": "soon"}, headers=KEY).status_code == 422
    assert api.post("/claims", json=SNOW, headers=KEY).status_code == 201
    assert [claim.predicate for claim in world.claims.page()] == ["snows"]


@pytest.mark.parametrize("key", ["", " ", "k" * 256, "\ud800", "a\0"])
def test_a_key_that_cannot_be_one_is_refused(world, key):
    with pytest.raises(Invalid, match="printable"):
        world.claims.add(ClaimDraft(**RAIN), idempotency_key=key)


def test_a_key_outlasts_a_restart(tmp_path):
    with loregraph.open(tmp_path) as library:
        first = library.create_world("Mere").claims.add(ClaimDraft(**RAIN), idempotency_key="k")
    with loregraph.open(tmp_path) as library:
        claims = library.world("Mere").claims
        assert claims.add(ClaimDraft(**RAIN), idempotency_key="k") == first
        assert claims.page().total == 1
