"""Over random writes, the gate, the audit and another SHACL engine on the whole graph agree."""

import random
from datetime import UTC, datetime
from functools import partial
from itertools import permutations
from typing import get_args

import pytest
import shifty
from rdflib import RDF, SH

from loregraph import Calendar, Contradiction, WorldPatch
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.model import new_id
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import statements
from loregraph.lore.world import RuleName
from loregraph.rules.data_graph import data_graph, iri
from loregraph.rules.owl import read_ontology, starter
from loregraph.rules.shapes import shapes, shapes_graph

DECLARED = """
lore:wields a owl:ObjectProperty, owl:InverseFunctionalProperty .
lore:outranks a owl:ObjectProperty, owl:AsymmetricProperty .
lore:Character rdfs:subClassOf [ a owl:Restriction ; owl:onProperty lore:owns ; owl:maxCardinality 2 ] .
lore:height a owl:DatatypeProperty ; rdfs:range xsd:integer .
lore:rides a owl:ObjectProperty . lore:eats a owl:ObjectProperty .
lore:Character rdfs:subClassOf [ owl:onProperty lore:rides ; owl:maxQualifiedCardinality 1 ; owl:onClass lore:Place ] ,
    [ owl:onProperty lore:eats ; owl:maxQualifiedCardinality 0 ; owl:onClass lore:Place ] .
"""  # noqa: E501
RULEBOOK = Rulebook(read_ontology(starter() + DECLARED), Calendar())
WARNINGS = {shape.rule for shape in shapes().values() if shape.is_warning}
PEOPLE = ["Aldren", "Isolde", "Mira"]
PLACES = ["Ravenmoor", "Thornwick", "Vale"]
DATES = [
    "990",
    "1000",
    "1010",
    "1020",
    "1020-06-01",
    "'about 1015'",
    "'before 1005'",
    "battle",
    "850",
]
OBJECTS = {
    "born_in": DATES,
    "died_in": DATES,
    "is_alive": [""],
    "is_dead": [""],
    "has_trait": ["dependent", "independent", "brave"],
    "birthplace": [*PLACES, "~ravenmoor", "'Rook Town'"],
    "has_father": PEOPLE,
    "parent_of": PEOPLE,
    "ally_of": [*PEOPLE, "~mira"],
    "enemy_of": PEOPLE,
    "married_to": [*PEOPLE, "Vale"],
    "ruler_of": PLACES,
    "wields": ["Wisp", "~wisp"],
    "outranks": PEOPLE,
    "owns": [*PLACES, "~vale", "sword"],
    "has_mother": PEOPLE,
    "age": ["20", "150"],
    "height": ["180", "tall"],
    "eats": ["Wisp", "Vale"],
    "rides": [*PLACES, "Wisp"],
    "eye_colour": ["blue", "azure", "green"],
}
# Predicates that bear on each other, so that a few dozen writes clash often.
THEMES = [
    ["born_in", "born_in", "has_father", "parent_of"],
    ["born_in", "died_in", "parent_of"],
    ["born_in", "died_in", "married_to", "ruler_of"],
    ["died_in", "is_alive", "is_dead"],
    ["ally_of", "enemy_of"],
    ["outranks", "wields"],
    ["birthplace", "has_trait"],
    ["located_in"],
    ["born_in", "has_mother"],
    ["age", "height", "eats", "has_mother", "has_father"],
    ["married_to", "eats"],
]
# Chance would seldom bring these three together.
OLD_MOTHER = ["Isolde born_in 850", "Mira born_in 1000", "Mira has_mother Isolde"]
COUNTED = [["owns"], ["rides"], ["eye_colour"]]


def random_claim(rng, predicates):
    predicate = rng.choice(predicates)
    if predicate == "located_in":
        words = [rng.choice(PLACES), predicate, rng.choice(PLACES)]
    else:
        words = [rng.choice(PEOPLE), predicate, rng.choice(OBJECTS[predicate])]
    start, end = sorted(rng.sample([995, 1005, 1015, 1025], 2))
    if not RULEBOOK.is_timeless(predicate):
        words += rng.choice(
            [[], [f"from={start}"], [f"until={end}"], [f"from={start} until={end}"]]
        )
    words += rng.choice([[], [], [], ["in=saga"], ["in=annals"]])
    words += rng.choice([*[[]] * 5, ["is=CANON_FALSE by=Morvane"], ["is=IN_WORLD_TRUE"]])
    return " ".join(words)


