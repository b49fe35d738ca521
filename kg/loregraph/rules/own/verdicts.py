"""What a world's own shapes find, in the form that every rule's findings have."""

import re
from collections.abc import Collection, Iterator

from rdflib import RDFS, SH, Graph, Literal, URIRef
from rdflib.term import Node

from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Gap, Violation
from loregraph.lore.entity import Entity
from loregraph.rules.neighbourhood import Neighbourhood
from loregraph.rules.own.judging import OwnShapes, Result
from loregraph.rules.wording import Wording
from loregraph.store.terms import THING, id_of

_VARIABLE = re.compile(r"\{[?$](this|value)\}")
_REMEDY = "Change the claim, or the world's shapes."


def own_violations(
    view: View, neighbourhood: Neighbourhood, claims: Collection[ClaimRecord]
) -> Iterator[tuple[Violation, bool]]:
    """Each violation that involves one of these claims, and whether it is only a warning."""
    shapes, judged = OwnShapes(neighbourhood, view.rulebook), {claim.id for claim in claims}
    for result, statements in shapes.breaches(neighbourhood.statements_of(claims)):
        involved = {s.claim.id: s.claim for s in statements}
        entities = neighbourhood.entities_of(statements)
        wording = Wording(involved, entities, view.rulebook.ontology, judged)
        message = _message(shapes.plan.graph, result, neighbourhood)
        violation = wording.of_claims(_rule(result), f"{message.rstrip('.')}: ", _REMEDY)
        yield violation, result.severity != SH.Violation


def own_gaps(view: View, claims: Collection[ClaimRecord]) -> Iterator[tuple[Gap, bool]]:
    """What the shapes ask of each entity that these claims do not give."""
    neighbourhood = Neighbourhood(view, among=claims)
    entities = view.every(Entity)
    shapes = OwnShapes(neighbourhood, view.rulebook)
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
