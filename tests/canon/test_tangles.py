"""Conflicts with more than two sides, and claims with more than one conflict."""

import pytest

from canon.author import conflict_of, ids


@pytest.fixture
def tangle(author, king):
    """Two jobs in turn, an undated third, and its conflict with each."""
    mill = author.claim(king, "works_at", "the mill", valid_until="1010")
    docks = author.claim(king, "works_at", "the docks", valid_from="1010")
    forge = author.stage(king, "works_at", "the forge")
    return (mill, docks, forge), forge["conflicts_detected"]["conflicts"]


def test_choices_take_effect_together_when_the_last_conflict_closes(author, tangle):
    claims, (first, second) = tangle
    assert author.resolve(first, "correction")["pending"]
    assert author.states(*claims) == ["active", "active", "staged"]
    author.resolve(second, "growth", at="1020")
    assert author.states(*claims) == ["superseded", "active", "active"]
    assert author.conflict(first)["superseded_entry"]["id"] == claims[0]["id"]
    assert author.conforms()


@pytest.mark.parametrize("order", [1, -1])
def test_a_claim_that_follows_two_others_starts_after_the_later(author, tangle, order):
    claims, conflicts = tangle
    for conflict, at in list(zip(conflicts, ["1005", "1020"], strict=True))[::order]:
        author.resolve(conflict, "growth", at=at)
    spans = [author.reread(claim, "valid_from", "valid_until") for claim in claims]
    assert spans == [(None, "1005"), ("1010", "1020"), ("1020", None)]


def test_reject_new_voids_the_choices_that_waited(author, tangle):
    claims, (first, second) = tangle
    author.resolve(first, "correction")
    author.resolve(second, "reject_new")
    assert author.states(*claims) == ["active", "active", "rejected"]
    assert author.conflict(first)["resolution"] == "reject_new"
    author.reopen(second)
    assert author.conflict(first)["resolution"] == "correction"


def test_undoing_one_choice_has_the_others_wait_again(author, tangle):
    claims, (first, second) = tangle
    author.resolve(first, "correction")
    author.resolve(second, "correction")
    author.reopen(first)
    assert author.states(*claims) == ["active", "active", "staged"]
    assert ids(author.get("/conflicts")) == [first["id"]]
    author.resolve(first, "correction")
    assert author.states(*claims) == ["superseded", "superseded", "active"]


def test_a_waiting_choice_takes_effect_when_the_other_rival_goes(author, tangle):
    (mill, docks, forge), (first, _) = tangle
    author.resolve(first, "correction")
    author.delete("claims", docks)
    assert author.states(mill, forge) == ["superseded", "active"]


def test_undoing_a_choice_spares_the_edit_that_let_it_take_effect(author, tangle):
    (mill, _, forge), (first, _) = tangle
    author.resolve(first, "correction")
    assert author.edit(forge, valid_until="1010")["state"] == "active"
    author.reopen(first)
    assert author.states(mill) == ["active"]
    assert author.reread(forge, "state", "valid_until") == ("staged", "1010")


def test_of_three_rivals_the_last_meets_the_winner(author, king):
    mill = author.claim(king, "works_at", "the mill")
    forge, docks = (author.stage(king, "works_at", place) for place in ("the forge", "the docks"))
    author.resolve(conflict_of(forge), "correction")
    assert author.states(mill, forge, docks) == ["superseded", "active", "staged"]
    (conflict,) = author.get("/conflicts")
    assert (conflict["claim_id"], conflict["conflicting_claim_id"]) == (docks["id"], forge["id"])
    author.reopen(conflict_of(forge))
    assert ids(author.get("/conflicts")) == ids([conflict_of(forge), conflict_of(docks)])


def test_in_a_rule_over_three_claims_the_author_says_which_gives_way(author, king):
    heir = author.entity("Edric")
    births = [author.claim(king, "born_in", "1000"), author.claim(heir, "born_in", "990")]
    link = author.stage(heir, "has_parent", king)
    conflict = conflict_of(link)
    assert (conflict["rule"], conflict["conflicting_claim_ids"]) == ("order", ids(births))
    assert "Edric was born in 990" in author.cannot_resolve(422, conflict, "correction")
    author.cannot_resolve(422, conflict, "correction", existing_claim_id=link["id"])
    author.resolve(conflict, "correction", existing_claim_id=births[1]["id"])
    assert author.states(*births, link) == ["active", "superseded", "active"]


def test_a_cycle_is_one_conflict_that_any_link_can_mend(author):
    inn, town, realm = (author.entity(name, "Place") for name in ("Inn", "Town", "Realm"))
    links = [author.claim(inn, "located_in", town), author.claim(realm, "contains", town)]
    closing = author.stage(realm, "located_in", inn)
    conflict = conflict_of(closing)
    assert (conflict["rule"], conflict["conflicting_claim_ids"]) == ("cycle", ids(links))
    author.resolve(conflict, "growth", at="1020", existing_claim_id=links[1]["id"])
    assert author.states(*links, closing) == ["active"] * 3
    assert author.conforms()


def test_mending_one_loop_shows_the_next(author):
    inn, town, realm = (author.entity(name, "Place") for name in ("Inn", "Town", "Realm"))
    for inner, outer in [(inn, realm), (inn, town), (town, realm)]:
        author.claim(inner, "located_in", outer)
    closing = author.stage(realm, "located_in", inn)
    author.resolve(conflict_of(closing), "correction")
    (longer,) = author.get("/conflicts")
    assert (len(longer["conflicting_claim_ids"]), author.states(closing)) == (2, ["staged"])


def test_a_claim_that_is_wrong_by_itself_has_no_rival_to_correct(author, king):
    conflict = conflict_of(author.stage(king, "sibling_of", king))
    assert (conflict["conflicting_claim_id"], conflict["existing_hint"]) == (None, None)
    assert "by itself" in author.cannot_resolve(409, conflict, "correction")
    author.resolve(conflict, "reject_new")


def test_a_resolution_that_leaves_the_contradiction_is_refused(author, king):
    author.claim(king, "died_in", "1032")
    alive = author.stage(king, "is_alive", valid_from="1040")
    author.claim(king, "is_dead", valid_until="1036")
    detail = author.cannot_resolve(409, conflict_of(alive), "growth", at="1033")
    assert "would break another rule" in detail
