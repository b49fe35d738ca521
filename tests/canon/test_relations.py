"""Which words mean a relation, the value that it needs, and how it reads in a sentence."""

from dataclasses import replace

import pytest

import loregraph
from canon.author import body, triples
from loregraph import ClaimDraft, Contradiction, EntityDraft
from loregraph.canon.worlds import _WithoutWordings
from loregraph.canon.writing import writing
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.sentences import sentence
from loregraph.rules.owl import read_ontology, starter

LORE = read_ontology(starter())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("was born at", "birthplace"),
        ("is father of", "father_of"),
        ("isTheFatherOf", "father_of"),
        ("was the mother of", "mother_of"),
        ("has the father", "has_father"),
        ("was fathered by", "has_father"),
        ("is a son of", "has_parent"),
        ("Is Married To", "married_to"),
        ("hasBirthYear", "born_in"),
        ("was born in", "born_in"),
        ("was born on", "born_in"),
        *((own, own) for own in ("is_father", "is_leader", "has_founded", "has_rules")),
        *((own, own) for own in ("worked_at", "was_allied_with", "mentioned_in")),
    ],
)
def test_a_wording_means_a_relation_only_when_that_is_certain(written, meant):
    assert LORE.predicate(written).name == meant


def test_a_wording_meets_the_rules_and_is_returned_as_written(author, world):
    odo, bran, tam = (author.entity(name) for name in ("Odo", "Bran", "Tam"))
    claim = author.claim(odo, "is father of", tam)
    assert (claim["predicate"], claim["text"]) == ("is father of", "Odo is the father of Tam")
    assert author.contradiction(tam, "has_father", bran) == ["single_value"]
    assert author.contradiction(tam, "was the father of", odo) == ["cycle"]
    for predicate in ("father_of", "is the father of"):
        assert [c["id"] for c in author.get("/claims", predicate=predicate)] == [claim["id"]]
    table = b"subject,predicate,object\nBran,isFatherOf,Tam\n"
    assert world.files.import_file(table, "kin.csv").claims_staged == 1


def test_rules_given_to_a_wording_go_to_its_relation(author):
    rules = {"single_valued": False, "incompatible_with": ["is ruled by"]}
    changed = author.send(200, "PUT", "/predicates/was born at", rules)
    assert (changed["name"], changed["incompatible_with"]) == ("birthplace", ["ruled_by"])
    assert not any("is new" in change for change in changed["changes"])


def test_a_new_phrase_brings_its_claims_under_the_rules(author, king):
    author.send(200, "PUT", "/predicates/sworn_to", {"single_valued": True})
    author.claim(king, "sworn_to", "the lake"), author.claim(king, "serves", "the hill")
    assert author.contradiction(king, "is sworn to", "the sea") == ["single_value"]
    phrase = {"phrases": ["serves"]}
    assert "only one value" in author.refused(409, "PUT", "/predicates/sworn_to", phrase)


def test_stored_wordings_meet_their_rules_when_the_world_is_opened(tmp_path):
    with loregraph.open(tmp_path) as library:
        world = library.create_world("Old")
        ledger, ontology = world._ledger, _WithoutWordings(LORE.predicates, LORE.classes)
        ledger.rulebook = replace(ledger.rulebook, ontology=ontology)
        odo, bran, tam, wat = (
            world.entities.add(EntityDraft(type="Character", canonical_name=name)).id
            for name in ("Odo", "Bran", "Tam", "Wat")
        )

        def father(parent, child):
            ends = {"subject_entity_id": parent, "object_entity_id": child}
            return world.claims.add(ClaimDraft(predicate="is father of", **ends))

        father(odo, tam), father(bran, tam), father(odo, wat)
        world.claims.delete(father(wat, bran).id)
    with loregraph.open(tmp_path) as library:
        world = library.world("Old")
        assert (world.claims.page().total, world.conflicts.page().total) == (3, 1)
        with pytest.raises(Contradiction):
            father(bran, wat)
        stored = triples(library, world.id)
        assert not any("is_father_of" in term for g in stored for t in g for term in t)
    with loregraph.open(tmp_path) as library:
        assert triples(library, library.world("Old").id) == stored


@pytest.mark.parametrize("predicate", ["has father", "has_title"])
def test_a_missing_value_is_asked_for(author, king, predicate):
    for value in (None, " "):
        assert "needs a value" in author.refused(
            422, "POST", "/claims", body(king, predicate, value)
        )
    author.claim(king, "is_alive"), author.claim(king, "is_cursed")


