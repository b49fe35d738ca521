"""Statements as the RDF that the shapes judge, with their entities and their rules."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from urllib.parse import quote

from loregraph.ledger.vocabulary import class_triples, opposite_triples, predicate_triples
from loregraph.lore.dates import DOOM
from loregraph.lore.entity import Entity
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Predicate
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import DAYS, TEXT, Statement
from loregraph.store.terms import LG, LORE, OWL, RDF, Term, Triple, literal, ntriples, thing

STATEMENT = "urn:loregraph:statement:"
_TRUE = literal(True)
_quoted = lru_cache(maxsize=256)(quote)
_common = lru_cache(maxsize=256, typed=True)(literal)


def iri(s: Statement) -> str:
    # With a slash in it, rdflib would remember each claim's id as a namespace, for good.
    return f"{STATEMENT}{s.claim.id}.{s.number}"


def scene(
    statements: Iterable[Statement],
    entities: Mapping[str, Entity],
    rulebook: Rulebook,
    with_classes: bool = True,
) -> str:
    """N-Triples for some statements. Only the rule `type` needs the class hierarchy."""
    ontology = rulebook.ontology
    triples: list[Triple] = []
    predicates, present = {}, set()
    for s in statements:
        node = Term(f"<{iri(s)}>")
        triples += [(node, name, value) for name, value in _properties(s, rulebook)]
        predicates[s.predicate.name] = s.predicate
        present.update(s.claim.entity_ids)
    for id in present:
        node, entity = thing(id), entities[id]
        classes = ontology.lineage(ontology.class_name(entity.type))
        triples += [(node, RDF.type, kind) for kind in (OWL.Thing, *(LORE[c] for c in classes))]
        triples += [(node, LG.named, literal(text_key(name))) for name in entity.names]
    if with_classes:
        triples += [t for declared in ontology.classes.values() for t in class_triples(declared)]
    return ntriples(triples) + "".join(map(_rules_of, predicates.values()))


@lru_cache(maxsize=1024)
def _rules_of(predicate: Predicate) -> str:
    return ntriples([*predicate_triples(predicate), *opposite_triples(predicate)])


def _properties(s: Statement, rulebook: Rulebook) -> Iterator[tuple[Term, Term]]:
    assert s.span is not None
    yield LG.about, thing(s.subject)
    yield LG.says, LORE[s.predicate.name]
    yield LG.value, _value(s)
    yield LG.holds, _common(s.holds)
    yield LG.slot, _slot(s.subject, s.predicate)
    yield LG["from"], _common(s.span.start)
    yield LG.until, _common(s.span.end)
    yield LG.context, _common(s.context or "")
    if s.holds and s.object_id:
        yield LG.next, _slot(s.object_id, s.predicate)
    if s.span.end == DOOM:
        yield LG.endless, _TRUE
    if start := rulebook.date(s.claim.valid_from):
        yield LG.startsBy, literal(start.last)
    if s.date:
        yield LG.firstDay, literal(s.date.first)
        yield LG.lastDay, literal(s.date.last)
    if s.is_unsourced_denial:
        yield LG.unsourcedDenial, _TRUE


def _value(s: Statement) -> Term:
    if s.object_id:
        return thing(s.object_id)
    if s.value[0] == DAYS:
        return Term(f"<urn:loregraph:days:{s.value[1:]}>")
    return literal(s.value[1:]) if s.value[0] == TEXT else _TRUE


def _slot(subject: str, predicate: Predicate) -> Term:
    return Term(f"<urn:loregraph:slot:{subject}/{_quoted(predicate.name)}>")
