"""Running a world's own shapes, and finding which claims are to blame for a result."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple, cast

from pyshacl import ShapesGraph
from pyshacl.pytypes import RDFNode, SHACLExecutor
from rdflib import RDF, SH, URIRef
from rdflib.term import Node

from loregraph.lore.entity import Entity
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import Statement
from loregraph.rules.neighbourhood import Neighbourhood
from loregraph.rules.own.canvas import Canvas
from loregraph.rules.own.plan import ANY_PREDICATE, Check, Step, name_of, plan_of
from loregraph.store.terms import THING

# Each claim that is ruled out costs a validation, so a larger set is blamed as a whole.
_MOST_TO_SIFT = 24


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
    """One for each claim to blame."""


class OwnShapes:
    def __init__(self, neighbourhood: Neighbourhood, rulebook: Rulebook) -> None:
        self.plan = plan_of(rulebook.shapes)
        self._canvas = Canvas(neighbourhood, self.plan, rulebook.ontology)

    def breaches(self, statements: Collection[Statement]) -> Iterator[Breach]:
        """The results that some of these statements' claims cause, at a moment when they hold."""
        judged = {s.claim.id for s in statements}
        for check, focus in self._touched(statements):
            # What is left of the shapes only forbids, so what passes for all time always passes.
            if not self._validate(check, focus, None, self.plan.relaxed):
                continue
            read, blamed = list(self._canvas.read), set()
            for moment in _moments(read, judged):
                for result in self._validate(check, focus, moment, self.plan.relaxed):
                    for culprits in self._blame(result, moment, judged):
                        if (ids := frozenset(s.claim.id for s in culprits)) not in blamed:
                            blamed.add(ids)
                            yield Breach(result, culprits)

    def gaps(self, entities: Iterable[Entity]) -> Iterator[Result]:
        """The results that no claim is to blame for, such as a value that was never given."""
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
        self._canvas.shown = None
        reached: list[tuple[Hashable, Node]] = []
        for s in statements:
            edges = [self.plan.leaving.get(name, ()) for name in (s.predicate.name, ANY_PREDICATE)]
            if s.holds and any(edges):
                subject, _, value = self._canvas.triple(s)
                reached += [
                    (at, value if step.backwards else subject) for e in edges for at, step in e
                ]
        reached = list(dict.fromkeys(reached))
        seen = set(reached)
        for state, node in reached:
            for earlier, step in self.plan.entering.get(state, ()):
                back = step and Step(step.predicate, not step.backwards)
                for origin in self._canvas.follow(node, back) if back else [node]:
                    if (earlier, origin) not in seen:
                        seen.add((earlier, origin))
                        reached.append((earlier, origin))
        return [
            (check, node) for state, node in reached for check in self.plan.checks.get(state, ())
        ]

    def _blame(
        self, result: Result, moment: list[Statement], judged: Collection[str]
    ) -> Iterator[list[Statement]]:
        """For each judged claim that helps to cause a result, the fewest claims that cause it."""

        def fails(statements: list[Statement]) -> bool:
            return result.identity in self._identities(result.check, result.focus, statements)

        if fails([]):
            return
        touching = [s for s in moment if result.value in self._canvas.triple(s)]
        pool = touching if fails(touching) else moment
        pool = sorted({s.claim.id: s for s in pool}.values(), key=lambda s: -s.claim.sequence)
        for suspect in (s for s in pool if s.claim.id in judged):
            culprits = pool
            if len(pool) > _MOST_TO_SIFT:
                yield pool
                return
            for other in pool:
                if other is not suspect and fails(fewer := [s for s in culprits if s is not other]):
                    culprits = fewer
            if not fails([s for s in culprits if s is not suspect]):
                yield culprits

    def _identities(
        self, check: Check, focus: Node, shown: list[Statement] | None
    ) -> set[Hashable]:
        return {r.identity for r in self._validate(check, focus, shown, self.plan.relaxed)}

    def _validate(
        self, check: Check, focus: Node, shown: list[Statement] | None, shapes: ShapesGraph
    ) -> list[Result]:
        canvas = self._canvas
        canvas.shown = None if shown is None else {s.claim.id for s in shown}
        canvas.read = {}
        if not self._is_target(check.targeted, focus):
            return []
        shape = shapes.lookup_shape_from_node(check.shape)
        _, reports = shape.validate(SHACLExecutor(), canvas, focus=[cast(RDFNode, focus)])
        results = []
        for _, node, triples in reports:
            # pySHACL gives a term together with the graph that it is from.
            terms = [(s, p, o[1] if isinstance(o, tuple) else o) for s, p, o in triples]
            own = {p: o for s, p, o in terms if s == node}
            sources = (own[SH.sourceShape], *[o for _, p, o in terms if p == SH.sourceShape])
            component, severity = own[SH.sourceConstraintComponent], own[SH.resultSeverity]
            results.append(Result(check, focus, own.get(SH.value), component, severity, sources))
        return results

    def _is_target(self, shape: Node, node: Node) -> bool:
        graph, canvas = self.plan.graph, self._canvas
        steps = [Step(name_of(p)) for p in graph.objects(shape, SH.targetSubjectsOf)]
        steps += [Step(name_of(p), True) for p in graph.objects(shape, SH.targetObjectsOf)]
        return (
            (shape, SH.targetNode, node) in graph
            or not self.plan.classes_of(shape).isdisjoint(canvas.objects(node, RDF.type))
            or any(canvas.follow(node, step) for step in steps)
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
