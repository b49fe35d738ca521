import re

import pytest

from loregraph import ClaimFilter


@pytest.fixture
def lore(lakelands):
    return lakelands.world("Lakelands")


def claims(lore, predicate, state="active"):
    return [claim.text for claim in lore.claims.page(ClaimFilter(predicate=predicate, state=state))]


def test_a_claim_is_stored_once_however_often_it_is_proposed(author, lore):
    claim = {"subject": "wren", "predicate": "Works At", "object_entity": "Heron Keep"}
    assert author.ask("propose_claim", **claim, source="Chapter 3").startswith("Recorded as canon")
    assert author.ask("propose_claim", **claim).startswith("Nothing was added")
    (stored,) = (c for c in lore.claims.page() if c.text == "Wren works at Heron Keep")
    assert (stored.source.label, stored.notes) == ("Chapter 3", "Proposed by an assistant.")


def test_a_contradiction_is_staged_until_it_is_resolved(author, lore):
    staged = author.ask("propose_claim", subject="Aldren", predicate="died_in", object_text=1040)
    assert staged.startswith("Canon is unchanged")
    assert claims(lore, "died_in", "staged") == ["King Aldren died in 1040"]
    assert "King Aldren died in Year 1032" in claims(lore, "died_in")

    tag = re.search(r"\[conflict:\w+\]", staged)[0]
    listed = author.ask("list_conflicts", about="Aldren")
    assert tag in listed and "Eelmarket" not in listed
    assert "note" in author.refused("resolve_conflict", conflict=tag, resolution="exception")
    old = re.search(r"old: .*(\[claim:\w+\])", listed)[1]
    author.ask("resolve_conflict", conflict=tag, resolution="correction", old_claim=old)
    assert claims(lore, "died_in", "superseded") == ["King Aldren died in Year 1032"]
    assert "list_conflicts" in author.refused("resolve_conflict", conflict=tag, resolution="growth")


@pytest.mark.parametrize(
    ("mistake", "offered"),
    [
        ({"subject": "Duke Korvin"}, "Duke Corvin #"),
        ({"subject": "Duke"}, "Duke Corvin #"),
        ({"object_entity": "Ravenmore"}, "Ravenmoor #"),
        ({"predicate": "lives_inn"}, "first: lives_in,"),
    ],
)
def test_a_slip_stores_nothing(author, lore, mistake, offered):
    before = lore.claims.page().total, lore.entities.page().total
    claim = {"subject": "Corvin", "predicate": "lives_in", "object_entity": "Ravenmoor"}
    assert offered in author.refused("propose_claim", **claim | mistake)
    assert (lore.claims.page().total, lore.entities.page().total) == before


def test_what_is_new_is_added_on_purpose(author, lore):
    assert "Duke Corvin #" in author.refused("add_entity", name="Duke Korvin", type="Character")
    added = author.ask("add_entity", name="Wren", type="Creature", distinct=True)
    claim = {"predicate": "nests_in", "object_text": "the eaves", "new_predicate": True}
    assert "names several" in author.refused("propose_claim", subject="Wren", **claim)
    author.ask("propose_claim", subject=added.split('"')[1], **claim)
    (stored,) = lore.claims.page(ClaimFilter(predicate="nests_in"))
    assert lore.entities.get(stored.subject_entity_id).type == "Creature"
