"""The manual keeps up with the ontology."""

import runpy
from pathlib import Path

import pytest
from rdflib import RDFS, Graph

from loregraph.lore.predicate import PredicateRules
from loregraph.rules.owl.graph import LG, LINKS, SWITCHES

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_vocabulary_page_is_up_to_date():
    generated = runpy.run_path(str(ROOT / "docs" / "generate_vocabulary.py"))["page"]()
    assert page("reference/vocabulary.md") == generated, "run: python docs/generate_vocabulary.py"


@pytest.mark.parametrize("file", sorted((ROOT / "ontology").glob("*.ttl")), ids=lambda f: f.name)
def test_the_vocabulary_page_has_every_term(file):
    graph, text = Graph().parse(file), page("reference/vocabulary.md")
    terms = [graph.qname(term) for term in graph.subjects(RDFS.label) if "#" in term]
    assert terms and [term for term in terms if f"\n| `{term}` |" not in text] == []


def test_the_ontology_page_names_every_annotation_and_field():
    annotations = [rule.replace(LG, "lg:") for rule in (*SWITCHES, *LINKS) if rule.startswith(LG)]
    text = page("reference/ontology.md")
    assert [n for n in (*annotations, *PredicateRules.model_fields) if f"`{n}`" not in text] == []
