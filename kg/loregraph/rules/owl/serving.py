"""The file that an author opens in Protégé."""

from collections.abc import Iterable, Mapping

from loregraph.errors import Invalid
from loregraph.rules.owl.declarations import annotation_declarations, declaration, lore_iri
from loregraph.rules.owl.graph import (
    BASE,
    CLASS,
    DATA_PROPERTY,
    DEFINITION,
    IN_USE,
    OBJECT_PROPERTY,
)
from loregraph.rules.owl.rdfxml import expand
from loregraph.rules.owl.reader import read_ontology
from loregraph.rules.owl.turtle import TurtleFile, rewritten
from loregraph.store.syntax import Statement, Syntax, parse


def write(
    turtle: str,
    syntax: Syntax = "turtle",
    undeclared_predicates: Mapping[str, bool] | None = None,
    undeclared_classes: Iterable[str] = (),
) -> bytes:
    """A stored ontology as a file, listing also the terms that are in use but undeclared.

    `undeclared_predicates` says of each whether its objects are entities. A listed term stays
    undeclared in meaning until its author changes something about it.
    """
    terms = _undeclared(turtle, undeclared_predicates or {}, undeclared_classes)
    if terms:
        turtle = _listing(turtle, terms)
    if syntax == "turtle":
        return turtle.encode()
    xml = rewritten(*parse(turtle, "turtle", BASE), "rdfxml")
    try:
        expand(xml)
    except Invalid:
        raise Invalid(
            "This ontology has a character or a property name that XML cannot carry. "
            "Ask for Turtle instead."
        ) from None
    return xml.encode()


def _undeclared(
    turtle: str, predicates: Mapping[str, bool], classes: Iterable[str]
) -> dict[str, str]:
    """The kind of declaration that each undeclared name needs."""
    ontology = read_ontology(turtle)
    names = {ontology.class_name(written) for written in classes}
    terms = dict.fromkeys(sorted(names - ontology.classes.keys()), CLASS)
    for written, takes_entities in sorted(predicates.items()):
        if (name := ontology.predicate(written).name) not in ontology.predicates:
            terms[name] = OBJECT_PROPERTY if takes_entities else DATA_PROPERTY
    return terms


def _listing(turtle: str, terms: Mapping[str, str]) -> str:
    file = TurtleFile(turtle)
    taken = {node for statement in file.graph.statements for node in statement}
    added: list[Statement] = []
    for name, kind in terms.items():
        if name and lore_iri(name) not in taken:
            added += [*declaration(name, kind), (lore_iri(name), DEFINITION, IN_USE)]
    added += annotation_declarations(file.graph, added)
    return file.stating(file.graph.statements + added)
