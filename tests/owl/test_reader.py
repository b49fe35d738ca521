import re
from dataclasses import fields

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rdflib import Graph

from loregraph.errors import Invalid
from loregraph.lore.ontology import (
    ChainStep,
    Class,
    Condition,
    Definition,
    Ontology,
    Predicate,
    QualifiedLimit,
)
from loregraph.rules.owl import differences, load, read_ontology, starter


def restriction(subject, predicate, rest):
    return (
        f"{subject} rdfs:subClassOf [ a owl:Restriction ; owl:onProperty {predicate} ; {rest} ] ."
    )


SAME_MEANING = [
    ("lore:owns owl:propertyDisjointWith lore:worships .",
     "lore:worships owl:propertyDisjointWith lore:owns .",
     "[] a owl:AllDisjointProperties ; owl:members (lore:worships lore:owns) ."),
    ("lore:Concept owl:disjointWith lore:Item, lore:Place .",
     "lore:Concept owl:disjointWith [ owl:unionOf (lore:Place lore:Item) ] ."),
    ("lore:owns a owl:FunctionalProperty .",
     restriction("owl:Thing", "lore:owns", "owl:maxCardinality 1"),
     restriction("owl:Thing", "lore:owns", "owl:maxQualifiedCardinality 1 ; owl:onClass owl:Thing"),
     "lore:owns a owl:FunctionalProperty ."
     + restriction("lore:Item", "lore:owns", "owl:maxCardinality 2")),
    ("lore:owns rdfs:domain lore:Deity, lore:Character .",
     "lore:owns rdfs:domain [ owl:intersectionOf (lore:Character lore:Deity) ] ."),
    ("lore:worships a owl:SymmetricProperty .", "lore:worships owl:inverseOf lore:worships ."),
    ("lore:destroyed_in lg:ends lore:ruled_by .", 'lore:destroyed_in lg:ends "Ruler" .'),
    ("lore:owns lg:timeless true .", 'lore:owns lg:timeless "Yes"@en .'),
    ('lore:has_trait lg:opposites "hot | cold" .', 'lore:has_trait lg:opposites "Cold|HOT" .'),
    ('lore:shoe_size a owl:DatatypeProperty ; rdfs:label "shoe size" .',
     'lore:shoeSize a owl:DatatypeProperty ; rdfs:subPropertyOf owl:topDataProperty .',
     'lore:LORE_0000012 a owl:DatatypeProperty ; rdfs:label "shoe size"@en .',
     'lore:R7pQx2LmN8vKd3Zs9WbT4 a owl:DatatypeProperty ; rdfs:label "shoe size" .',
     '<http://example.org/mine#p> a owl:DatatypeProperty ; rdfs:label "shoe size" .'),
]  # fmt: skip

CONTRADICTIONS = [
    ("lore:ally_of a owl:AsymmetricProperty .", "ally_of .*symmetric.*asymmetric"),
    ("lore:located_in a owl:SymmetricProperty .", "located_in .*acyclic"),
    ("lore:contains a owl:SymmetricProperty .", "contains .*located_in.*acyclic"),
    (
        "lore:has_father owl:propertyDisjointWith lore:has_parent .",
        "both has_father and has_parent",
    ),
    ("lore:is_alive lg:incompatibleWith lore:is_alive .", "is_alive .*incompatible"),
    ("lore:Realm owl:disjointWith lore:Place .", "class Realm"),
    ("lore:Ghost rdfs:subClassOf lore:Character, lore:Realm .", "Ghost.*Character and Place"),
    ("lore:married_to rdfs:domain lore:Place .", 'married_to .*"Character or Place"'),
    ("lore:owns a owl:DatatypeProperty .", "owns is both an object property and a data"),
    ("lore:owns rdfs:subPropertyOf lore:date .", "owns is a date, but an object property"),
    ("lore:born_in rdfs:range xsd:boolean .", "born_in has the yes/no range"),
    ('lore:owns skos:altLabel "Father" .', '"father" is a name, label or alias of two'),
    ('<urn:x:1> a owl:Class ; rdfs:label "place" .', '"Place" is a name, label or alias of two'),
    ("lore:died_in lg:before lore:born_in .", "born_in comes before itself"),
    ("lore:has_title lg:ends lore:owns .", "has_title .*needs a date"),
    ("lore:born_in lg:before lore:owns .", "owns, which is not date-valued"),
    ("lore:born_in lg:endsLife true .", "born_in both starts and ends"),
    ("lore:has_title lg:acyclic true .", "has_title .*needs an entity"),
    ("lore:died_in lg:ends lore:is_alvie .", "died_in .*is_alvie, which is not a predicate"),
    ('lore:owns lg:timeless "perhaps" .', "owns .*true or false"),
    ("lore:born_in lg:timeless false .", "born_in has timeless both true and false"),
    ('lore:has_trait lg:opposites "hot, cold" .', '"hot, cold" of has_trait'),
    (restriction("lore:Item", "lore:owns", 'owl:maxCardinality "²"'), "cardinality of owns"),
    ("lore:owns rdfs:domain [ owl:unionOf lore:Item ] .", "list .* is broken"),
]

