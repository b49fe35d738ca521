"""A change of rules does what deriving and auditing the whole world would, at less cost."""

import random
from collections import Counter
from dataclasses import replace

import pytest

import loregraph
from loregraph import ClaimDraft, Contradiction, EntityDraft, Invalid
from loregraph.canon.rule_changes import adopt_ontology
from loregraph.canon.writing import guard, writing
from loregraph.ledger.encoding import decode, project
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.predicate import PredicatePatch
from loregraph.rules import gate
from loregraph.rules.audit import audit_in_memory
from loregraph.rules.owl import load, starter
from loregraph.store.interface import Edit
from loregraph.store.terms import Term

PRELUDE = "".join(line for line in starter().splitlines(True) if line.startswith("@prefix")) + (
    "@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .\n"
    "lore:date a owl:DatatypeProperty .\n"
)
LINKS, DATES, TEXTS = ("p", "q", "r"), ("d", "e"), ("t", "u")
TYPES = ("A", "B", "C", "Big Ship", "bigship", "Kin")
SEEDS, STEPS = 12, 10


def axiom(rng):
    (p, q), (d, e), (t, u) = (rng.sample(names, 2) for names in (LINKS, DATES, TEXTS))
    a, b = rng.sample(("A", "B", "C", "BigShip"), 2)
    any_, other = rng.sample(LINKS + DATES + TEXTS, 2)
    dated = f"lore:{d} rdfs:subPropertyOf lore:date"
    both_dated = f"lore:{e} rdfs:subPropertyOf lore:date . {dated}"
    kind = rng.choice(("InverseFunctional", "Symmetric", "Asymmetric", "Irreflexive"))
    mark = rng.choice(("acyclic", "objectIsOlder", "objectIsParent", "withinLifespan", "timeless"))
    choices = [
        f"lore:{any_} a owl:FunctionalProperty",
        f"lore:{p} a owl:{kind}Property",
        f"lore:{p} a owl:ObjectProperty ; lg:{mark} true",
        f"lore:{p} rdfs:subPropertyOf lore:{q}",
        f"lore:{p} owl:inverseOf lore:{q}",
        f"lore:{p} owl:propertyDisjointWith lore:{q}",
        f"lore:{other} a rdf:Property . "
        f"lore:{any_} a rdf:Property ; lg:incompatibleWith lore:{other}",
        f'lore:{any_} a rdf:Property ; skos:altLabel "{rng.choice(("spare", other))}"',
        f'lore:{t} lg:opposites "red | blue"',
        f"lore:{t} rdfs:subPropertyOf lore:{u}",
        f"lore:{t} rdfs:range xsd:boolean",
        dated,
        f"{dated} ; lg:{rng.choice(('startsLife', 'endsLife'))} true",
        f"{both_dated} ; lg:before lore:{e}",
        f"lore:{t} a rdf:Property . {dated} ; lg:ends lore:{t}",
        f"lore:{any_} rdfs:domain lore:{a}",
        f"lore:{p} rdfs:range lore:{a}",
        f"lore:{p} rdfs:range [ owl:unionOf ( lore:{a} lore:{b} ) ]",
        f"lore:{a} owl:disjointWith lore:{b}",
        f"lore:{a} owl:disjointWith lore:{b}",
        f"lore:{a} rdfs:subClassOf lore:{b}",
        f'lore:{a} a owl:Class ; skos:altLabel "Kin"',
        f"lore:{a} rdfs:subClassOf "
        f"[ owl:onProperty lore:{any_} ; owl:maxCardinality {rng.choice((1, 2))} ]",
    ]
    return rng.choice(choices)


def populate(world, rng):
    entities = [
        world.entities.add(EntityDraft(type=kind, canonical_name=f"N{number}")).id
        for number, kind in enumerate((*TYPES, "Kin"))
    ]
    drafts = []
    for _ in range(45):
        predicate = rng.choice((*LINKS, *DATES, *TEXTS, "Spare"))
        if predicate in LINKS:
            fields = {"object_entity_id": rng.choice(entities)}
        elif predicate in DATES:
            fields = {"object_text": rng.choice(("1000", "March 1000", "1020", "1050", "long ago"))}
        else:
            fields = {"object_text": rng.choice(("red", "Red", "blue", "N1"))}
        if rng.random() < 0.2:
            fields[rng.choice(("valid_from", "valid_until"))] = rng.choice(("990", "1030", "1060"))
        truth = rng.choice(["CANON_TRUE"] * 7 + ["CANON_FALSE", "IN_WORLD_TRUE", "DISPUTED"])
        subject = rng.choice(entities)
        drafts.append(
            ClaimDraft(subject_entity_id=subject, predicate=predicate, truth_status=truth, **fields)
        )
    for claim in rng.sample(world.claims.add_all(drafts, on_conflict="stage"), 5):
        world.claims.delete(claim.id)
    world.entities.delete(entities[-1])


def assert_stored_is_derived(ledger):
    store, (world, history) = ledger.store, ledger.graphs
    derived = {world: [], history: []}
    for (text,) in store.select(f"SELECT ?j {{ GRAPH {history} {{ ?r lg:record ?j }} }}"):
        record = decode(text)
        own, plain, _ = project(record, ledger.rulebook)
        derived[history if record.gone else world] += own + plain

    def triples(graph):
        revisions = "lg:record, lg:earlierRecord, prov:specializationOf"
        return set(
            store.select(
                f"SELECT * {{ GRAPH {graph} {{ ?s ?p ?o FILTER (?p NOT IN ({revisions})) }} }}"
            )
        )

    scratch = Term("<urn:example:derived>")
    for graph, fresh in derived.items():
        store.hold(scratch)
        store.write(scratch, [Edit(scratch, add=fresh)])
        expected = triples(scratch)
        store.write(scratch, [Edit(scratch, drop=True)])
        assert triples(graph) == expected


