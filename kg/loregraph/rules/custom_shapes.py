"""A world's custom SHACL shapes: loading them, and validating canon against them."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Iterator, Set
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from rdflib import OWL, RDF, RDFS, SH, SKOS, XSD, BNode, Graph, Literal, URIRef
from rdflib.term import Node, XSDToPython

from loregraph.errors import Invalid, TooLarge
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Gap, Violation
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Ontology, reachable
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import ANY, ENTITY, Key, Statement, object_text_of
from loregraph.rules.neighbourhood import Neighbourhood
from loregraph.rules.owl.loading import as_turtle
from loregraph.rules.shacl import SHAPE_ERRORS, CoreShapes, syntax_report
from loregraph.rules.shapes import Wording
from loregraph.store import syntax
from loregraph.store.terms import LORE, PREFIXES, THING, id_of, lore_iri, name_in

BASE = "https://w3id.org/loregraph/shapes"
ANY_PREDICATE = "*"

_TARGETS = (SH.targetClass, SH.targetNode, SH.targetSubjectsOf, SH.targetObjectsOf)
_LISTS = (SH["and"], SH["or"], SH.xone)
_NEGATIONS = (SH["not"], SH.xone, SH.qualifiedMaxCount)
_COMPARISONS = (SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals)
# Constraints that only a further claim could satisfy. The gate leaves these to the audit.
_DEMANDS = (SH.minCount, SH.qualifiedMinCount, SH.hasValue, SH.equals)
_INERT = (SH.property, SH.name, SH.description, SH.message, SH.severity, *_TARGETS)
_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?", re.ASCII)
_ORDERINGS = (
    *(SH.minInclusive, SH.maxInclusive, SH.minExclusive, SH.maxExclusive),
    *(SH.lessThan, SH.lessThanOrEquals),
)
_LOCAL = frozenset((RDF.type, RDFS.label, SKOS.altLabel))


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


class CanonGraph(Graph):
    """Canon as plain triples, fetched only as far as pySHACL asks for them."""

    def __init__(self, neighbourhood: Neighbourhood, plan: ShapePlan, ontology: Ontology) -> None:
        super().__init__(bind_namespaces="none")
        self._neighbourhood = neighbourhood
        self._plan = plan
        self._ontology = ontology
        self._values: dict[Node, set[str]] = {}
        self.shown: Set[str] | None = None
        """The ids of the claims that it shows, if not all."""
        self.read: dict[Statement, None] = {}
        """The statements that have been looked at."""

    def triples(self, pattern: Any) -> Iterator[Any]:  # type: ignore[override]
        subject, predicate, value = pattern
        if predicate in _LOCAL:
            found = [(subject, predicate, each) for each in self._described(subject, predicate)]
        else:
            name = None if predicate is None else name_in(predicate)
            statements = self._statements(subject, name, value)
            found = list(dict.fromkeys(map(self.triple, statements)))
        return (triple for triple in found if value is None or triple[2] == value)

    def follow(self, node: Node, step: PathStep) -> list[Node]:
        predicate = URIRef(lore_iri(step.predicate))
        if step.backwards:
            return [subject for subject, _, _ in self.triples((None, predicate, node))]
        return [value for _, _, value in self.triples((node, predicate, None))]

    def triple(self, s: Statement) -> tuple[Node, Node, Node]:
        value = URIRef(THING + s.object_id) if s.object_id else self._literal(s)
        self._values.setdefault(value, set()).add(s.value)
        return URIRef(THING + s.subject), URIRef(lore_iri(s.predicate.name)), value

    def _statements(self, subject: Node | None, name: str | None, value: Node) -> list[Statement]:
        if name == "" or (subject is not None and not _is_thing(subject)):
            return []
        if name is None:
            found = self._neighbourhood.about(id_of(str(subject)))
        elif subject is not None:
            found = self._neighbourhood.at(Key(id_of(str(subject)), name, ANY))
        else:
            values = (
                [ENTITY + id_of(str(value))] if _is_thing(value) else self._values.get(value, ())
            )
            found = [s for each in values for s in self._neighbourhood.at(Key(ANY, name, each))]
        found = [s for s in found if self.shown is None or s.claim.id in self.shown]
        self.read.update(dict.fromkeys(found))
        return found

    def _described(self, node: Node | None, predicate: Node) -> list[Node]:
        entity = self._neighbourhood.entity(id_of(str(node))) if _is_thing(node) else None
        if entity is None:
            return []
        if predicate == RDF.type:
            classes = self._ontology.classes_of(entity.type)
            return [URIRef(lore_iri(name)) for name in classes]
        return [
            Literal(name)
            for name in (entity.names[:1] if predicate == RDFS.label else entity.aliases)
        ]

    def _literal(self, s: Statement) -> Literal:
        """Objects are stored as typed. Here one is read as the datatype that its shapes expect."""
        text = object_text_of(s.claim, s.predicate)
        if text is None:
            return Literal(True)
        graph, shapes = self._plan.graph, self._plan.value_shapes.get(s.predicate.name, ())
        datatypes = sorted(str(d) for shape in shapes for d in graph.objects(shape, SH.datatype))
        exact = str(s.date.year) if s.date and not s.date.vague else text.strip()
        if number := _NUMBER.fullmatch(exact):
            ordered = any((shape, link, None) in graph for shape in shapes for link in _ORDERINGS)
            listed = [
                v
                for shape in shapes
                for items in graph.objects(shape, SH["in"])
                for v in graph.items(items)
            ]
            listed += [v for shape in shapes for v in graph.objects(shape, SH.hasValue)]
            natural = Literal(exact, datatype=XSD.decimal if number[1] else XSD.integer)
            if ordered or natural in listed:
                datatypes.append(str(natural.datatype))
        for datatype in datatypes:
            if datatype == str(XSD.string):
                break
            if (typed := _as(exact, datatype)) is not None:
                return typed
        return Literal(text.strip())


def _as(text: str, datatype: str) -> Literal | None:
    if datatype == str(XSD.boolean):
        return Literal(text == "true") if text in ("true", "false") else None
    if text.lower().lstrip("+-") in ("nan", "snan"):
        return None
    try:
        # Tried first, as rdflib logs a traceback for each literal that it cannot read.
        (XSDToPython.get(URIRef(datatype)) or str)(text)
    except (ValueError, ArithmeticError):
        return None
    return Literal(text, datatype=datatype)


def _is_thing(node: Node | None) -> bool:
    return isinstance(node, URIRef) and node.startswith(THING)


# Running the shapes, and finding the claims that cause each result

# Each claim that is ruled out costs a validation, so a larger set is reported whole.
_MOST_TO_MINIMISE = 24


class Result(NamedTuple):
    """One SHACL validation result."""

    check: Check
    focus: Node
    value: Node | None
    component: Node
    severity: Node
    sources: tuple[Node, ...]
    """The shape that failed, then those inside it that failed."""

    @property
    def identity(self) -> Hashable:
        return self.value, self.component, self.sources[0]


class Breach(NamedTuple):
    result: Result
    statements: list[Statement]
    """One for each claim that causes it."""


class CustomShapes:
    def __init__(self, neighbourhood: Neighbourhood) -> None:
        rulebook = neighbourhood.view.rulebook
        self.plan = plan_of(rulebook.shapes)
        self._graph = CanonGraph(neighbourhood, self.plan, rulebook.ontology)

    def breaches(self, statements: Collection[Statement]) -> Iterator[Breach]:
        """The results that some of these statements' claims cause, at a moment when they hold."""
        judged = {s.claim.id for s in statements}
        for check, focus in self._touched(statements):
            # The relaxed shapes only forbid. If all the claims pass together, any subset does.
            if not self._validate(check, focus, None, self.plan.relaxed):
                continue
            read, reported = list(self._graph.read), set()
            for moment in _moments(read, judged):
                for result in self._validate(check, focus, moment, self.plan.relaxed):
                    for causes in self._causes(result, moment, judged):
                        if (ids := frozenset(s.claim.id for s in causes)) not in reported:
                            reported.add(ids)
                            yield Breach(result, causes)

    def gaps(self, entities: Iterable[Entity]) -> Iterator[Result]:
        """The results that no claim causes, such as a value that was never given."""
        checks = [check for checks in self.plan.checks.values() for check in checks]
        for entity in entities:
            focus = URIRef(THING + entity.id)
            for check in checks:
                if results := self._validate(check, focus, None, self.plan.whole):
                    forbidden = self._identities(check, focus, None)
                    forbidden -= self._identities(check, focus, [])
                    yield from (result for result in results if result.identity not in forbidden)

    def _touched(self, statements: Iterable[Statement]) -> list[tuple[Check, Node]]:
        """Each check that could look at one of these statements, with its focus."""
        self._graph.shown = None
        reached: list[tuple[Hashable, Node]] = []
        for s in statements:
            edges = [self.plan.leaving.get(name, ()) for name in (s.predicate.name, ANY_PREDICATE)]
            if s.holds and any(edges):
                subject, _, value = self._graph.triple(s)
                reached += [
                    (at, value if step.backwards else subject) for e in edges for at, step in e
                ]
        reached = list(dict.fromkeys(reached))
        seen = set(reached)
        for state, node in reached:
            for earlier, step in self.plan.entering.get(state, ()):
                back = step and PathStep(step.predicate, not step.backwards)
                for origin in self._graph.follow(node, back) if back else [node]:
                    if (earlier, origin) not in seen:
                        seen.add((earlier, origin))
                        reached.append((earlier, origin))
        return [
            (check, node) for state, node in reached for check in self.plan.checks.get(state, ())
        ]

    def _causes(
        self, result: Result, moment: list[Statement], judged: Collection[str]
    ) -> Iterator[list[Statement]]:
        """For each judged claim that helps to cause a result, the fewest claims that cause it."""

        def fails(statements: list[Statement]) -> bool:
            return result.identity in self._identities(result.check, result.focus, statements)

        if fails([]):
            return
        touching = [s for s in moment if result.value in self._graph.triple(s)]
        pool = touching if fails(touching) else moment
        pool = sorted({s.claim.id: s for s in pool}.values(), key=lambda s: -s.claim.sequence)
        for kept in (s for s in pool if s.claim.id in judged):
            causes = pool
            if len(pool) > _MOST_TO_MINIMISE:
                yield pool
                return
            for other in pool:
                if other is not kept and fails(fewer := [s for s in causes if s is not other]):
                    causes = fewer
            if not fails([s for s in causes if s is not kept]):
                yield causes

    def _identities(
        self, check: Check, focus: Node, shown: list[Statement] | None
    ) -> set[Hashable]:
        return {r.identity for r in self._validate(check, focus, shown, self.plan.relaxed)}

    def _validate(
        self, check: Check, focus: Node, shown: list[Statement] | None, shapes: CoreShapes
    ) -> list[Result]:
        data = self._graph
        data.shown = None if shown is None else {s.claim.id for s in shown}
        data.read = {}
        if not self._is_target(check.targeted, focus):
            return []
        return [Result(check, focus, *each) for each in shapes.validate(check.shape, data, focus)]

    def _is_target(self, shape: Node, node: Node) -> bool:
        graph, data = self.plan.graph, self._graph
        steps = [PathStep(name_in(p)) for p in graph.objects(shape, SH.targetSubjectsOf)]
        steps += [PathStep(name_in(p), True) for p in graph.objects(shape, SH.targetObjectsOf)]
        return (
            (shape, SH.targetNode, node) in graph
            or not self.plan.classes_of(shape).isdisjoint(data.objects(node, RDF.type))
            or any(data.follow(node, step) for step in steps)
        )


