"""Folding a duplicate entity into the one that is kept."""

import pytest

from canon.author import NOBODY, ids, this_moment


@pytest.fixture
def double(author):
    return author.entity("Aldren the Old", aliases=["Old Al"], summary="A king.", key="I2")


def merge(author, kept, duplicate):
    return author.post(f"/entities/{kept['id']}/merge", {"duplicate_id": duplicate["id"]})


def test_claims_mentions_and_names_move_and_the_old_id_still_resolves(author, king, double):
    queen, snippet = author.entity("Maren"), author.snippet("Old Al spoke.")
    author.post(f"/snippets/{snippet['id']}/auto-link")
    title = author.claim(double, "has_title", "King")
    marriage = author.claim(queen, "married_to", double, claimed_by_entity_id=double["id"])
    before = this_moment()
    merged = merge(author, king, double)
    assert (merged["aliases"], merged["summary"]) == (["Aldren the Old", "Old Al"], "A king.")
    assert author.get(f"/entities/{double['id']}") == merged
    assert ids(author.get("/entities")) == ids([king, queen])
    assert ids(author.post("/entities/search", query="old al")["results"]) == [king["id"]]
    assert author.reread(marriage, "object_entity_id", "claimed_by_entity_id") == (king["id"],) * 2
    assert [m["entity_id"] for m in author.get(f"/snippets/{snippet['id']}/mentions")] == ids(
        [king]
    )
    assert ids(author.get("/claims", entity_id=double["id"])) == [title["id"]]
    assert author.claim(double, "has_title", "Duke")["subject_entity_id"] == king["id"]
    (then,) = author.get("/claims", entity_id=double["id"], as_of=before)
    assert then["text"] == "Aldren the Old has the title King"
    assert author.get("/claims", entity_id=king["id"], as_of=before) == []
    author.refused(409, "POST", "/entities", {"type": "Item", "canonical_name": "X", "key": "I2"})


def test_the_moved_claim_is_the_one_staged_even_if_it_is_older(author, king, double):
    moved, own = author.claim(double, "born_in", "990"), author.claim(king, "born_in", "1000")
    merge(author, king, double)
    assert author.states(moved, own) == ["staged", "active"]
    (conflict,) = author.get("/conflicts", entity_id=double["id"])
    assert (conflict["claim_id"], conflict["conflicting_claim_id"]) == (moved["id"], own["id"])
    assert author.conforms()


def test_a_merge_can_close_a_loop_or_end_a_conflict(author, king, double):
    heir = author.entity("Edric")
    loop = author.claim(king, "parent_of", double)
    fathers = author.claim(heir, "has_father", king), author.stage(heir, "has_father", double)
    merge(author, king, double)
    assert author.states(loop, *fathers) == ["staged", "active", "active"]
    assert [conflict["rule"] for conflict in author.get("/conflicts")] == ["cycle"]


def test_both_sides_of_a_conflict_can_be_staged_each_with_its_own(author, king, double):
    links = author.claim(king, "has_father", double), author.stage(double, "has_father", king)
    merge(author, king, double)
    assert author.states(*links) == ["staged", "staged"]
    assert [conflict["claim_id"] for conflict in author.get("/conflicts")] == ids(links)


def test_a_deleted_claim_moves_too_and_a_secret_stays_one(author, king):
    masked = author.entity("The Masked Man", secret=True)
    claim = author.claim(masked, "has_title", "Thief")
    author.delete("claims", claim)
    assert merge(author, king, masked)["secret"]
    assert author.post(f"/claims/{claim['id']}/restore")["subject_entity_id"] == king["id"]


def test_tidying_away_the_duplicate_does_not_delete_the_survivor(author, king, double):
    path = f"/entities/{king['id']}/merge"
    author.refused(404, "POST", path, {"duplicate_id": NOBODY})
    merge(author, king, double)
    author.refused(422, "POST", path, {"duplicate_id": double["id"]})
    assert "merged into King Aldren" in author.refused(409, "DELETE", f"/entities/{double['id']}")
    assert "merged" in author.refused(409, "POST", f"/entities/{double['id']}/restore")
