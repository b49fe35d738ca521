"""RDF files as plain values and back, with no store behind them."""

import io
import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

import pyoxigraph as ox

from loregraph.errors import Invalid
from loregraph.store.terms import PREFIXES

Syntax = Literal["turtle", "rdfxml"]

_FORMATS = {"turtle": ox.RdfFormat.TURTLE, "rdfxml": ox.RdfFormat.RDF_XML}
_PLACE = re.compile(r"^Parser error (at|between) [^:]*: ")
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


class _Lines(io.BytesIO):
    """Feeds a parser one line at a time, since Oxigraph's errors in RDF/XML have no place."""

    def read(self, size: int | None = -1, /) -> bytes:
        return self.readline(size)

    def last_read(self) -> int:
        return self.getvalue().count(b"\n", 0, max(0, self.tell() - 1)) + 1


def is_blank(node: Node) -> bool:
    return isinstance(node, str) and node.startswith("_:")


def parse(text: str, syntax: Syntax, base: str) -> tuple[list[Statement], dict[str, str]]:
    """The statements of a file, and its prefixes. XML must have its entities expanded."""
    if syntax == "turtle" and text.count("<<") > _MOST_QUOTED_TRIPLES:
        raise Invalid(f"The file cannot be read: {_QUOTED}")
    lines = _Lines(text.encode())
    try:
        parser = ox.parse(text if syntax == "turtle" else lines, _FORMATS[syntax], base_iri=base)
        statements = [(_name(q.subject), q.predicate.value, _node(q.object)) for q in parser]
    except SyntaxError as error:
        place = f"{error.lineno}, column {error.offset}" if error.lineno else lines.last_read()
        cause = " ".join(_PLACE.sub("", error.msg).split())
        name = _FORMATS[syntax].name
        raise Invalid(f"The file is not valid {name} at line {place}: {cause}.") from None
    except (MemoryError, ValueError) as error:
        raise Invalid(f"The file is not valid {_FORMATS[syntax].name}: {error}.") from None
    return statements, parser.prefixes


def serialise(statements: Iterable[Statement], syntax: Syntax, prefixes: Mapping[str, str]) -> str:
    """Statements as a file, in the order given."""
    try:
        triples = [ox.Triple(_resource(s), ox.NamedNode(p), _term(o)) for s, p, o in statements]
        written = ox.serialize(triples, format=_FORMATS[syntax], prefixes=dict(prefixes))
    except (OSError, ValueError) as error:
        raise Invalid(f"This cannot be written as {_FORMATS[syntax].name}: {error}.") from None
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


def _resource(node: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(node[2:]) if is_blank(node) else ox.NamedNode(node)


def _term(node: Node) -> ox.NamedNode | ox.BlankNode | ox.Literal:
    if isinstance(node, str):
        return _resource(node)
    if node.language:
        return ox.Literal(node.value, language=node.language)
    return ox.Literal(node.value, datatype=ox.NamedNode(node.datatype))
