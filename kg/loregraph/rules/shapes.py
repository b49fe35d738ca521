"""The shapes in `shapes/`, and the two ways to run one: by pySHACL, or as its bare query."""

import re
from collections.abc import Collection
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from pyshacl import ShapesGraph
from pyshacl.constraints.sparql.sparql_based_constraints import SPARQLBasedConstraint
from pyshacl.graph_abstraction import DataGraph
from pyshacl.pytypes import SHACLExecutor
from pyshacl.shape import Shape as ShaclShape
from rdflib import RDF, SH, Graph, Literal, Namespace, URIRef
from rdflib.term import Node

from loregraph.assets import asset
from loregraph.rules.scene import OPTIONAL
from loregraph.store.scratch import Scratch
from loregraph.store.terms import PREFIXES

Finding = dict[str, str]
"""What each variable in a shape's message stands for."""

VARIABLE = re.compile(r"\{[?$](\w+)\}")
SUBJECT, OBJECT, ANYTHING = "?subject", "?object", "[]"
_LG = Namespace(PREFIXES["lg"])
_PARTY = re.compile(r"(NOT )?(\?subject|\?object|\[\]) (\?\w+) (\?\w+|\[\])")
_NAME = re.compile(r"[?$](\w+)")
_TERM = re.compile(r"\b(lg|owl|rdfs):(\w+)")


class BrokenShape(Exception):
    """A file in `shapes/` has a shape that could never run."""

    def __init__(self, shape: Node, fault: str) -> None:
        super().__init__(
            f"The shape {_local(shape)} could never run: {fault}. See docs/contributing.md."
        )


class Party(NamedTuple):
    """A pattern for another statement that a shape must be shown, relative to its focus."""

    holds: bool
    subject: str
    predicate: str
    """A variable of the trigger's `lg:where`."""
    value: str


class Trigger:
    """When a shape could fire. Nothing here decides a case: it only spares the gate the rest."""

    def __init__(self, graph: Graph, shape: Node, node: Node) -> None:
        def flag(name: str) -> bool:
            return graph.value(node, _LG[name]) == Literal(True)

        self.shape = _local(shape)
        self.holds, self.mutual = not flag("denied"), flag("mutual")
        self.on_admission, self.loop = flag("onAdmission"), flag("loop")
        self.where = str(graph.value(node, _LG.where) or "")
        """Empty if statements on any predicate set it off."""
        self.focus_has = sorted(map(_local, graph.objects(node, _LG.focusHas)))
        written = graph.items(head) if (head := graph.value(node, _LG.compares)) else ()
        bound = set(_NAME.findall(self.where or "?p"))
        self.parties = [_party(shape, str(pattern), bound) for pattern in written]
        if "p" not in bound:
            raise BrokenShape(shape, "its lg:where does not bind ?p")
        if len(self.parties) > 2:
            raise BrokenShape(shape, "it compares more than two other statements")
        if "most" in bound and [party[1:] for party in self.parties] != [(SUBJECT, "?p", ANYTHING)]:
            raise BrokenShape(shape, 'it binds ?most, so it must compare ( "?subject ?p []" )')
        if unknown := set(self.focus_has) - OPTIONAL.keys():
            raise BrokenShape(shape, f"lg:focusHas cannot test lg:{min(unknown)}")
        _check_query(shape, f"SELECT * {{ {self.where} }}")


def _party(shape: Node, pattern: str, bound: set[str]) -> Party:
    parts = _PARTY.fullmatch(" ".join(pattern.split()))
    if not parts:
        raise BrokenShape(shape, f'"{pattern}" is no pattern such as "?subject ?p []"')
    party = Party(not parts[1], parts[2], parts[3], parts[4])
    if not {party.subject, party.value} & {SUBJECT, OBJECT}:
        raise BrokenShape(shape, f'"{pattern}" has neither ?subject nor ?object')
    if unbound := set(_NAME.findall(pattern)) - {"subject", "object", *bound}:
        raise BrokenShape(shape, f"its lg:where does not bind ?{min(unbound)}")
    return party


def _check_query(shape: Node, query: str) -> None:
    if unknown := {name for prefix, name in _TERM.findall(query) if prefix == "lg"} - _defined():
        raise BrokenShape(shape, f"there is no term lg:{min(unknown)}")
    try:
        Scratch("").solutions(query)
    except (SyntaxError, RuntimeError) as error:
        raise BrokenShape(shape, f"its SPARQL is not valid ({error})") from None


@cache
def _defined() -> set[str]:
    texts = (path.read_text(encoding="utf-8") for path in asset("ontology").glob("*.ttl"))
    return {name for text in texts for name in re.findall(r"^lg:(\w+) a ", text, re.MULTILINE)}


