"""Changing a Turtle file while leaving the rest of its author's text as it is."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from loregraph.rules.owl.graph import BASE, TYPE, Graph
from loregraph.store.syntax import Node, Statement, Syntax, is_blank, parse, serialise
from loregraph.store.terms import PREFIXES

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
class _Passage:
    """The text up to a full stop, with what it says."""

    text: str
    asides: list[str]
    """Its comments and directives, which outlive a rewrite."""
    statements: list[Statement]
    prefixes: Mapping[str, str]


class TurtleFile:
    """A valid Turtle file, as a graph and as the passages that state it."""

    def __init__(self, turtle: str) -> None:
        self._passages = list(_passages(turtle))
        self.graph = Graph(s for passage in self._passages for s in passage.statements)

    def stating(self, statements: Iterable[Statement]) -> str:
        """The file with these statements in place of its own. Only what differs is rewritten."""
        wanted = dict.fromkeys(statements)
        present = set(self.graph.statements)
        added: dict[str, list[Statement]] = {}
        for statement in wanted:
            if statement not in present:
                added.setdefault(statement[0], []).append(statement)
        pieces = []
        for passage in self._passages:
            kept = [statement for statement in passage.statements if statement in wanted]
            for subject in dict.fromkeys(statement[0] for statement in passage.statements):
                kept += added.pop(subject, [])
            pieces.append(passage.text if kept == passage.statements else _restated(passage, kept))
        prefixes = self._passages[-1].prefixes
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


def _passages(turtle: str) -> Iterator[_Passage]:
    start, prelude = 0, ""
    asides: list[str] = []
    directives: list[str] = []
    for token in (*_TOKEN.finditer(turtle), None):
        if token is None or token["stop"]:
            end = token.end() if token else len(turtle)
            text = turtle[start:end]
            yield _Passage(text, asides, *parse(prelude + text, "turtle", BASE))
            start, prelude, asides = end, "\n".join([*directives, ""]), []
        elif token["comment"] or token["directive"]:
            asides.append(token[0])
            directives += [token[0]] if token["directive"] else []


def _restated(passage: _Passage, statements: list[Statement]) -> str:
    gap = passage.text.removesuffix(passage.text.lstrip()) or "\n"
    return gap + "\n".join([*passage.asides, _body(statements, passage.prefixes)])


def _body(statements: list[Statement], prefixes: Mapping[str, str]) -> str:
    turtle = serialise(_grouped(statements), "turtle", prefixes)
    return _PREFIX_LINE.sub("", turtle).replace("\n\t", "\n    ").rstrip()


def _grouped(statements: list[Statement]) -> list[Statement]:
    """Each subject's statements together, with its types first."""
    graph = Graph(statements)
    return [
        (subject, rule, value)
        for subject in dict.fromkeys(statement[0] for statement in statements)
        for rule in sorted(graph.about(subject), key=lambda rule: rule != TYPE)
        for value in graph.objects(subject, rule)
    ]
