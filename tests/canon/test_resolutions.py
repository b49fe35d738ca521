"""The five resolutions of a conflict between two claims."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from canon.author import NOBODY, conflict_of, ids

BOUNDS = ("state", "valid_from", "valid_until")


@pytest.fixture
def old(author, king):
    return author.claim(king, "has_trait", "dependent")


@pytest.fixture
def new(author, king, old):
    return author.stage(king, "has_trait", "independent")


@pytest.fixture
def conflict(new):
    return conflict_of(new)


def test_growth_keeps_both_each_in_its_own_time(author, old, new, conflict):
    evidence = {"evidence_snippet_id": author.snippet("He left home.")["id"]}
    resolved = author.resolve(conflict, "growth", at="1020", resolution_note="Grown.", **evidence)
    assert ids(author.get("/claims", at="1019")) == [old["id"]]
    assert ids(author.get("/claims", at="1020")) == [new["id"]]
    assert ids(author.get("/claims")) == [old["id"], new["id"]]
    assert author.reread(old, "superseded_by") == new["id"]
    decision = {"resolution": "growth", "resolution_note": "Grown."}
    assert resolved.items() >= (decision | {"status": "resolved"}).items()
    assert resolved["superseded_entry"] == decision | evidence | {
        "id": old["id"],
        "original_claim": "King Aldren has the trait dependent",
        "superseded_at": resolved["updated_at"],
        "superseded_by": new["id"],
    }


def test_growth_falls_back_on_the_worlds_now(author, old, conflict):
    assert "`at`" in author.cannot_resolve(422, conflict, "growth")
    author.send(200, "PATCH", "", {"now": "1040"})
    author.resolve(conflict, "growth")
    assert author.reread(old, "valid_until") == "1040"


@pytest.mark.parametrize(("at", "turn"), [(None, "1020"), ("1025", "1025"), ("1015", "1015")])
def test_growth_comes_at_the_date_given_or_else_where_the_new_claim_starts(
    author, king, old, at, turn
):
    new = author.stage(king, "has_trait", "independent", valid_from="1020")
    author.resolve(conflict_of(new), "growth", at=at)
    assert author.reread(old, *BOUNDS) == ("active", None, turn)
    assert author.reread(new, *BOUNDS) == ("active", turn, None)


def test_growth_comes_at_the_date_that_the_new_claim_gives(author, king):
    alive = author.claim(king, "is_alive")
    vague = author.stage(king, "died_in", "about 1032")
    assert "Give `at`" in author.cannot_resolve(422, conflict_of(vague), "growth")
    author.resolve(conflict_of(author.stage(king, "died_in", "Year 1032")), "growth")
    assert author.reread(alive, "valid_until") == "Year 1032"
    assert author.states(vague) == ["active"]


def test_a_new_claim_that_ends_is_the_earlier_side(author, king, old):
    new = author.stage(king, "has_trait", "independent", valid_until="1010")
    assert "earlier side" in author.cannot_resolve(422, conflict_of(new), "growth", at="1005")
    author.resolve(conflict_of(new), "growth")
    assert author.reread(old, *BOUNDS) == ("active", "1010", None)
    assert author.reread(new, *BOUNDS) == ("active", None, "1010")


def test_growth_cannot_end_a_claim_before_it_starts(author, old, conflict):
    author.edit(old, valid_from="1030")
    assert "which is never" in author.cannot_resolve(422, conflict, "growth", at="1020")


def test_time_mends_neither_a_timeless_claim_nor_the_order_of_events(author, king):
    author.claim(king, "born_in", "1000")
    second_birth = conflict_of(author.stage(king, "born_in", "990"))
    early_death = conflict_of(author.stage(king, "died_in", "980"))
    assert "timeless" in author.cannot_resolve(409, second_birth, "growth", at="1020")
    assert "order" in author.cannot_resolve(409, early_death, "growth", at="1020")


def test_correction_supersedes_the_old_claim(author, old, new, conflict):
    assert author.resolve(conflict, "correction")["superseded_entry"]["id"] == old["id"]
    assert author.reread(old, "state", "superseded_by") == ("superseded", new["id"])
    assert ids(author.get("/claims", at="1")) == [new["id"]]
    assert ids(author.get("/claims", state="superseded")) == [old["id"]]


def test_context_keeps_both_under_their_own_labels(author, old, new, conflict):
    author.cannot_resolve(422, conflict, "context", new_context="at war")
    author.cannot_resolve(422, conflict, "context", existing_context="War", new_context="war")
    author.resolve(conflict, "context", existing_context="at court", new_context="at war")
    assert author.reread(old, "state", "context") == ("active", "at court")
    assert author.reread(new, "state", "context") == ("active", "at war")


def test_reject_new_leaves_the_old_claim_as_it_was(author, old, new, conflict):
    assert author.resolve(conflict, "reject_new")["superseded_entry"] is None
    assert author.states(new) == ["rejected"]
    assert author.reread(old).items() <= old.items()


def test_a_ghost_who_marries_needs_one_exception_which_excuses_nothing_else(author, king):
    author.claim(king, "died_in", "1032")
    wedding = author.stage(king, "married_to", author.entity("Maren"), valid_from="1040")
    conflict = conflict_of(wedding)
    assert "resolution_note" in author.cannot_resolve(422, conflict, "exception")
    author.resolve(conflict, "exception", resolution_note="He is a ghost.")
    assert author.edit(wedding, notes="By moonlight.")["state"] == "active"
    assert author.conforms()
    second = author.entity("Isolde")
    assert author.contradiction(king, "married_to", second, valid_from="1041") == ["lifespan"]


def test_a_king_who_returns_needs_intervals_alone(author, king):
    realm = author.entity("Lakelands", "Realm")
    first_life = author.claim(king, "is_alive", valid_until="1032")
    first_death = author.claim(king, "died_in", "1032", valid_until="1040")
    second_life = author.claim(king, "is_alive", valid_from="1040", valid_until="1060")
    second_death = author.claim(king, "died_in", "1060", valid_from="1040")
    told = {"1020": first_life, "1035": first_death, "1050": second_life, "1070": second_death}
    for at, claim in told.items():
        assert ids(author.get("/claims", at=at)) == [claim["id"]]
    author.claim(king, "ruler_of", realm, valid_from="1045")
    assert author.conforms()


@pytest.mark.parametrize(
    ("status", "choice"),
    [
        (422, {"resolution": "forget"}),
        (422, {"resolution": "growth", "at": "about 1020"}),
        (422, {"resolution": "correction", "at": "one day"}),
        (404, {"resolution": "correction", "evidence_snippet_id": NOBODY}),
        (404, {"resolution": "reject_new", "existing_claim_id": NOBODY}),
    ],
)
def test_a_bad_resolution_changes_nothing(author, conflict, status, choice):
    author.cannot_resolve(status, conflict, **choice)


def test_a_resolution_sent_twice_is_refused(author, conflict):
    author.resolve(conflict, "correction")
    assert "already resolved as correction" in author.cannot_resolve(409, conflict, "correction")


def test_of_resolutions_sent_at_once_one_takes_effect(author, api, old, new, conflict):
    def send(resolution):
        return api.post(f"/conflicts/{conflict['id']}/resolve", json={"resolution": resolution})

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(send, ["correction", "reject_new"] * 3))
    assert sorted(answer.status_code for answer in answers) == [200] + [409] * 5
    outcomes = {"correction": ["superseded", "active"], "reject_new": ["active", "rejected"]}
    assert author.states(old, new) == outcomes[author.conflict(conflict)["resolution"]]


@pytest.mark.parametrize(
    "resolution", ["growth", "correction", "context", "exception", "reject_new"]
)
def test_reopening_undoes_a_resolution(author, old, new, conflict, resolution):
    def sides():
        return [author.reread(claim) | {"updated_at": None} for claim in (old, new)]

    before = sides()
    author.refused(409, "POST", f"/conflicts/{conflict['id']}/reopen")
    details = {"at": "1020", "existing_context": "a", "new_context": "b", "resolution_note": "So."}
    author.resolve(conflict, resolution, **details)
    assert sides() != before
    assert author.reopen(conflict) | {"updated_at": None} == conflict | {"updated_at": None}
    assert sides() == before
    author.resolve(conflict, resolution, **details)


def test_reopening_keeps_later_edits_and_never_overwrites_one(author, old, new, conflict):
    author.resolve(conflict, "growth", at="1020")
    author.edit(old, valid_until="1015", notes="Until the flood.")
    assert "valid_until" in author.refused(409, "POST", f"/conflicts/{conflict['id']}/reopen")
    author.edit(old, valid_until="1020")
    author.reopen(conflict)
    assert author.reread(old, "valid_until", "notes") == (None, "Until the flood.")


def test_reopening_meets_the_gate(author, king, conflict):
    author.resolve(conflict, "correction")
    author.claim(king, "has_trait", "independent")
    assert "undoing" in author.refused(409, "POST", f"/conflicts/{conflict['id']}/reopen")
