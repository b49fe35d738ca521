"""A world's ontology in one normal form, which the shapes read and SPARQL can ask about.

OWL can say one thing in many ways. Here each declaration has one form, with no blank nodes.
"""

from collections.abc import Iterator
from urllib.parse import quote, unquote

from loregraph.lore.ontology import Class, Ontology, Predicate
from loregraph.store.terms import LG, LORE, OWL, RDF, RDFS, SKOS, Term, Triple, literal

PAIR = "urn:loregraph:opposites:"


def ontology_triples(ontology: Ontology) -> Iterator[Triple]:
    terms: list[Predicate | Class] = [*ontology.predicates.values(), *ontology.classes.values()]
    for term in terms:
        # A class such as Character|Dragon stands for a union in a domain, and only shapes need it.
        if "|" in term.name:
            continue
        node = LORE[term.name]
        if term.label:
            yield node, SKOS.prefLabel, literal(term.label)
        if term.definition:
            yield node, SKOS.definition, literal(term.definition)
        if isinstance(term, Class):
            yield node, RDF.type, OWL.Class
            yield from class_triples(term)
        else:
            yield node, RDF.type, RDF.Property
            yield from predicate_triples(term)
            yield from opposite_triples(term)


def class_triples(declared: Class) -> Iterator[Triple]:
    node = LORE[declared.name]
    yield from ((node, RDFS.subClassOf, LORE[name]) for name in declared.parents)
    yield from ((node, OWL.disjointWith, LORE[name]) for name in declared.disjoint_with)


def predicate_triples(p: Predicate) -> Iterator[Triple]:
    node = LORE[p.name]
    characteristics = {
        OWL.SymmetricProperty: p.symmetric,
        OWL.InverseFunctionalProperty: p.inverse_functional,
        OWL.IrreflexiveProperty: p.irreflexive,
        OWL.AsymmetricProperty: p.asymmetric,
    }
    marks = {
        LG.dateValued: p.takes == "date",
        LG.timeless: p.timeless,
        LG.startsLife: p.starts_life,
        LG.endsLife: p.ends_life,
        LG.withinLifespan: p.within_lifespan,
        LG.objectIsOlder: p.object_is_older,
        LG.objectIsParent: p.object_is_parent,
        LG.acyclic: p.acyclic,
    }
    relations = {
        RDFS.subPropertyOf: p.parents,
        OWL.inverseOf: p.inverses,
        OWL.propertyDisjointWith: p.disjoint_with,
        LG.incompatibleWith: p.incompatible_with,
        LG.ends: p.ends,
        LG.before: p.before,
        RDFS.domain: p.domain,
        RDFS.range: p.range,
    }
    yield from ((node, RDF.type, kind) for kind, has in characteristics.items() if has)
    yield from ((node, mark, literal(True)) for mark, has in marks.items() if has)
    for relation, names in relations.items():
        yield from ((node, relation, LORE[name]) for name in names)
    for class_name, most in p.all_limits:
        limit = Term(f"<urn:loregraph:limit:{quote(f'{p.name} {class_name} {most}', safe='')}>")
        yield node, LG.limit, limit
        yield limit, LG.forClass, LORE[class_name] if class_name else OWL.Thing
        yield limit, LG.atMost, literal(most)


def opposite_triples(p: Predicate) -> Iterator[Triple]:
    for one, other in p.opposites:
        node = Term(f"<{PAIR}{quote(one, safe='')}/{quote(other, safe='')}>")
        yield LORE[p.name], LG.oppositePair, node
        yield node, LG.pole, literal(one)
        yield node, LG.pole, literal(other)


def pair_of(iri: str) -> tuple[str, str]:
    one, other = iri.removeprefix(PAIR).split("/")
    return unquote(one), unquote(other)
