"""Loading a world's custom shapes, and indexing them by the predicates that they look at."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from rdflib import OWL, RDF, RDFS, SH, SKOS, BNode, Graph, Literal, URIRef
from rdflib.term import Node

from loregraph.errors import Invalid, TooLarge
from loregraph.lore.ontology import Ontology, reachable
from loregraph.lore.rulebook import Rulebook
from loregraph.rules.owl.loading import as_turtle
from loregraph.rules.shacl import SHAPE_ERRORS, CoreShapes, syntax_report
from loregraph.store import syntax
from loregraph.store.terms import LORE, PREFIXES, name_in

BASE = "https://w3id.org/loregraph/shapes"
ANY_PREDICATE = "*"

_TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf)
_LISTS = (SH["and"], SH["or"], SH.xone)
_NEGATIONS = (SH["not"], SH.xone, SH.qualifiedMaxCount)
_COMPARISONS = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
# Constraints that only a further claim could satisfy. The gate leaves these to the audit.
_DEMANDS = (SH.minCount, SH.qualifiedMinCount, SH.hasValue, SH.equals)
_INERT = (SH.property, SH.name, SH.description, SH.message, SH.severity, *_TARGETS)


class PathStep(NamedTuple):
    predicate: str
    backwards: bool = False


class Check(NamedTuple):
    """One shape to validate, on the targets of itself or of the shape that it is part of."""

    targeted: Node
    shape: Node


class ShapePlan:
    """The shapes taken apart, so that a write runs only the constraints that it could break.

    Their paths form an automaton, which is run backwards from a changed statement.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.entering: defaultdict[Hashable, list[tuple[Hashable, PathStep | None]]] = defaultdict(
            list
        )
        self.leaving: defaultdict[str, list[tuple[Hashable, PathStep]]] = defaultdict(list)
        """By predicate, the states from which it is followed."""
        self.checks: defaultdict[Hashable, list[Check]] = defaultdict(list)
        """By the state in which they start."""
        self.value_shapes: defaultdict[str, set[Node]] = defaultdict(set)
        """By predicate, the shapes that look at its values."""
        self._compiled: set[Node] = set()
        for shape in self._targeted():
            self._add_checks(shape)
        self.whole = CoreShapes(graph)
        self.relaxed = CoreShapes(self._without_demands())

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
                    self.value_shapes[name_in(predicate)] |= self._on_same_node(shape)

    def _compile(self, shape: Node) -> None:
        if shape in self._compiled:
            return
        self._compiled.add(shape)
        focus, values = ("focus", shape), ("values", shape)
        if path := self.graph.value(shape, SH.path):
            for step in self._path(path, focus, values, backwards=False):
                self.value_shapes[step.predicate] |= self._on_same_node(shape)
        else:
            self._edge(focus, None, values)
        for link in _COMPARISONS:
            for predicate in self.graph.objects(shape, link):
                self._edge(focus, _step(predicate), object())
                self.value_shapes[name_in(predicate)].add(shape)
        if self.graph.value(shape, SH.closed):
            self._edge(values, PathStep(ANY_PREDICATE), object())
        for part in self.parts(shape):
            self._compile(part)
            self._edge(values, None, ("focus", part))

    def _path(self, path: Node, start: Hashable, end: Hashable, backwards: bool) -> list[PathStep]:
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

    def _edge(self, start: Hashable, step: PathStep | None, end: Hashable) -> None:
        self.entering[end].append((start, step))
        if step and step.predicate:
            self.leaving[step.predicate].append((start, step))

    def _on_same_node(self, shape: Node) -> set[Node]:
        parts = [part for part in self.parts(shape) if not self.graph.value(part, SH.path)]
        return {shape}.union(*map(self._on_same_node, parts))

    def _without_demands(self) -> Graph:
        """Under a negation, asking for a value forbids it, so those shapes stay whole."""
        under_negation = [
            part
            for shape in self._compiled
            if any(self.graph.value(shape, link) is not None for link in _NEGATIONS)
            for part in self.parts(shape)
            if (shape, SH.property, part) not in self.graph
        ]
        negated = reachable(under_negation, self.parts)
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


def graph_of(turtle: str) -> Graph:
    graph = Graph(bind_namespaces="none")
    for subject, predicate, value in syntax.parse(turtle, "turtle", BASE)[0]:
        graph.add((_term(subject), URIRef(predicate), _term(value)))
    return graph


@lru_cache(maxsize=64)
def plan_of(turtle: str) -> ShapePlan:
    return ShapePlan(graph_of(turtle))


def with_shapes(rulebook: Rulebook, turtle: str) -> Rulebook:
    shaped = frozenset(plan_of(turtle).leaving if turtle else ())
    return replace(rulebook, shapes=turtle, shaped=shaped)


def _step(predicate: Node, backwards: bool = False) -> PathStep:
    return PathStep(name_in(predicate), backwards)


def _term(node: syntax.Node) -> Node:
    if isinstance(node, str):
        return BNode(node[2:]) if syntax.is_blank(node) else URIRef(node)
    if node.language or node.datatype == PREFIXES["xsd"] + "string":
        return Literal(node.value, lang=node.language or None)
    return Literal(node.value, datatype=node.datatype)


# Checking an uploaded file: SHACL Core, well formed, and about terms that canon uses

