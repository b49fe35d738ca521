"""A world's shapes taken apart, so that a write runs only the constraints that it could break."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from pyshacl import ShapesGraph
from rdflib import OWL, RDF, RDFS, SH, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from loregraph.lore.rulebook import Rulebook
from loregraph.rules.own.patterns import UploadedShapes
from loregraph.store import syntax
from loregraph.store.terms import PREFIXES

BASE = "https://w3id.org/loregraph/shapes"
ANY_PREDICATE = "*"

_TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf)
_LISTS = (SH["and"], SH["or"], SH.xone)
_NEGATIONS = (SH["not"], SH.xone, SH.qualifiedMaxCount)
_COMPARISONS = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
# What only a further claim could satisfy. The gate leaves these to the audit.
_DEMANDS = (SH.minCount, SH.qualifiedMinCount, SH.hasValue, SH.equals)
_INERT = (SH.property, SH.name, SH.description, SH.message, SH.severity, *_TARGETS)


class Step(NamedTuple):
    predicate: str
    backwards: bool = False


class Check(NamedTuple):
    """One shape to validate, on the targets of itself or of the shape that it is part of."""

    targeted: Node
    shape: Node


class Plan:
    """The shapes' paths make an automaton, which is run backwards from a changed statement."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.entering: defaultdict[Hashable, list[tuple[Hashable, Step | None]]] = defaultdict(list)
        self.leaving: defaultdict[str, list[tuple[Hashable, Step]]] = defaultdict(list)
        """By predicate, the states from which it is followed."""
        self.checks: defaultdict[Hashable, list[Check]] = defaultdict(list)
        """By the state in which they start."""
        self.judges: defaultdict[str, set[Node]] = defaultdict(set)
        """By predicate, the shapes that look at its values."""
        self._compiled: set[Node] = set()
        for shape in self._targeted():
            self._add_checks(shape)
        self.whole = _loaded(graph)
        self.relaxed = _loaded(self._without_demands())

    def parts(self, shape: Node) -> Iterator[Node]:
        """The shapes that a shape refers to."""
        for link in (SH.property, SH.node, SH["not"], SH.qualifiedValueShape):
            yield from self.graph.objects(shape, link)
        for link in _LISTS:
            for items in self.graph.objects(shape, link):
                yield from self.graph.items(items)

    def classes_of(self, shape: Node) -> set[Node]:
        is_class = {RDFS.Class, OWL.Class} & set(self.graph.objects(shape, RDF.type))
        return {*self.graph.objects(shape, SH.targetClass), *([shape] if is_class else [])}

    def _targeted(self) -> list[Node]:
        shapes = {shape for target in _TARGETS for shape in self.graph.subjects(target)}
        shapes |= {s for s in self.graph.subjects(RDF.type, SH.NodeShape) if self.classes_of(s)}
        return [s for s in sorted(shapes, key=str) if not self.graph.value(s, SH.deactivated)]

    def _add_checks(self, shape: Node) -> None:
        self._compile(shape)
        links = [link for link in self.graph.predicates(shape) if str(link).startswith(str(SH))]
        parts = list(self.graph.objects(shape, SH.property))
        for part in parts if all(link in _INERT for link in links) else [shape]:
            self.checks["focus", part].append(Check(shape, part))
        for target, backwards in ((SH.targetSubjectsOf, False), (SH.targetObjectsOf, True)):
            for predicate in self.graph.objects(shape, target):
                self._edge(("focus", shape), _step(predicate, backwards), object())
                for part in parts:
                    self._edge(("focus", part), _step(predicate, backwards), object())
                if backwards:
                    self.judges[name_of(predicate)] |= self._on_same_node(shape)

    def _compile(self, shape: Node) -> None:
        if shape in self._compiled:
            return
        self._compiled.add(shape)
        focus, values = ("focus", shape), ("values", shape)
        if path := self.graph.value(shape, SH.path):
            for step in self._path(path, focus, values, backwards=False):
                self.judges[step.predicate] |= self._on_same_node(shape)
        else:
            self._edge(focus, None, values)
        for link in _COMPARISONS:
            for predicate in self.graph.objects(shape, link):
                self._edge(focus, _step(predicate), object())
                self.judges[name_of(predicate)].add(shape)
        if self.graph.value(shape, SH.closed):
            self._edge(values, Step(ANY_PREDICATE), object())
        for part in self.parts(shape):
            self._compile(part)
            self._edge(values, None, ("focus", part))

    def _path(self, path: Node, start: Hashable, end: Hashable, backwards: bool) -> list[Step]:
        graph, steps = self.graph, []
        if isinstance(path, URIRef):
            steps.append(_step(path, backwards))
            self._edge(start, steps[0], end)
        elif inner := graph.value(path, SH.inversePath):
            steps += self._path(inner, start, end, not backwards)
        elif alternatives := graph.value(path, SH.alternativePath):
            for inner in graph.items(alternatives):
                steps += self._path(inner, start, end, backwards)
        elif sequence := list(graph.items(path)):
            for inner in reversed(sequence) if backwards else sequence:
                start, previous = object(), start
                steps += self._path(inner, previous, start, backwards)
            self._edge(start, None, end)
        else:
            # Read as zero or more, which reaches all that the other two repetitions do.
            repeats = (SH.zeroOrMorePath, SH.oneOrMorePath, SH.zeroOrOnePath)
            loop = object()
            for inner in [inner for link in repeats for inner in graph.objects(path, link)]:
                steps += self._path(inner, loop, loop, backwards)
            self._edge(start, None, loop)
            self._edge(loop, None, end)
        return steps

    def _edge(self, start: Hashable, step: Step | None, end: Hashable) -> None:
        self.entering[end].append((start, step))
        if step and step.predicate:
            self.leaving[step.predicate].append((start, step))

    def _on_same_node(self, shape: Node) -> set[Node]:
        parts = [part for part in self.parts(shape) if not self.graph.value(part, SH.path)]
        return {shape}.union(*map(self._on_same_node, parts))

    def _without_demands(self) -> Graph:
        """Under a negation, asking for a value forbids it, so those shapes stay whole."""
        negated: set[Node] = set()
        pending = [
            part
            for shape in self._compiled
            if any(self.graph.value(shape, link) is not None for link in _NEGATIONS)
            for part in self.parts(shape)
            if (shape, SH.property, part) not in self.graph
        ]
        while pending:
            if (shape := pending.pop()) not in negated:
                negated.add(shape)
                pending += self.parts(shape)
        relaxed = Graph(bind_namespaces="none")
        for shape, link, value in self.graph:
            if shape in negated or link not in _DEMANDS:
                relaxed.add((shape, link, value))
            elif link == SH.qualifiedMinCount:
                relaxed.add((shape, link, Literal(0)))
        # A shape that is left with no constraint must still be known as a shape.
        for shape in self._compiled:
            has_path = self.graph.value(shape, SH.path)
            relaxed.add((shape, RDF.type, SH.PropertyShape if has_path else SH.NodeShape))
        return relaxed


