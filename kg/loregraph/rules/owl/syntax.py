"""The text of an ontology file.

Turtle is edited in place, so the rest of its author's text stays as it is. RDF/XML is made safe to
parse: entities are expanded within limits, and nothing is fetched.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import NoReturn
from xml.parsers import expat

from loregraph.errors import Invalid
from loregraph.rules.owl.graph import BASE, OWL, RDF, TYPE, OwlGraph
from loregraph.store.syntax import Node, Statement, Syntax, is_blank, parse, serialise
from loregraph.store.terms import PREFIXES

# Turtle

# Just enough of Turtle to find where a statement stops. The real parser does the rest.
_TOKEN = re.compile(
    r"""(?P<comment>\#[^\r\n]*)
    | (?P<directive>(?<![\w:.-])@?(?i:prefix\s+[^\s:]*:|base)\s*<[^>]*>(?:\s*\.)?)
    | <[^<>\s]*> | \\.
    | \"\"\"(?:\\.|[^\\])*?\"\"\" | '''(?:\\.|[^\\])*?'''
    | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*'
    | (?P<stop>\.(?=[\s\#]|\Z))""",
    re.VERBOSE | re.DOTALL,
)
_PREFIX_LINE = re.compile(r"^@prefix .*\n", re.MULTILINE)
_PREFIX_NAME = re.compile(r"([A-Za-z][A-Za-z0-9_-]*)?")


@dataclass(frozen=True)
class _Chunk:
    """The text up to a full stop, with what it says."""

    text: str
    preserved: list[str]
    """Its comments and directives, which a rewrite keeps."""
    statements: list[Statement]
    prefixes: Mapping[str, str]


class TurtleFile:
    """A valid Turtle file, as a graph and as the chunks that state it."""

    def __init__(self, turtle: str) -> None:
        self._chunks = list(_chunks(turtle))
        self.graph = OwlGraph(s for chunk in self._chunks for s in chunk.statements)

    def stating(self, statements: Iterable[Statement]) -> str:
        """The file with these statements in place of its own. Only what differs is rewritten."""
        wanted = dict.fromkeys(statements)
        present = set(self.graph.statements)
        added: dict[str, list[Statement]] = {}
        for statement in wanted:
            if statement not in present:
                added.setdefault(statement[0], []).append(statement)
        pieces = []
        for chunk in self._chunks:
            kept = [statement for statement in chunk.statements if statement in wanted]
            for subject in dict.fromkeys(statement[0] for statement in chunk.statements):
                kept += added.pop(subject, [])
            pieces.append(chunk.text if kept == chunk.statements else _restated(chunk, kept))
        prefixes = self._chunks[-1].prefixes
        pieces += [f"\n{_body(statements, prefixes)}\n" for statements in added.values()]
        return "".join(pieces)


def rewritten(statements: list[Statement], prefixes: Mapping[str, str], syntax: Syntax) -> str:
    """Statements as a whole new file, the same each time for the same input."""
    labels: dict[Node, str] = {}

    def label(blank: Node) -> str:
        return labels.setdefault(blank, f"_:b{len(labels)}")

    stable = [
        (label(s) if is_blank(s) else s, p, label(o) if is_blank(o) else o)
        for s, p, o in statements
    ]
    usual = {name: PREFIXES[name] for name in ("lg", "lore", "owl", "rdf", "rdfs", "skos", "xsd")}
    own = {
        name: iri
        for name, iri in prefixes.items()
        if _PREFIX_NAME.fullmatch(name) and not name.startswith("xml") and iri not in usual.values()
    }
    return serialise(_grouped(stable), syntax, own | usual)


def comments(turtle: str) -> list[str]:
    return [token[0].strip() for token in _TOKEN.finditer(turtle) if token["comment"]]


def _chunks(turtle: str) -> Iterator[_Chunk]:
    start, prelude = 0, ""
    preserved: list[str] = []
    directives: list[str] = []
    for token in (*_TOKEN.finditer(turtle), None):
        if token is None or token["stop"]:
            end = token.end() if token else len(turtle)
            text = turtle[start:end]
            yield _Chunk(text, preserved, *parse(prelude + text, "turtle", BASE))
            start, prelude, preserved = end, "\n".join([*directives, ""]), []
        elif token["comment"] or token["directive"]:
            preserved.append(token[0])
            directives += [token[0]] if token["directive"] else []


def _restated(chunk: _Chunk, statements: list[Statement]) -> str:
    gap = chunk.text.removesuffix(chunk.text.lstrip()) or "\n"
    return gap + "\n".join([*chunk.preserved, _body(statements, chunk.prefixes)])


def _body(statements: list[Statement], prefixes: Mapping[str, str]) -> str:
    turtle = serialise(_grouped(statements), "turtle", prefixes)
    return _PREFIX_LINE.sub("", turtle).replace("\n\t", "\n    ").rstrip()


def _grouped(statements: list[Statement]) -> list[Statement]:
    """Each subject's statements together, with its types first."""
    graph = OwlGraph(statements)
    return [
        (subject, rule, value)
        for subject in dict.fromkeys(statement[0] for statement in statements)
        for rule in sorted(graph.about(subject), key=lambda rule: rule != TYPE)
        for value in graph.objects(subject, rule)
    ]


# RDF/XML

_DEEPEST = 500
_MOST_EXPANDED = 50_000_000
_REFERENCE = re.compile(r"&([^#;\s&]+);")
_BUILT_IN = dict.fromkeys(("amp", "lt", "gt", "quot", "apos"), 1)


def expand(xml: str) -> str:
    """The same document with no DOCTYPE, and its elements on the same lines."""
    return _Expansion(xml).run()


class _Expansion:
    def __init__(self, xml: str) -> None:
        self._xml = xml
        self._references = xml.count("&")
        self._lengths = dict(_BUILT_IN)
        self._pieces: list[str] = []
        self._depth, self._line = 0, 1
        self._parser = parser = expat.ParserCreate()
        parser.StartDoctypeDeclHandler = self._doctype
        parser.EntityDeclHandler = self._entity
        parser.AttlistDeclHandler = lambda *_: self._refuse("it declares default attributes")
        parser.SkippedEntityHandler = lambda name, _: self._refuse(f"{name} is not declared")
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text

    def run(self) -> str:
        try:
            self._parser.Parse(self._xml, True)
        except expat.ExpatError as error:
            place = f"line {error.lineno}, column {error.offset + 1}"
            cause = expat.ErrorString(error.code)
            raise Invalid(f"The file is not valid XML at {place}: {cause}.") from None
        return "".join(self._pieces)

    def _refuse(self, cause: str) -> NoReturn:
        line = self._parser.CurrentLineNumber
        raise Invalid(f"The XML cannot be read at line {line}: {cause}. Save as Turtle instead.")

    def _doctype(self, name: str, system_id: str | None, *_: object) -> None:
        if name.lower() == "html":
            self._refuse("it is a web page, not an ontology")
        if system_id:
            self._refuse("its DOCTYPE is in another file, which is never fetched")

    def _entity(self, name: str, is_parameter: bool, value: str | None, *_: object) -> None:
        if value is None or is_parameter:
            self._refuse(f"{name} is an external or parameter entity, which is never fetched")
        inner = _REFERENCE.findall(value)
        if unknown := set(inner) - self._lengths.keys():
            self._refuse(f"the entity {name} uses {min(unknown)} before that is declared")
        self._lengths[name] = len(value) + sum(self._lengths[other] for other in inner)
        if self._lengths[name] * self._references > _MOST_EXPANDED:
            self._refuse(f"the entity {name} would expand to too much text")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self._depth == 0:
            self._check_root(tag, attributes)
        self._depth += 1
        if self._depth > _DEEPEST:
            self._refuse(f"its elements are nested over {_DEEPEST} deep")
        # Line breaks are safe inside a tag, and keep later errors on the author's own lines.
        breaks = max(0, self._parser.CurrentLineNumber - self._line)
        self._line += breaks
        written = "".join(f' {key}="{_attribute(value)}"' for key, value in attributes.items())
        self._pieces.append(f"<{tag}" + "\n" * breaks + f"{written}>")

    def _check_root(self, tag: str, attributes: dict[str, str]) -> None:
        prefix, _, local = tag.rpartition(":")
        root = attributes.get(f"xmlns:{prefix}" if prefix else "xmlns", "") + local
        if root == OWL + "Ontology":
            raise Invalid("The file is in OWL/XML syntax. In Protégé, save as Turtle.")
        if root != RDF + "RDF":
            self._refuse(f"it starts with <{tag}>, where RDF/XML has <rdf:RDF>")

    def _end(self, tag: str) -> None:
        self._depth -= 1
        self._pieces.append(f"</{tag}>")

    def _text(self, text: str) -> None:
        self._line += text.count("\n")
        self._pieces.append(escape(text, quote=False).replace("\r", "&#13;"))


def _attribute(value: str) -> str:
    return re.sub(r"[\t\n\r]", lambda space: f"&#{ord(space[0])};", escape(value))
