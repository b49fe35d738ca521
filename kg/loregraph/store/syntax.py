"""RDF files as plain values and back, with no store behind them."""

from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import pyoxigraph as ox

from loregraph.errors import Invalid
from loregraph.store.terms import PREFIXES

Syntax = Literal["turtle", "rdfxml"]

_FORMATS = {"turtle": ox.RdfFormat.TURTLE, "rdfxml": ox.RdfFormat.RDF_XML}
# Oxigraph copies and frees a quoted triple by recursion, so a deep one would end the process.
_MOST_QUOTED_TRIPLES = 200
_QUOTED = "it quotes triples with << >>, which OWL has no place for. Use annotations instead."


class Text(NamedTuple):
    """A literal. A string with a language has no datatype."""

    value: str
    datatype: str = PREFIXES["xsd"] + "string"
    language: str = ""


Node = str | Text
"""An IRI, a blank node as `_:label`, or a literal."""
Statement = tuple[str, str, Node]


def is_blank(node: Node) -> bool:
    return isinstance(node, str) and node.startswith("_:")


def parse_turtle(turtle: str, base: str) -> tuple[list[Statement], dict[str, str]]:
    """The statements of a Turtle file, and its prefixes."""
    if turtle.count("<<") > _MOST_QUOTED_TRIPLES:
        raise Invalid(f"The file cannot be read: {_QUOTED}")
    try:
        parser = ox.parse(turtle, ox.RdfFormat.TURTLE, base_iri=base)
        statements = [(_name(q.subject), q.predicate.value, _node(q.object)) for q in parser]
    except SyntaxError as error:
        cause = error.msg.partition(": ")[2] or error.msg
        place = f"line {error.lineno}, column {error.offset}"
        raise Invalid(f"The file is not valid Turtle at {place}: {cause}.") from None
    except (MemoryError, ValueError) as error:
        raise Invalid(f"The file is not valid Turtle: {error}.") from None
    return statements, parser.prefixes


def serialise(statements: Iterable[Statement], syntax: Syntax, prefixes: Mapping[str, str]) -> str:
    """Statements as a file, in the order given."""
    triples = [ox.Triple(_resource(s), _iri(p), _term(o)) for s, p, o in statements]
    try:
        written = ox.serialize(triples, format=_FORMATS[syntax], prefixes=dict(prefixes))
    except (OSError, ValueError) as error:
        raise Invalid(f"The statements cannot be written as {syntax}: {error}.") from None
    return (written or b"").decode()


def _name(term: object) -> str:
    if isinstance(term, ox.NamedNode):
        return term.value
    if isinstance(term, ox.BlankNode):
        return "_:" + term.value
    raise Invalid(f"The file cannot be read: {_QUOTED}")


def _node(term: object) -> Node:
    if not isinstance(term, ox.Literal):
        return _name(term)
    if term.language:
        return Text(term.value, "", term.language)
    return Text(term.value, term.datatype.value)


def _iri(iri: str) -> ox.NamedNode:
    try:
        return ox.NamedNode(iri)
    except ValueError as error:
        raise Invalid(f"<{iri}> is not a valid IRI: {error}. Rename that term.") from None


def _resource(node: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(node[2:]) if is_blank(node) else _iri(node)


def _term(node: Node) -> ox.NamedNode | ox.BlankNode | ox.Literal:
    if isinstance(node, str):
        return _resource(node)
    if not node.language:
        return ox.Literal(node.value, datatype=_iri(node.datatype))
    try:
        return ox.Literal(node.value, language=node.language)
    except ValueError:
        raise Invalid(f'"{node.language}" is not a language tag. Use one such as en.') from None
