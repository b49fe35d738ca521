"""The SHACL data graph: statements as RDF, with their entities and their rules."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from urllib.parse import quote

from loregraph.ledger.encoding import (
    class_triples,
    opposite_triples,
    plausibility_triples,
    predicate_triples,
)
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.entity import Entity
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Names, Ontology, Predicate, number_in
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import DAYS, TEXT, Statement
from loregraph.store.terms import LG, LORE, OWL, RDF, Term, Triple, literal, ntriples, thing

STATEMENT = "urn:loregraph:statement:"
_TRUE = literal(True)
_PLAUSIBILITY = ("youngestParent", "oldestMother", "longestLife", "usualLimit")
_quoted = lru_cache(maxsize=256)(quote)
_common = lru_cache(maxsize=256, typed=True)(literal)


def iri(s: Statement) -> str:
    # With a slash in it, rdflib would remember each claim's id as a namespace, for good.
    return f"{STATEMENT}{s.claim.id}.{s.number}"


def data_graph(
    statements: Iterable[Statement],
    entities: Mapping[str, Entity],
    rulebook: Rulebook,
    terms: Container[str] | None = None,
    joined: Mapping[str, Names] = {},
) -> str:
    """N-Triples for some statements.

    Given the `terms` that the shapes use, it leaves out what they would not look at. `joined` has
    the classes that some entities belong to by definition.
    """

    def used(*names: str) -> bool:
        return terms is None or any(name in terms for name in names)

    ontology, triples = rulebook.ontology, list[Triple]()
    optional = [(LG[name], values) for name, values in OPTIONAL.items() if used(name)]
    predicates, present = {}, set[str]()
    for s in statements:
        node = Term(f"<{iri(s)}>")
        triples += [(node, name, value) for name, value in _properties(s)]
        triples += [(node, name, v) for name, values in optional for v in values(s, rulebook)]
        predicates[s.predicate.name] = s.predicate
        present.update(filter(None, (s.subject, s.object_id)))
    for id in present:
        node, entity = thing(id), entities[id]
        own = ontology.class_name(entity.type)
        classes = ontology.lineage(own) | joined.get(id, frozenset())
        triples += [(node, RDF.type, kind) for kind in (OWL.Thing, *(LORE[c] for c in classes))]
        if used("named"):
            triples += [(node, LG.named, literal(text_key(name))) for name in entity.names]
        if used(*_PLAUSIBILITY):
            triples += plausibility_triples(node, ontology.plausibility(own))
    hierarchy = ontology.compiled(_classes) if used("subClassOf", "disjointWith") else ""
    return ntriples(triples) + hierarchy + "".join(map(_rules_of, predicates.values()))


def declarations(ontology: Ontology) -> str:
    """N-Triples for all that a data graph can say of an ontology's predicates and classes."""
    numbers = (
        triple
        for name in ontology.classes
        for triple in plausibility_triples(LORE[name], ontology.plausibility(name))
    )
    rules = "".join(map(_rules_of, ontology.predicates.values()))
    return ontology.compiled(_classes) + rules + ntriples(numbers)


def _classes(ontology: Ontology) -> str:
    return ntriples(t for declared in ontology.classes.values() for t in class_triples(declared))


@lru_cache(maxsize=1024)
def _rules_of(predicate: Predicate) -> str:
    return ntriples([*predicate_triples(predicate), *opposite_triples(predicate)])


def _properties(s: Statement) -> Iterator[tuple[Term, Term]]:
    assert s.span is not None
    yield LG.about, thing(s.subject)
    yield LG.says, LORE[s.predicate.name]
    yield LG.value, _value(s)
    yield LG.holds, _common(s.holds)
    yield LG.slot, _slot(s.subject, s.predicate)
    yield LG["from"], _common(s.span.start)
    yield LG.until, _common(s.span.end)
    yield LG.context, _common(s.context or "")


def _value(s: Statement) -> Term:
    if s.object_id:
        return thing(s.object_id)
    if s.value[0] == DAYS:
        return Term(f"<urn:loregraph:days:{s.value[1:]}>")
    return literal(s.value[1:]) if s.value[0] == TEXT else _TRUE


def _slot(subject: str, predicate: Predicate) -> Term:
    return Term(f"<urn:loregraph:slot:{subject}/{_quoted(predicate.name)}>")


def _given(value: int | Decimal | None) -> list[Term]:
    return [] if value is None else [literal(value)]


def _year(day: int, rulebook: Rulebook) -> list[Term]:
    return [] if day in (DAWN, DOOM) else [literal(rulebook.calendar.in_years(day))]


def _starts_by(s: Statement, rulebook: Rulebook) -> list[Term]:
    start = rulebook.date(s.claim.valid_from)
    return _given(start.last if start else None)


def _means(s: Statement, rulebook: Rulebook) -> list[Term]:
    meant = rulebook.ontology.values_meant(s.predicate.name, s.text) if s.text else ()
    return [literal(value) for value in meant]


def _outside_range(s: Statement, rulebook: Rulebook) -> list[Term]:
    text = s.text or s.claim.object_text or ""
    return [literal(str(r)) for r in s.predicate.data_ranges if text and not r.admits(text)]


OPTIONAL: dict[str, Callable[[Statement, Rulebook], list[Term]]] = {
    "next": lambda s, _: [_slot(s.object_id, s.predicate)] if s.holds and s.object_id else [],
    "toItself": lambda s, _: [_TRUE] * (s.object_id == s.subject),
    "endless": lambda s, _: [_TRUE] * bool(s.span and s.span.end == DOOM),
    "startsBy": _starts_by,
    "firstDay": lambda s, _: _given(s.date.first if s.date else None),
    "lastDay": lambda s, _: _given(s.date.last if s.date else None),
    "firstYear": lambda s, rulebook: _year(s.date.first, rulebook) if s.date else [],
    "lastYear": lambda s, rulebook: _year(s.date.last, rulebook) if s.date else [],
    "number": lambda s, _: _given(number_in(s.text) if s.text else None),
    "means": _means,
    "outsideRange": _outside_range,
    "unsourcedDenial": lambda s, _: [_TRUE] * s.is_unsourced_denial,
}
"""The properties that only some statements have, each with the function that gives its values."""