def new_in_a_full_audit(ledger, ontology):
    with ledger.changing() as trial:
        trial.adopt(replace(ledger.rulebook, ontology=ontology))
        found = audit_in_memory(trial).violations
    return clashes(v for v in found if not gate.standing(ledger, v))


def clashes(violations):
    # An audit shows one loop of many, so only that there is one can be compared.
    return {(v.rule, None if v.rule == "cycle" else v.claim_ids) for v in violations}


def dated_yet_timeless(ledger, ontology):
    rulebook = replace(ledger.rulebook, ontology=ontology)
    dated = [c for c in ledger.every(ClaimRecord) if c.valid_from or c.valid_until]
    return any(rulebook.is_timeless(claim.predicate) for claim in dated)


def change_at_random(world, rng):
    """Yields each rule that a change was refused for, and "admitted" for each that was not."""
    ledger, axioms = world._ledger, []
    for _ in range(STEPS):
        proposed = [a for a in axioms if rng.random() < 0.9]
        proposed += [axiom(rng) for _ in range(rng.choice((1, 1, 3)))]
        file = PRELUDE + "".join(f"{a} .\n" for a in proposed)
        try:
            ontology = load(file.encode()).ontology
        except Invalid:
            continue
        if dated_yet_timeless(ledger, ontology):
            with pytest.raises(Contradiction, match="timeless"):
                world.ontology.replace(file, on_conflict="stage")
            yield "timeless"
            continue
        expected, refused = new_in_a_full_audit(ledger, ontology), set()
        try:
            world.ontology.replace(file)
        except Contradiction as error:
            refused = clashes(error.violations)
            world.ontology.replace(file, on_conflict="stage")
        assert refused == expected, file
        assert ledger.rulebook.ontology == ontology
        assert_stored_is_derived(ledger)
        axioms = proposed
        yield from {rule for rule, _ in refused} or ["admitted"]


@pytest.mark.slow
@pytest.mark.long
def test_random_changes_agree_with_deriving_and_auditing_everything(library):
    outcomes = Counter()
    for seed in range(SEEDS):
        rng, world = random.Random(seed), library.create_world(f"Random rules {seed}")
        world.ontology.replace(PRELUDE)
        populate(world, rng)
        outcomes.update(change_at_random(world, rng))
    assert outcomes.keys() >= {"admitted", "single_value", "incompatible", "type", "cycle", "order"}


@pytest.fixture
def cast(world):
    """Aldren and Isolde, with one claim on each of several predicates."""
    aldren, isolde = (
        world.entities.add(EntityDraft(type=kind, canonical_name=name)).id
        for name, kind in (("Aldren", "Wizard"), ("Isolde", "Character"))
    )
    for predicate in ("owns", "owned_by", "has_father", "mentor", "Tutor"):
        draft = ClaimDraft(subject_entity_id=aldren, predicate=predicate, object_entity_id=isolde)
        world.claims.add(draft)


@pytest.mark.parametrize(
    ("axioms", "touched", "judged"),
    [
        ('lore:owns lg:phrase "keeps" ; lg:reads "keeps"', set(), set()),
        ("lore:Dragon owl:disjointWith lore:Place", set(), set()),
        ("lore:mentor a owl:ObjectProperty", set(), {"mentor"}),
        ("lore:owns a owl:FunctionalProperty", {"owns", "owned_by"}, {"owns", "owned_by"}),
        ("lore:has_parent rdfs:subPropertyOf lore:kin_of", {"has_father"}, {"has_father"}),
        ("lore:has_parent rdfs:range lore:Character", set(), {"has_father"}),
        ('lore:raised_by skos:altLabel "tutor"', {"Tutor"}, {"Tutor"}),
        ('lore:Character skos:altLabel "Wizard"', {"Aldren"}, set()),
    ],
)
def test_only_what_reads_differently_is_touched(world, cast, axioms, touched, judged):
    with writing(world._ledger) as change:
        adoption = adopt_ontology(change, f"{starter()} {axioms} .".encode())
        guard(change, "reject", "", also=adoption.suspects)
    claims, entities = change.written(ClaimRecord), change.written(Entity)
    assert {c.predicate for c in claims} | {e.canonical_name for e in entities} == touched
    assert {claim.predicate for claim in adoption.suspects} == judged
    assert all(record.updated_at == record.created_at for record in claims + entities)
    assert_stored_is_derived(world._ledger)


def test_rules_survive_a_reopen(tmp_path):
    def colour(world, text):
        draft = ClaimDraft(subject_entity_id=aldren, predicate="eye_colour", object_text=text)
        return world.claims.add(draft)

    with loregraph.open(tmp_path) as library:
        world = library.create_world("Lakelands")
        aldren = world.entities.add(EntityDraft(type="Character", canonical_name="Aldren")).id
        colour(world, "grey")
        world.ontology.update_predicate("eye colour", PredicatePatch(single_valued=True))
    with loregraph.open(tmp_path) as library:
        world = library.world("Lakelands")
        assert world.ontology.version == 2
        with pytest.raises(Contradiction, match="grey"):
            colour(world, "green")