def _moments(statements: list[Statement], judged: Collection[str]) -> list[list[Statement]]:
    """The different sets of these statements that hold together, with a judged one among them."""
    spans = [(s, s.span) for s in statements if s.span]
    moments = {
        tuple(
            s for s, span in spans if span.start <= day < span.end and s.context in (None, context)
        )
        for day in {span.start for _, span in spans}
        for context in {s.context for s in statements}
    }
    relevant = [list(m) for m in moments if any(s.claim.id in judged for s in m)]
    return sorted(relevant, key=lambda moment: [s.claim.sequence for s in moment])


# Results as violations and gaps

_VARIABLE = re.compile(r"\{[?$](this|value)\}")
_REMEDY = "Change the claim, or the world's shapes."


def custom_violations(
    neighbourhood: Neighbourhood, claims: Collection[ClaimRecord], judged: Container[str]
) -> Iterator[tuple[Violation, bool]]:
    """Each violation that involves one of these claims, and whether it is only a warning."""
    shapes, ontology = CustomShapes(neighbourhood), neighbourhood.view.rulebook.ontology
    for result, statements in shapes.breaches(neighbourhood.statements_of(claims)):
        involved = {s.claim.id: s.claim for s in statements}
        entities = neighbourhood.entities_of(statements)
        wording = Wording(involved, entities, ontology, judged)
        message = _message(shapes.plan.graph, result, neighbourhood)
        violation = wording.of_claims(_rule(result), f"{message.rstrip('.')}: ", _REMEDY)
        yield violation, result.severity != SH.Violation


