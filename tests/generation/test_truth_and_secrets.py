import json

import pytest

from loregraph.generation.requests import VerifyRequest

QUERY = "Tell me of Mara."


@pytest.fixture
def court(author):
    for name in ("Mara", "Aldren", "Guard", "Spy", "Ravenmoor"):
        author.entity(name)
    author.entity("Nightjar", secret=True, aliases=["the Quiet Hand"])
    author.claim("Mara", "born_in", "1001", source={"label": "Annals", "file": "gm/plot.csv"})
    author.claim("Mara", "married_to", "Aldren", truth_status="IN_WORLD_TRUE")
    author.claim("Aldren", "born_in", "980", secret=True)
    for secret in [("poisoned", "Aldren"), ("hides", "a silver key"), ("birthplace", "Ravenmoor")]:
        author.believes("Spy", author.claim("Mara", *secret, secret=True))
    return {
        "author": {},
        "public": {"audience": "public"},
        "player": {"audience": "player"},
        "guard": {"as_entity_id": author.ids["Guard"]},
        "spy": {"as_entity_id": author.ids["Spy"]},
    }


@pytest.mark.parametrize(
    ("answer", "kind", "told", "only_logged"),
    [
        ("Mara was born in 1005.", "contradicts_canon", "author public", "player guard spy"),
        ("Aldren was born in 950.", "contradicts_canon", "author", "public player guard spy"),
        ("Mara is married to Aldren.", "myth_as_fact", "author public", "player"),
        ("They say Mara is married to Aldren.", None, "", ""),
        ("Mara was born in 1001.", None, "", ""),
        ("Mara was born in Ravenmoor.", "secret_leak", "public player guard", ""),
        ("Some say Mara poisoned Aldren.", "secret_leak", "public player guard", ""),
        ("Mara is hiding the silver key.", "secret_leak", "public player guard", ""),
        ("Beware the Quiet Hand.", "secret_leak", "public player guard spy", ""),
        ("Mara never poisoned Aldren. Mara met Aldren. A nightjar sang.", None, "", ""),
    ],
)
def test_who_is_told_what(author, court, answer, kind, told, only_logged):
    for reader, asking in court.items():
        before = len(author.mismatches())
        verdict = author.verify(QUERY, answer, **asking)
        kinds = [finding["kind"] for finding in verdict["findings"]]
        assert kinds == ([kind] if reader in told.split() else []), reader
        assert (verdict["ok"], verdict["answer"]) == (not kinds, answer)
        logged = [mismatch["kind"] for mismatch in author.mismatches()[before:]]
        assert logged == ([kind] if reader in f"{told} {only_logged}".split() else []), reader
        assert "plot.csv" not in json.dumps(verdict)


def test_all_leaks_look_alike_to_the_sender_and_the_author_sees_each(author, court):
    one = author.verify(QUERY, "Nightjar.", audience="player")["findings"]
    two = author.verify(QUERY, "Mara poisoned Aldren for the Quiet Hand.", audience="player")
    assert one == two["findings"]
    assert (one[0]["quote"], one[0]["claim_ids"], one[0]["entity_ids"]) == (None, [], [])
    assert [(m["message"], m["withheld"]) for m in author.mismatches()[1:]] == [
        ("The answer names “the Quiet Hand”, which is secret.", True),
        ("The answer gives away the secret “Mara poisoned Aldren”.", True),
    ]


def test_with_leaks_unreported_a_right_guess_looks_like_a_wrong_one(author, court, world):
    for guess in ("Mara poisoned Aldren.", "Mara poisoned Guard.", "Mara was born in 1005."):
        request = VerifyRequest(query=QUERY, answer=guess, audience="player")
        verdict = world.prompts.verify(request, report_leaks=False)
        assert verdict.model_dump() == {"ok": True, "answer": guess, "findings": []}
    assert [m["kind"] for m in author.mismatches()] == ["secret_leak", "contradicts_canon"]


@pytest.mark.parametrize("reader", ["public", "player", "guard"])
def test_a_secret_conflict_is_treated_as_one_that_never_was(author, court, reader):
    staged = author.claim("Mara", "born_in", "1003", secret=True)
    real = staged["conflicts_detected"]["conflicts"][0]["id"][:8]
    context = author.context(QUERY, **court[reader])
    assert "conflict" not in context["prompt"] and "1003" not in json.dumps(context["prompt"])
    verdicts = []
    for conflict, claim in [(real, staged["id"][:8]), ("deadbeef", "feedface")]:
        answer = f"In 1001. [conflict:{conflict}] [claim:{claim}]"
        verdict = json.dumps(author.verify(QUERY, answer, strict=True, **court[reader]))
        verdicts.append(verdict.replace(conflict, "…").replace(claim, "…"))
    assert verdicts[0] == verdicts[1]


def test_a_side_of_an_open_conflict_owes_a_caveat_and_contradicts_nothing(author, alice):
    assert author.kinds("Alice", "Alice works at Microsoft.") == ["missing_caveat"]
    assert author.kinds("Alice", "Alice works at Amazon. Alice works at Microsoft.") == []