def found_by_shifty(validator, names, claims, entities):
    """Each (rule, claim ids) that the other engine finds, with no keys and no neighbourhood."""
    every = {iri(s): s for claim in claims for s in statements(claim, RULEBOOK)}
    _, report, _ = validator.validate(
        data_graph(every.values(), entities, RULEBOOK).encode(), infer=False, on_unsupported="error"
    )
    found = set()
    for result in report.subjects(RDF.type, SH.ValidationResult):
        name = str(report.value(result, SH.sourceShape)).rpartition("#")[2]
        message = str(report.value(result, SH.resultMessage))
        involved = [s for node, s in every.items() if node in message]
        if name == "acyclic":
            found |= {("cycle", ids) for ids in loops_through(involved[0], every.values())}
        else:
            found.add((shapes()[name].rule, frozenset(s.claim.id for s in involved)))
        names.add(name)
    return found


def loops_through(first, every):
    """By brute force, the loops whose claims all hold together."""
    links = [s for s in every if s.holds and s.predicate is first.predicate and s is not first]
    for size in range(3):
        for rest in permutations(links, size):
            loop = (first, *rest)
            closed = all(
                a.object_id == b.subject for a, b in zip(loop, (*rest, first), strict=True)
            )
            simple = len({s.subject for s in loop}) == len(loop)
            at_once = max(s.span.start for s in loop) < min(s.span.end for s in loop)
            if closed and simple and at_once and len({s.context for s in loop} - {None}) < 2:
                yield frozenset(s.claim.id for s in loop)


def assert_same(ours, theirs):
    """We name one loop through a claim where there are many, and every other violation."""
    # The other engine is shown no derived statement.
    ours = {(v.rule, v.claim_ids) for v in ours if " follows " not in v.contradiction_reason}
    assert ours <= theirs
    assert {rule for rule, _ in theirs - ours} <= {rule for rule, _ in ours} & {"cycle"}


@pytest.fixture(scope="module")
def validator():
    return shifty.PreparedValidator(shapes_graph())


def play(library, stage, rng, predicates, writes):
    """Write at random, then let the refused claims in too. Returns the verdicts and the audit."""
    stage.declare(DECLARED)
    verdicts, refused, now = [], [], datetime.now(UTC)
    lines = OLD_MOTHER * (predicates == ["born_in", "has_mother"])
    for number, line in enumerate(
        [*lines, *(random_claim(rng, predicates) for _ in range(writes))]
    ):
        draft = stage.draft(line)
        try:
            written = stage.world.claims.add(draft)
            id, found = written.id, [w for w in written.warnings if w.rule != "not_a_date"]
        except Contradiction as refusal:
            written, id, found = None, refusal.violations[0].claim_id, refusal.violations
            refused.append(draft)
        stamps = {"world_id": id, "created_at": now, "updated_at": now, "sequence": number}
        verdicts.append((ClaimRecord(**vars(draft), id=id, **stamps), bool(written), found))
    assert stage.world.audit().conforms
    library.update_world(stage.world.id, WorldPatch(disabled_rules=get_args(RuleName)))
    stage.world.claims.add_all(refused)
    library.update_world(stage.world.id, WorldPatch(disabled_rules=()), on_conflict="stage")
    return verdicts, stage.world.audit()


def agree(library, new_stage, validator, themes):
    """Returns the shapes that fired."""
    fired = set()
    for seed, predicates in enumerate(themes):
        stage = new_stage(library.create_world(f"Agreement {new_id()}"))
        verdicts, audit = play(library, stage, random.Random(seed), predicates, writes=24)
        entities = {entity.id: entity for entity in stage.world.entities.page()}
        engine = partial(found_by_shifty, validator, fired, entities=entities)
        assert_same(audit.violations + audit.warnings, engine(stage.world.claims.page()))

        # One run serves every write, but for a maximum, which blames all that hold at a moment.
        among_all, canon = engine([claim for claim, _, _ in verdicts]), []
        for claim, admitted, found in verdicts:
            present = {each.id for each in (*canon, claim)}
            theirs = engine([*canon, claim]) if predicates in COUNTED else among_all
            theirs = {(rule, ids) for rule, ids in theirs if claim.id in ids and ids <= present}
            if admitted:
                canon.append(claim)
            else:
                theirs = {(rule, ids) for rule, ids in theirs if rule not in WARNINGS}
            assert_same(found, theirs)
    return fired


@pytest.mark.slow
@pytest.mark.long
def test_the_gate_the_audit_and_an_independent_engine_agree(library, new_stage, validator):
    fired = agree(library, new_stage, validator, [*THEMES, *THEMES[:3], *COUNTED])
    assert fired == set(shapes()) - {"false_beside_true"}


@pytest.mark.slow
def test_they_agree_on_one_theme(library, new_stage, validator):
    assert "disjoint" in agree(library, new_stage, validator, [["ally_of", "enemy_of"]])