_MOST_TRIPLES = 5000
_DEEPEST = 6
_BEYOND_CORE = (
    *("sparql", "select", "ask", "construct", "update", "target", "rule", "expression", "values"),
    *("js", "jsLibrary", "jsLibraryURL", "jsFunctionName"),
    *("parameter", "validator", "nodeValidator", "propertyValidator"),
)
_PATHS = (SH.inversePath, SH.zeroOrMorePath, SH.oneOrMorePath, SH.zeroOrOnePath)
_NAMING_A_PREDICATE = (
    *(SH.targetSubjectsOf, SH.targetObjectsOf),
    *(SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals),
)


def load_shapes(data: bytes, ontology: Ontology) -> str:
    """A shapes file as the Turtle to store, or `Invalid` with the reason. Empty means none."""
    turtle = as_turtle(data) if data.strip() else ""
    graph = check_shapes(turtle)
    check_terms(graph, ontology)
    return turtle if len(graph) else ""


def check_shapes(turtle: str) -> Graph:
    """Raise unless these shapes are safe to run, and can be."""
    graph = graph_of(turtle)
    if len(graph) > _MOST_TRIPLES:
        raise TooLarge(f"The shapes hold over {_MOST_TRIPLES:,} triples. Keep those that matter.")
    if not len(graph):
        return graph
    for name in _BEYOND_CORE:
        if (None, URIRef(str(SH) + name), None) in graph:
            raise Invalid(
                f"The shapes use sh:{name}, which would run code from the upload on every write. "
                "Only SHACL Core is taken: say it with sh:property and its constraints."
            )
    _check_nesting(graph)
    _check_syntax(graph)
    try:
        plan = plan_of(turtle)
        plan.whole.check_constraints()
        plan.relaxed.check_constraints()
    except SHAPE_ERRORS as error:
        cause = str(getattr(error, "message", error)).splitlines()[0]
        raise Invalid(f"The shapes cannot be run: {cause} Correct that constraint.") from None
    if not plan.checks:
        raise Invalid(
            "No shape has both a target and a constraint, so nothing would be checked. "
            "Give one an sh:targetClass or an sh:targetSubjectsOf."
        )
    return graph


def _check_nesting(graph: Graph) -> None:
    """SHACL leaves recursion undefined, and pySHACL gives up on deep nesting."""

    def inner(node: Node) -> list[Node]:
        links = (SH.property, SH.node, SH["not"], SH.qualifiedValueShape, SH.path, *_PATHS)
        lists = (SH["and"], SH["or"], SH.xone, SH.alternativePath)
        heads = [node, *(head for link in lists for head in graph.objects(node, link))]
        found = [value for link in links for value in graph.objects(node, link)]
        return found + [item for head in heads for item in graph.items(head)]

    try:
        level = set(graph.subjects())
        for _ in range(_DEEPEST + 2):
            level = {value for node in level for value in inner(node)}
    except ValueError:
        raise Invalid("A list in the shapes never ends. Write it with ( and ).") from None
    if level:
        raise Invalid(
            f"A shape refers to itself, or shapes and paths are nested over {_DEEPEST} deep. "
            "Flatten them; to follow a predicate to any depth, use sh:oneOrMorePath."
        )


def _check_syntax(graph: Graph) -> None:
    if (report := syntax_report(graph)) is None:
        return
    faults = []
    for result in report.subjects(RDF.type, SH.ValidationResult):
        focus, path = report.value(result, SH.focusNode), report.value(result, SH.resultPath)
        if isinstance(path, URIRef):
            place = focus if isinstance(focus, URIRef) else graph.value(focus, SH.path)
            where = f" in the shape for {_short(place)}" if isinstance(place, URIRef) else ""
            faults.append(f"{_short(path)}{where} has a value that SHACL does not allow there")
    cause = min(faults, default="a path or a list is malformed")
    raise Invalid(f"The shapes are not valid SHACL: {cause}. Correct it and send them again.")


def check_terms(graph: Graph, ontology: Ontology) -> None:
    """A term that canon never uses would make a rule that never fires."""
    paths = list(graph.objects(None, SH.path))
    for path in paths:
        if isinstance(path, BNode):
            heads = [path, *graph.objects(path, SH.alternativePath)]
            paths += [value for link in _PATHS for value in graph.objects(path, link)]
            paths += [item for head in heads for item in graph.items(head)]
    paths += [value for link in _NAMING_A_PREDICATE for value in graph.objects(None, link)]
    for term in paths:
        if isinstance(term, URIRef) and term not in (RDF.type, RDFS.label, SKOS.altLabel):
            _check_term(term, lambda name: ontology.predicate(name).name)
    for link in (SH.targetClass, SH["class"]):
        for term in graph.objects(None, link):
            _check_term(term, ontology.class_name)


def _check_term(term: Node, normal_form: Callable[[str], str]) -> None:
    if not (name := name_in(term)):
        raise Invalid(
            f"The shapes use {_short(term)}, which canon's plain triples never do. "
            f"Use a term of the namespace {PREFIXES['lore']}."
        )
    if LORE[normal_form(name)] != f"<{term}>":
        raise Invalid(f"Canon writes lore:{name} as lore:{normal_form(name)}. Use that form.")


def _short(term: Node | None) -> str:
    for prefix, namespace in (PREFIXES | {"sh": str(SH)}).items():
        if str(term).startswith(namespace):
            return f"{prefix}:{str(term).removeprefix(namespace)}"
    return f"<{term}>"
