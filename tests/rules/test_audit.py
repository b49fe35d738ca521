"""A large world is audited in batches, with the same result as when it is read whole."""

import random
from typing import get_args

import pytest

from loregraph import WorldPatch
from loregraph.lore.world import RuleName
from loregraph.rules import audit

DECLARED = """
lore:wields a owl:ObjectProperty, owl:InverseFunctionalProperty .
lore:outranks a owl:ObjectProperty, owl:AsymmetricProperty .
lore:rides a owl:ObjectProperty .
lore:Dragon a owl:Class .
lore:Rider owl:equivalentClass [ owl:onProperty lore:rides ; owl:someValuesFrom lore:Dragon ] ;
    rdfs:subClassOf [ owl:onProperty lore:owns ; owl:maxCardinality 1 ] .
"""
SHAPES = b"""
@prefix lore: <https://w3id.org/loregraph/lore#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
<urn:Friends> a sh:NodeShape ; sh:targetClass lore:Character ;
    sh:property [ sh:path lore:ally_of ; sh:minCount 1 ; sh:maxCount 1 ] .
"""
PEOPLE = ["Aldren", "Isolde", "Mira", "Morvane", "Tam", "Wren"]
OBJECTS = {
    "born_in": ["850", "1000", "1010"],
    "died_in": ["990", "1020"],
    "has_father": [*PEOPLE, "~mira", "~tam"],
    "parent_of": PEOPLE,
    "married_to": PEOPLE,
    "ally_of": PEOPLE,
    "enemy_of": PEOPLE,
    "outranks": [*PEOPLE, "~wren"],
    "wields": ["Wisp", "~wisp"],
    "rides": ["Ember"],
    "owns": ["Vale", "Thornwick"],
}
LINES = [
    *("Tam has_mother Isolde", "Wren has_mother Isolde", "Tam married_to Wren"),
    *("Wren rides Ember", "Wren owns Vale", "Wren owns Thornwick"),
    *("Ravenmoor located_in Thornwick", "Thornwick located_in Ravenmoor"),
    *("Mira outranks Aldren", "Aldren outranks ~mira", "Tam ally_of Mira", "Tam ally_of Wren"),
    *(f"{person} wields Wisp" for person in [*PEOPLE, "Lirael", "Soot"]),
]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))]
)
def test_batches_find_what_one_reading_does(library, stage, monkeypatch, seed):
    world, rng = stage.world, random.Random(seed)
    predicates = rng.choices(list(OBJECTS), k=10 * (seed % 4 + 1))
    lines = [*LINES, *(f"{rng.choice(PEOPLE)} {p} {rng.choice(OBJECTS[p])}" for p in predicates)]
    stage.declare(DECLARED)
    library.update_world(world.id, WorldPatch(disabled_rules=get_args(RuleName)))
    world.claims.add_all([stage.draft(line) for line in lines])
    library.update_world(world.id, WorldPatch(disabled_rules=()), on_conflict="stage")
    world.shapes.replace(SHAPES, on_conflict="stage")

    whole = world.audit()
    rules = {found.rule for found in whole.violations + whole.warnings}
    assert rules >= {"cycle", "single_value", "unlinked_loop", "shape:Friends"}
    monkeypatch.setattr(audit, "_CLAIMS_PER_BATCH", 20 if seed % 2 else 1)
    assert world.audit() == whole