def name_of(term: Node) -> str:
    """The name of a lore: term, or "" for any other."""
    text, lore = str(term), PREFIXES["lore"]
    return unquote(text.removeprefix(lore)) if text.startswith(lore) else ""


def graph_of(turtle: str) -> Graph:
    graph = Graph(bind_namespaces="none")
    for subject, predicate, value in syntax.parse(turtle, "turtle", BASE)[0]:
        graph.add((_term(subject), URIRef(predicate), _term(value)))
    return graph


@lru_cache(maxsize=64)
def plan_of(turtle: str) -> Plan:
    return Plan(graph_of(turtle))


def with_shapes(rulebook: Rulebook, turtle: str) -> Rulebook:
    shaped = frozenset(plan_of(turtle).leaving if turtle else ())
    return replace(rulebook, shapes=turtle, shaped=shaped)


def _loaded(graph: Graph) -> ShapesGraph:
    shapes = UploadedShapes(graph)
    list(shapes.shapes)
    return shapes


def _step(predicate: Node, backwards: bool = False) -> Step:
    return Step(name_of(predicate), backwards)


def _term(node: syntax.Node) -> Node:
    if isinstance(node, str):
        return BNode(node[2:]) if syntax.is_blank(node) else URIRef(node)
    if node.language or node.datatype == PREFIXES["xsd"] + "string":
        return Literal(node.value, lang=node.language or None)
    return Literal(node.value, datatype=node.datatype)
