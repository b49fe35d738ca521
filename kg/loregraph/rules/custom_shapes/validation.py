"""Validating canon against a world's custom shapes."""

import re
from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Set
from typing import Any, NamedTuple

from rdflib import RDF, RDFS, SH, SKOS, XSD, Graph, Literal, URIRef
from rdflib.term import Node, XSDToPython

from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Gap, Violation
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Ontology
from loregraph.lore.statements import ANY, ENTITY, Key, Statement, object_text_of
from loregraph.rules.custom_shapes.loading import (
    ANY_PREDICATE,
    Check,
    PathStep,
    ShapePlan,
    plan_of,
)
from loregraph.rules.neighbourhood import Neighbourhood
from loregraph.rules.shacl import CoreShapes
from loregraph.rules.shapes import Wording
from loregraph.store.terms import THING, id_of, lore_iri, name_in

_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?", re.ASCII)
_ORDERINGS = (
    *(SH.minInclusive, SH.maxInclusive, SH.minExclusive, SH.maxExclusive),
    *(SH.lessThan, SH.lessThanOrEquals),
)
_LOCAL = frozenset((RDF.type, RDFS.label, SKOS.altLabel))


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
