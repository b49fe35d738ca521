"""Writes reference/vocabulary.md from the files in ontology/. Run it after changing either."""

import re
from collections.abc import Iterator
from pathlib import Path

from rdflib import OWL, RDF, SKOS, Graph, Node, URIRef

from loregraph.lore.ontology import Class, Ontology, Predicate
from loregraph.rules.owl import read_ontology

PAGE = Path(__file__).parent / "reference" / "vocabulary.md"
ONTOLOGY = PAGE.parents[2] / "ontology"

INTRODUCTION = """# Vocabulary

The terms that a new world starts with, then the terms of the data model. To change a world's own,
see [Editing rules](../guides/protege.md). `python docs/generate_vocabulary.py` writes
this page from `ontology/`.

| prefix | namespace | holds |
| --- | --- | --- |
| `lore:` | `https://w3id.org/loregraph/lore#` | a world's types and predicates |
| `ever:` | `https://w3id.org/loregraph/ever#` | the same predicates, with claims that have ended |
| `lg:` | `https://w3id.org/loregraph/core#` | the data model, and the annotations that make rules |

These are identifiers, and are never fetched."""
FILES = {"lore.ttl": "The starter ontology", "core.ttl": "The data model"}
KINDS: dict[Node, str] = {
    OWL.Class: "class",
    OWL.ObjectProperty: "link",
    OWL.DatatypeProperty: "literal",
    OWL.AnnotationProperty: "annotation",
}
OBJECTS = {"entity": "entity", "text": "text", "date": "date", "nothing": "none", "anything": "any"}
RULES = {
    "parents": "a kind of",
    "inverses": "inverse of",
    "domain": "subject:",
    "range": "object:",
    "disjoint_with": "disjoint with",
    "incompatible_with": "incompatible with",
    "ends": "ends",
    "before": "before",
}


def page() -> str:
    blocks = [INTRODUCTION]
    for name, title in FILES.items():
        turtle = (ONTOLOGY / name).read_text(encoding="utf-8")
        graph = Graph().parse(data=turtle, format="turtle")
        ontology = read_ontology(turtle) if name == "lore.ttl" else Ontology()
        blocks.append(f"## {title}")
        for heading, terms in sections(turtle):
            blocks += [f"### {heading}", table([row(graph, ontology, term) for term in terms])]
        blocks += opposites(ontology)
    return "\n\n".join(blocks) + "\n"


def sections(turtle: str) -> Iterator[tuple[str, list[str]]]:
    """The terms under each comment that has two blank lines above it."""
    for section in turtle.split("\n\n\n# ")[1:]:
        heading = section.splitlines()[0].split(". ")[0]
        yield heading, re.findall(r"^(\w+:\w+) a ", section, re.MULTILINE)


def row(graph: Graph, ontology: Ontology, term: str) -> dict[str, str]:
    node, (prefix, name) = graph.namespace_manager.expand_curie(term), term.split(":")
    notes = [*graph.objects(node, SKOS.definition), *graph.objects(node, SKOS.scopeNote)]
    first, meaning = {"term": f"`{term}`"}, {"meaning": " ".join(map(str, notes))}
    if prefix != "lore":
        return first | {"kind": kind(graph, node)} | meaning
    declared = ontology.classes.get(name) or ontology.predicates[name]
    if isinstance(declared, Predicate):
        first["object"] = OBJECTS[declared.takes]
    aliases = ", ".join(sorted(map(str, graph.objects(node, SKOS.altLabel | SKOS.hiddenLabel))))
    return first | meaning | {"rules": "; ".join(rules(declared)), "aliases": aliases}


def kind(graph: Graph, node: URIRef) -> str:
    kinds = set(graph.objects(node, RDF.type)) - {OWL.NamedIndividual}
    return ", ".join(sorted(KINDS.get(k) or f"a `{graph.qname(str(k))}`" for k in kinds))


def rules(declared: Predicate | Class) -> Iterator[str]:
    for field, value in vars(declared).items():
        if value is True:
            yield field.replace("_", " ")
        elif value and field in RULES:
            yield f"{RULES[field]} {', '.join(f'`{name}`' for name in sorted(value))}"
        elif value and field == "opposites":
            yield "has [opposite values](#opposite-values)"


def opposites(ontology: Ontology) -> list[str]:
    rows = [
        {"predicate": f"`lore:{p.name}`", "value": one, "its opposite": other}
        for p in ontology.predicates.values()
        for one, other in sorted(p.opposites)
    ]
    return ["### Opposite values", table(rows)] if rows else []


def table(rows: list[dict[str, str]]) -> str:
    columns = list(dict.fromkeys(column for cells in rows for column in cells))
    body = [[cells.get(column, "").replace("|", r"\|") for column in columns] for cells in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in [columns, ["---"] * len(columns), *body])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
