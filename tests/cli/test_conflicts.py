import io

import pytest


@pytest.fixture
def conflicts(cli, table):
    """The open conflicts of a world W, by rule."""
    rows = [
        *("Ann,has_trait,dependent", "Ann,has_trait,independent"),
        *("Bo,birthplace,Ash", "Bo,birthplace,Elm"),
        *("Cy,born_in,1000", "Di,born_in,990", "Di,has_father,Cy"),
    ]
    cli("import", "W", table("cast.csv", *rows))
    return {each["rule"]: each for each in cli("conflicts", "W", "--json").json()}


def resolved(cli):
    found = cli("conflicts", "W", "--status", "resolved", "--json").json()
    return {each["rule"]: each["choice"] for each in found}


def test_a_conflict_is_listed_resolved_by_a_prefix_and_reopened(cli, conflicts):
    id = conflicts["opposite"]["id"]
    assert f"{id[:8]} opposite (open)" in cli("conflicts", "W").out
    ran = cli("resolve", "W", id[:6].upper(), "growth", "--at", "1020")
    assert "“Ann has the trait dependent” holds until 1020" in ran.out
    again = cli("resolve", "W", id[:6], "correction")
    assert again.code == 2 and "already resolved as growth" in again.err
    assert cli("resolve", "W", id[:6], "--undo", "--json").json()["status"] == "open"


def test_every_field_of_a_choice_can_be_given(cli, conflicts, write):
    cli("import", "W", write("diary.txt", "Bo told two stories."))
    found = cli("query", "W", "SELECT ?s { ?s a lg:Snippet }").out.split()[-1]
    conflict = conflicts["single_value"]
    cli(
        *("resolve", "W", conflict["id"], "context", "--note", "Both", "--evidence", found[:8]),
        *("--existing-context", "book", "--new-context", "film", "--at", "7"),
        *("--existing-claim", conflict["conflicting_claim_id"][:8]),
    )
    assert resolved(cli)["single_value"] == {
        "resolution": "context",
        "resolution_note": "Both",
        "at": "7",
        "existing_context": "book",
        "new_context": "film",
        "evidence_snippet_id": found,
        "existing_claim_id": conflict["conflicting_claim_id"],
    }


def test_a_prefix_must_fit_exactly_one_conflict(cli, table):
    rows = [f"P{n},born_in,{year}" for n in range(17) for year in (1, 2)]
    cli("import", "W", table("cast.csv", *rows))
    initials = [each["id"][0] for each in cli("conflicts", "W", "--json").json()]
    assert "Type more" in cli("resolve", "W", max(initials, key=initials.count), "reject_new").err
    assert "No conflict" in cli("resolve", "W", "", "reject_new").err
    assert resolved(cli) == {}


def test_the_walk_asks_again_after_a_refusal_and_can_skip(cli, conflicts, monkeypatch):
    answers = [
        *("what?", "1", "someday", "", "1", "1020", "She grew up"),
        "s",
        *("2", "1", ""),
    ]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(answers) + "\n"))
    ran = cli("resolve", "W")
    assert ran.code == 0 and "1 conflict left open" in ran.out
    choices = resolved(cli)
    assert (choices["opposite"]["at"], choices["opposite"]["resolution_note"]) == (
        "1020",
        "She grew up",
    )
    assert choices["order"]["existing_claim_id"] == conflicts["order"]["conflicting_claim_ids"][0]


@pytest.mark.parametrize(("typed", "code"), [("q\n", 0), ("", 2)])
def test_leaving_the_walk_decides_nothing(cli, conflicts, monkeypatch, typed, code):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    assert cli("conflicts", "W", "--walk").code == code
    assert resolved(cli) == {}