def custom_gaps(
    neighbourhood: Neighbourhood, entities: Iterable[Entity]
) -> Iterator[tuple[Gap, bool]]:
    """What the shapes ask of each entity that no claim gives, and whether it only warns."""
    shapes = CustomShapes(neighbourhood)
    for result in shapes.gaps(entities):
        message = _message(shapes.plan.graph, result, neighbourhood)
        gap = Gap(
            rule=_rule(result),
            contradiction_reason=f"{_words(result.focus, neighbourhood)}: {message}",
            entity_id=id_of(str(result.focus)),
        )
        yield gap, result.severity != SH.Violation


def _rule(result: Result) -> str:
    named = isinstance(result.check.targeted, URIRef)
    return f"shape:{_local(result.check.targeted)}" if named else "shape"


def _message(graph: Graph, result: Result, neighbourhood: Neighbourhood) -> str:
    """The message of the shape that failed, or of one inside it or around it."""
    terms = {"this": result.focus, "value": result.focus if result.value is None else result.value}
    for shape in (*result.sources, result.check.targeted):
        messages = [m for m in graph.objects(shape, SH.message) if isinstance(m, Literal)]
        if messages:
            message = min(messages, key=lambda m: ((m.language or "en")[:2] != "en", str(m)))
            return _VARIABLE.sub(lambda m: _words(terms[m[1]], neighbourhood), str(message))
    kind = _local(result.component).removesuffix("ConstraintComponent")
    parameter = kind[0].lower() + kind[1:]
    demand = graph.value(result.sources[0], URIRef(str(SH) + parameter))
    path = graph.value(result.sources[0], SH.path)
    words = [
        f"sh:{parameter}",
        _local(demand) if isinstance(demand, URIRef) else "",
        str(demand) if isinstance(demand, Literal) else "",
        f"on {_local(path)}" if isinstance(path, URIRef) else "",
    ]
    label = graph.value(result.check.targeted, RDFS.label) or _rule(result).partition(":")[2]
    name = f"The shape “{label}”" if label else "A shape"
    return f"{name} asks for {' '.join(filter(None, words))}."


def _words(node: Node, neighbourhood: Neighbourhood) -> str:
    is_thing = isinstance(node, URIRef) and node.startswith(THING)
    entity = neighbourhood.entity(id_of(str(node))) if is_thing else None
    return entity.canonical_name if entity else str(node)


def _local(term: Node) -> str:
    return re.split("[#/:]", str(term))[-1]
