"""The statements that introduce a term, and keep a file OWL 2 DL."""

from collections.abc import Iterable

from loregraph.rules.owl.graph import ANNOTATION_PROPERTY, BASE, LABEL, TYPE, Graph
from loregraph.rules.owl.reader import starter
from loregraph.store.syntax import Statement, Text, parse
from loregraph.store.terms import LORE


def lore_iri(name: str) -> str:
    return LORE[name][1:-1]


def declaration(name: str, kind: str) -> list[Statement]:
    iri = lore_iri(name)
    return [(iri, TYPE, kind), (iri, LABEL, Text(name.replace("_", " ")))]


def annotation_declarations(graph: Graph, added: Iterable[Statement]) -> list[Statement]:
    """The starter's declarations of the annotations that new statements use and a file lacks."""
    known = Graph(parse(starter(), "turtle", BASE)[0])
    missing = set(known.instances(ANNOTATION_PROPERTY)) - set(graph.instances(ANNOTATION_PROPERTY))
    needed: list[Statement] = []
    pending = list(added)
    while used := missing & {rule for _, rule, _ in pending}:
        missing -= used
        pending = [statement for statement in known.statements if statement[0] in used]
        needed += pending
    return needed