def test_a_death_needs_no_date(author, king):
    author.claim(king, "died_in")
    author.refused(409, "POST", "/claims", body(king, "is_alive"))


def test_an_import_skips_a_row_with_no_value(world):
    table = b"subject,predicate,object\nAda,has_father,\nAda,has_father,Bor\n"
    report = world.files.import_file(table, "kin.csv")
    assert (report.claims_admitted, report.claims_staged, len(report.skipped)) == (1, 0, 1)


def test_a_stored_claim_with_no_value_blocks_nobody(author, world, king):
    with writing(world._ledger) as change:
        change.create(ClaimRecord, subject_entity_id=king["id"], predicate="has_father")
    author.claim(king, "has_father", author.entity("Bor"))
    assert author.conforms()
    assert author.contradiction(king, "has_father", author.entity("Cy")) == ["single_value"]


def test_a_father_who_waits_on_an_empty_claim_is_let_in_when_the_world_is_opened(tmp_path):
    with loregraph.open(tmp_path) as library:
        world = library.create_world("Old")
        ada = world.entities.add(EntityDraft(type="Character", canonical_name="Ada")).id
        fields = {"subject_entity_id": ada, "predicate": "has_father"}
        with world._ledger.changing() as change:
            empty = change.create(ClaimRecord, **fields)
            real = change.create(ClaimRecord, **fields, object_text="Bor", state="staged")
            sides = {"claim_id": real.id, "conflicting_claim_ids": [empty.id]}
            change.create(ConflictRecord, rule="single_value", contradiction_reason="Two.", **sides)
            world._ledger.commit(change)
    with loregraph.open(tmp_path) as library:
        world = library.world("Old")
        assert (world.claims.page().total, world.conflicts.page().total) == (2, 0)
        assert "Becomes canon: “Ada has the father Bor”" in world.history.page().items[0].changes


def test_cannot_go_with_has_two_meanings(author):
    ada, bo, cy = (author.entity(name) for name in ("Ada", "Bo", "Cy"))
    author.claim(ada, "loves", bo)
    author.send(200, "PUT", "/predicates/hates", {"disjoint_with": ["loves", "is an ally of"]})
    assert author.get("/predicates/loves")["disjoint_with"] == ["hates"]
    assert author.contradiction(ada, "hates", bo) == ["incompatible"]
    author.delete("claims", author.claim(ada, "hates", cy))
    rules = {"disjoint_with": None, "incompatible_with": ["loves"]}
    assert author.send(200, "PUT", "/predicates/hates", rules)["disjoint_with"] == []
    assert author.contradiction(ada, "hates", cy) == ["incompatible"]


@pytest.mark.parametrize(
    "said",
    [
        *(f"was born in {date}" for date in ("1032", "March 1032", "44 BC", "3rd Age 2978")),
        *(
            f"was born in {date}"
            for date in ("1032-03", "Chapter 12", "Ravenmoor", "50 BC to 44 BC")
        ),
        *(f"was born in {date}" for date in ("TA 3", "10,000 B.C.", "Year 12 of the Third Age")),
        *(f"was born on {date}" for date in ("12 March", "15 MAR 1032", "March 15, 1032")),
        *(f"was born on {date}" for date in ("1032-03-15", "the 15th of March, 1032")),
        *(f"was born on {date}" for date in ("3 Long Dark -312 PR", "12 Thaw, Third Age 1")),
        *(f"was born {date}" for date in ("before 900", "AFT 900", "c. 1032", "~1032", "ABT 12")),
        *(f"was born {date}" for date in ("between 3 and 9", "before the Sundering", "by 900")),
    ],
)
def test_a_date_gets_its_own_preposition(said):
    date = said.removeprefix("was born ").removeprefix("in ").removeprefix("on ")
    assert sentence(ClaimDraft(predicate="born_in", object_text=date), {}, LORE) == said


@pytest.mark.parametrize(
    ("predicate", "value", "said"),
    [
        ("died_in", "on 12 March 1032", "died on 12 March 1032"),
        ("crowned_in", "before 900", "crowned before 900"),
        ("crowned_in", "12 March 1020", "crowned on 12 March 1020"),
        ("lives_in", "By the Lake 2", "lives in By the Lake 2"),
        ("believes_in", "after lives", "believes in after lives"),
    ],
)
def test_only_dates_change_a_preposition(predicate, value, said):
    assert sentence(ClaimDraft(predicate=predicate, object_text=value), {}, LORE) == said
