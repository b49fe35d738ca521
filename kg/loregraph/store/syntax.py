"""Parsing and writing RDF files, as plain values. Nothing that a file names is fetched."""

import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

import pyoxigraph as ox

from loregraph.errors import Invalid
from loregraph.store.terms import PREFIXES, Term, Triple, literal

Syntax = Literal["turtle", "rdfxml"]
"""The syntaxes of an ontology or of shapes."""
DatasetSyntax = Literal["trig", "nquads", "turtle", "jsonld", "rdfxml"]

_FORMATS = {
    "trig": ox.RdfFormat.TRIG,
    "nquads": ox.RdfFormat.N_QUADS,
    "turtle": ox.RdfFormat.TURTLE,
    "jsonld": ox.RdfFormat.JSON_LD,
    "rdfxml": ox.RdfFormat.RDF_XML,
}
_PLACE = re.compile(r"^Parser error (at|between) [^:]*: ")
# Oxigraph copies and frees a quoted triple by recursion, so a deep one would end the process.
_MOST_QUOTED_TRIPLES = 200
_QUOTED = "it quotes triples with << >>, which OWL has no place for. Use annotations instead."


class RdfLiteral(NamedTuple):
    """A literal. A string with a language has no datatype."""

    value: str
    datatype: str = PREFIXES["xsd"] + "string"
    language: str = ""


Node = str | RdfLiteral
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
        return RdfLiteral(term.value, "", term.language)
    return RdfLiteral(term.value, term.datatype.value)


def _resource(node: str) -> ox.NamedNode | ox.BlankNode:
    return ox.BlankNode(node[2:]) if is_blank(node) else ox.NamedNode(node)


def _term(node: Node) -> ox.NamedNode | ox.BlankNode | ox.Literal:
    if isinstance(node, str):
        return _resource(node)
    if node.language:
        return ox.Literal(node.value, language=node.language)
    return ox.Literal(node.value, datatype=ox.NamedNode(node.datatype))


# Datasets: imports and exports, in every syntax and with named graphs

_JSON = PREFIXES["rdf"] + "JSON"
_BASE = "file:///"
_QUOTED_IN_DATA = "it quotes triples with << >>, which is not read. Use rdf:Statement instead."
_STRING_OR_QUOTE = re.compile(
    r'''"""(?:[^"\\]++|\\.|"(?!""))*+"""|"(?:[^"\\\r\n]++|\\.)*+"|<<|<[^<>\s"]*+>|\\.|\#[^\r\n]*+|'''
    r"""'''(?:[^'\\]++|\\.|'(?!''))*+'''|'(?:[^'\\\r\n]++|\\.)*+'""",
    re.DOTALL,
)
_NOT_IN_XML = re.compile(r"\\\\|\\[bf]|\\u00(?:0[0-8bcef]|1[0-9a-f])|[\ufffe\uffff]")
_ENDS_IN_XML_NAME = re.compile(r"[^\W\d][\w\-]*>$")


def media_type(syntax: DatasetSyntax) -> str:
    return _FORMATS[syntax].media_type


def statements_in(text: str, syntax: DatasetSyntax) -> Iterator[Statement]:
    """The statements of all a file's graphs. XML and JSON must have had their depth bounded."""
    # Oxigraph frees a quoted triple by recursion, so a deep one would end the process.
    may_quote = syntax not in ("jsonld", "rdfxml") and "<<" in text
    if may_quote and any(found[0] == "<<" for found in _STRING_OR_QUOTE.finditer(text)):
        raise Invalid(_QUOTED_IN_DATA)
    try:
        for quad in ox.parse(text, _FORMATS[syntax], base_iri=_BASE):
            yield str(_dataset_node(quad.subject)), quad.predicate.value, _dataset_node(quad.object)
    except (SyntaxError, MemoryError, ValueError) as error:
        cause = " ".join(str(getattr(error, "msg", error)).split())[:300]
        if "LoadDocumentCallback" in cause:
            cause = "its context is in another file, which is never fetched. Paste it in"
        raise Invalid(f"it is not valid {_FORMATS[syntax].name}: {cause.rstrip('.')}.") from None


def serialise_dataset(graphs: Mapping[Term, Iterable[Triple]], syntax: DatasetSyntax) -> bytes:
    """Graphs as a file. Only TriG and N-Quads keep their names."""
    lines = []
    for graph, triples in graphs.items():
        name = graph if syntax in ("trig", "nquads") else ""
        fit = _fit_for_xml(triples) if syntax == "rdfxml" else triples
        lines += [f"{s} {p} {o} {name} .\n".encode() for s, p, o in fit]
    quads = ox.parse(b"".join(lines), ox.RdfFormat.N_QUADS, lenient=True)
    data = ox.serialize(quads, format=_FORMATS[syntax], prefixes=PREFIXES) or b""
    # An XML parser turns a bare carriage return into a line feed.
    return data.replace(b"\r", b"&#13;") if syntax == "rdfxml" else data


def _fit_for_xml(triples: Iterable[Triple]) -> Iterator[Triple]:
    """XML can hold no control character, nor a property that does not end in an XML name.

    A text with such a character is written as a JSON string, which `_dataset_node` reads back.
    """
    for subject, predicate, value in triples:
        if _ENDS_IN_XML_NAME.search(predicate):
            if any(found[0] != "\\\\" for found in _NOT_IN_XML.finditer(value)):
                text = json.loads(value[: value.rindex('"') + 1], strict=False)
                value = Term(f"{literal(json.dumps(text))}^^<{_JSON}>")
            yield subject, predicate, value


def _dataset_node(term: object) -> Node:
    if isinstance(term, ox.NamedNode):
        return term.value
    if isinstance(term, ox.Literal):
        if term.datatype.value == _JSON and term.value.startswith('"'):
            with suppress(ValueError):
                text = json.loads(term.value).encode().decode()
                return RdfLiteral(text, PREFIXES["xsd"] + "string", "")
        return RdfLiteral(term.value, term.datatype.value, term.language or "")
    if isinstance(term, ox.BlankNode):
        return f"_:{term.value}"
    raise Invalid(_QUOTED_IN_DATA)
