"""Canon as a graph of plain triples, fetched only as far as pySHACL asks for it."""

import re
from collections.abc import Iterator, Set
from typing import Any

from rdflib import RDF, RDFS, SH, SKOS, XSD, Graph, Literal, URIRef
from rdflib.term import Node, XSDToPython

from loregraph.lore.ontology import Ontology
from loregraph.lore.statements import ANY, ENTITY, Key, Statement, object_text_of
from loregraph.rules.neighbourhood import Neighbourhood
from loregraph.rules.own.plan import Plan, Step, name_of
from loregraph.store.terms import LORE, THING, id_of

_NUMBER = re.compile(r"[-+]?\d{1,30}(\.\d{1,30})?", re.ASCII)
_ORDERINGS = (
    *(SH.minInclusive, SH.maxInclusive, SH.minExclusive, SH.maxExclusive),
    *(SH.lessThan, SH.lessThanOrEquals),
)
_LOCAL = frozenset((RDF.type, RDFS.label, SKOS.altLabel))


class Canvas(Graph):
    def __init__(self, neighbourhood: Neighbourhood, plan: Plan, ontology: Ontology) -> None:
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
            name = None if predicate is None else name_of(predicate)
            statements = self._statements(subject, name, value)
            found = list(dict.fromkeys(map(self.triple, statements)))
        return (triple for triple in found if value is None or triple[2] == value)

    def follow(self, node: Node, step: Step) -> list[Node]:
        predicate = URIRef(LORE[step.predicate][1:-1])
        if step.backwards:
            return [subject for subject, _, _ in self.triples((None, predicate, node))]
        return [value for _, _, value in self.triples((node, predicate, None))]

    def triple(self, s: Statement) -> tuple[Node, Node, Node]:
        value = URIRef(THING + s.object_id) if s.object_id else self._literal(s)
        self._values.setdefault(value, set()).add(s.value)
        return URIRef(THING + s.subject), URIRef(LORE[s.predicate.name][1:-1]), value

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
            classes = self._ontology.lineage(self._ontology.class_name(entity.type))
            return [URIRef(LORE[name][1:-1]) for name in classes]
        return [
            Literal(name)
            for name in (entity.names[:1] if predicate == RDFS.label else entity.aliases)
        ]

    def _literal(self, s: Statement) -> Literal:
        """Objects are stored as typed. Here one is read as the datatype that its shapes expect."""
        text = object_text_of(s.claim, s.predicate)
        if text is None:
            return Literal(True)
        graph, shapes = self._plan.graph, self._plan.judges.get(s.predicate.name, ())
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