class Shape:
    def __init__(self, graph: Graph, shape: ShaclShape) -> None:
        def required(subject: Node, name: URIRef) -> Node:
            if (value := graph.value(subject, name)) is None:
                raise BrokenShape(shape.node, f"it has no {graph.qname(name)}")
            return value

        constraint = required(shape.node, SH.sparql)
        required(shape.node, _LG.trigger)
        self.name = _local(shape.node)
        self.rule = str(required(shape.node, _LG.rule))
        self.remedy = str(required(shape.node, _LG.remedy))
        self.timeless_remedy = str(graph.value(shape.node, _LG.timelessRemedy) or self.remedy)
        self.message = str(required(constraint, SH.message))
        self.derived_message = str(graph.value(shape.node, _LG.derivedMessage) or "")
        self.is_warning = shape.severity == SH.Warning
        self._select = str(required(constraint, SH.select))
        _check_query(shape.node, self._select)
        self.terms = frozenset(name for _, name in _TERM.findall(self._select))
        """The local names of the terms that its query uses."""
        nodes = graph.objects(shape.node, _LG.trigger)
        self.triggers = [Trigger(graph, shape.node, node) for node in nodes]
        # Built once: pyshacl.validate would load every shape again for each write.
        self._constraint = SPARQLBasedConstraint(shape)
        for query in self._constraint.sparql_constraints:
            # pySHACL lints the query's text for every focus node, which costs more than running it.
            query.check_invalid_sparql = cache(query.check_invalid_sparql)
        pieces = VARIABLE.split(self.message)
        self._variables = pieces[1::2]
        self._filled = re.compile("(.+?)".join(map(re.escape, pieces[::2])))

    def warns(self, refused: Collection[str]) -> bool:
        """Whether it only warns, in a world whose ontology has made some warnings refuse."""
        return self.is_warning and self.name not in refused and self.rule not in refused

    def validate(self, data: DataGraph, focus: Collection[str]) -> list[Finding]:
        """Have pySHACL validate these focus nodes."""
        nodes = {node: {node} for node in map(URIRef, focus)}
        _, results = self._constraint.evaluate(SHACLExecutor(), data, nodes, [])
        return [
            self.read(str(value))
            for _, _, triples in results
            for _, predicate, value in triples
            if predicate == SH.resultMessage
        ]

    def select(self, scratch: Scratch, focus: Collection[str]) -> list[Finding]:
        """Run the shape's query once for all the focus nodes, where pySHACL runs it for each."""
        return [row for row in scratch.solutions(self._select) if row["this"] in focus]

    def read(self, message: str) -> Finding:
        """The finding behind a message that a SHACL engine filled in."""
        filled = self._filled.fullmatch(message)
        assert filled is not None, message
        return dict(zip(self._variables, filled.groups(), strict=True))


def shapes_graph(folder: Path | None = None) -> Graph:
    """The shapes as plain SHACL-SPARQL, with each call of a function written out."""
    graph = Graph()
    for path in sorted((folder or asset("shapes")).glob("*.ttl")):
        graph.parse(data=path.read_text(encoding="utf-8"), format="turtle")
    for function in list(graph.subjects(RDF.type, SH.SPARQLFunction)):
        for constraint, select in list(graph.subject_objects(SH.select)):
            graph.set((constraint, SH.select, Literal(_written_out(graph, function, str(select)))))
        for node in (*graph.objects(function, SH.parameter), function):
            graph.remove((node, None, None))
    return graph


def _written_out(graph: Graph, function: Node, query: str) -> str:
    """Oxigraph has no SHACL functions, and plans an EXISTS faster than one large join."""
    name, body = _local(function), str(graph.value(function, SH.ask)).removeprefix("ASK")
    nodes = sorted(
        graph.objects(function, SH.parameter), key=lambda n: str(graph.value(n, SH.order))
    )
    parameters, calls = [_local(graph.value(node, SH.path)) for node in nodes], count()

    def call(found: re.Match[str]) -> str:
        given = dict(zip(parameters, map(str.strip, found[1].split(",")), strict=True))
        own = f"{name}{next(calls)}"
        return "EXISTS" + _NAME.sub(lambda v: given.get(v[1], f"?{own}_{v[1]}"), body)

    return re.sub(rf"\brule:{name}\(([^()]*)\)", call, query)


def load_shapes(folder: Path | None = None) -> dict[str, Shape]:
    graph = shapes_graph(folder)
    loaded = sorted(ShapesGraph(graph).shapes, key=lambda shape: _local(shape.node))
    return {_local(shape.node): Shape(graph, shape) for shape in loaded}


@cache
def shapes() -> dict[str, Shape]:
    """Each shape by its local name."""
    return load_shapes()


def _local(node: Node | None) -> str:
    return str(node).rpartition("#")[2]