NOT_ENFORCED = [
    ("lore:owns a owl:ReflexiveProperty .", "owns is reflexive."),
    ("lore:has_title rdfs:range xsd:anyURI .", "has title has the range anyURI."),
    ("lore:born_in rdfs:range xsd:integer .", "born in has the range integer."),
    ("lore:owns owl:propertyChainAxiom (lore:contains) .", "follows from the chain (contains)."),
    ("lore:Aldren a lore:Character .", "Aldren is of the type Character."),
    ("lore:Aldren lore:died_in 1032 .", "died_in> set to"),
    ("lore:owns lg:timless true .", "#timless> set to"),
    ("lore:owns lore:timeless true .", "lore#timeless> set to"),
    ("lore:Item lg:timeless true .", "Item has"),
    ("<> owl:imports <urn:example:other> .", "urn:example:other is not fetched"),
    ("[] a <http://www.w3.org/2003/11/swrl#Imp> .", "SWRL rule"),
    ("lore:Item owl:disjointWith [ owl:complementOf lore:Concept ] .", "with (not Concept)."),
    (restriction("lore:Realm", "lore:ruled_by", "owl:minCardinality 1"),
     "Realm is a subclass of (ruled by min 1)."),
    (restriction("lore:Item", "lore:owns", "owl:someValuesFrom lore:Item"), "(owns some Item)"),
]  # fmt: skip


@pytest.mark.parametrize("spellings", SAME_MEANING)
def test_files_that_mean_the_same_give_equal_values(extended, spellings):
    first, *others = map(extended, spellings)
    assert first.ontology != read_ontology(starter())
    for other in others:
        assert (other.ontology, other.not_enforced) == (first.ontology, ())


@settings(derandomize=True, max_examples=10, deadline=None)
@given(st.randoms(use_true_random=True))
def test_the_order_of_triples_means_nothing(random):
    lines = sorted(
        Graph().parse(data=starter(), format="turtle").serialize(format="nt").split("\n")
    )
    random.shuffle(lines)
    assert load("\n".join(lines).encode()).ontology == read_ontology(starter())


@pytest.mark.parametrize(("axioms", "message"), CONTRADICTIONS)
def test_a_contradiction_is_refused_with_its_terms(extended, axioms, message):
    with pytest.raises(Invalid, match=message):
        extended(axioms)


@pytest.mark.parametrize(("axiom", "words"), NOT_ENFORCED)
def test_an_axiom_with_no_effect_is_kept_and_named(extended, axiom, words):
    loaded = extended(axiom)
    [sentence] = loaded.not_enforced
    assert words in sentence and not re.search("[0-9a-f]{16}", sentence)
    assert axiom in loaded.turtle
    assert loaded.ontology == read_ontology(starter())


def test_a_new_label_keeps_the_name_and_becomes_an_alias():
    relabelled = starter().replace('rdfs:label "works at"', 'rdfs:label "toils at"')
    assert read_ontology(relabelled).predicate("Toils At").name == "works_at"


def test_an_exact_cardinality_is_enforced_as_a_maximum(extended):
    rest = "owl:qualifiedCardinality 1 ; owl:onClass lore:Character"
    loaded = extended(restriction("lore:Character", "lore:married_to", rest))
    assert loaded.ontology.predicate("married_to").limits == {("Character", 1)}
    assert loaded.not_enforced == (
        "Character is a subclass of (married to exactly 1 Character): "
        "more values are refused, but fewer are not.",
    )


def test_a_maximum_on_some_values_never_limits_the_others(extended):
    rest = "owl:maxQualifiedCardinality 1 ; owl:onClass lore:Deity"
    loaded = extended(restriction("lore:Character", "lore:has_parent", rest))
    assert not loaded.ontology.predicate("has_parent").limits
    assert loaded.ontology.predicate("has_parent").qualified_limits == {("Character", 1, "Deity")}


def test_a_union_excludes_only_what_can_be_none_of_its_members(extended):
    ontology = extended("lore:owns rdfs:domain [ owl:unionOf (lore:Item lore:Faction) ] .").ontology
    [union] = ontology.predicate("owns").domain
    assert ontology.classes[union].label == "Faction or Item"
    assert ontology.classes[union].disjoint_with == {"Event"}
    assert union in ontology.classes["Event"].disjoint_with


def test_differences_are_in_words(extended):
    old = read_ontology(starter())
    new = extended(
        'lore:has_title a owl:FunctionalProperty . lore:has_trait lg:opposites "hot | cold" .'
        "lore:Dragon rdfs:subClassOf lore:Creature ."
    ).ontology
    assert differences(old, new) == [
        "The class Dragon is new.",
        "Dragon is now a kind of Creature.",
        "has_title is now single-valued.",
        'has_trait is now refused for "cold" together with "hot".',
    ]
    assert differences(new, old)[:2] == [
        "The class Dragon is no longer declared, and its rules are gone.",
        "has_title is no longer single-valued.",
    ]


@pytest.mark.parametrize(("part", "kind"), [("predicates", Predicate), ("classes", Class)])
def test_every_field_has_words_for_its_change(part, kind):
    special = {"opposites": {("a", "b")}, "limits": {(None, 2)}, "takes": "date"}
    special |= {
        "qualified_limits": {QualifiedLimit(None, 0, "A")},
        "chains": {(ChainStep("a"), ChainStep("b", inverse=True))},
        "definitions": {Definition(frozenset(), frozenset([Condition("a")]))},
        "usual_limits": {("a", 1)},
    }
    usual = {bool: True, str: "x", frozenset: {"x"}, type(None): 1}
    for field in fields(kind)[1:]:
        changed = kind("t", **{field.name: special.get(field.name, usual[type(field.default)])})
        old, new = (Ontology(**{part: {"t": term}}) for term in (kind("t"), changed))
        assert len(differences(old, new)) == 1
