"""A graph by its subjects, and what each is called."""

from collections import defaultdict
from collections.abc import Iterable

from loregraph.exchange.rows import Ref
from loregraph.rules.owl.graph import local_name
from loregraph.store.syntax import Node, RdfLiteral, Statement, is_blank
from loregraph.store.terms import PREFIXES, THING

LG, LORE, EVER, RDF, RDFS, OWL, SKOS, PROV, DCTERMS = (
    PREFIXES[name]
    for name in ("lg", "lore", "ever", "rdf", "rdfs", "owl", "skos", "prov", "dcterms")
)
TYPE = RDF + "type"
LABELS = (
    *(RDFS + "label", SKOS + "prefLabel", "http://xmlns.com/foaf/0.1/name"),
    *("https://schema.org/name", "http://schema.org/name"),
)


class Nodes:
    def __init__(self, statements: Iterable[Statement]) -> None:
        self.properties: dict[str, dict[str, dict[Node, None]]] = {}
        for subject, predicate, value in statements:
            if subject not in self.properties:
                self.properties[subject] = defaultdict(dict)
            self.properties[subject][predicate][value] = None
        self._refs: dict[str, Ref | None] = {}

    def values(self, node: str, *predicates: str) -> list[Node]:
        properties = self.properties.get(node, {})
        return [value for predicate in predicates for value in properties.get(predicate, ())]

    def texts(self, node: str, *predicates: str) -> list[str]:
        """Those with no language or in English come first."""
        texts = [value for value in self.values(node, *predicates) if isinstance(value, RdfLiteral)]
        texts.sort(key=lambda text: text.language[:2] not in ("", "en"))
        return [text.value for text in texts if text.value.strip()]

    def text(self, node: str, *predicates: str) -> str | None:
        return next(iter(self.texts(node, *predicates)), None)

    def links(self, node: str, predicate: str) -> list[str]:
        return [value for value in self.values(node, predicate) if isinstance(value, str)]

    def link(self, node: str, predicate: str) -> str:
        return next(iter(self.links(node, predicate)), "")

    def is_secret(self, node: str) -> bool:
        return self.text(node, LG + "secret") in ("true", "1")

    def term_name(self, iri: str) -> str:
        """A class's or a property's name. Outside `lore:` an IRI may be opaque, so labels lead."""
        label = None if iri.startswith(LORE) else self.text(iri, *LABELS)
        return label or local_name(iri)

    def ref(self, node: str) -> Ref | None:
        """The entity that a node is. A blank node has no lasting key, so it needs a name."""
        if node and node not in self._refs:
            name = self.text(node, *LABELS)
            types = [t for t in self.links(node, TYPE) if not t.startswith((LG, OWL, "_:"))]
            type = self.term_name(types[0]) if types else None
            key = (
                None if is_blank(node) else self.text(node, LG + "key") or node.removeprefix(THING)
            )
            name = " ".join((name or (key and local_name(node).replace("_", " ")) or "").split())
            self._refs[node] = Ref(name, key, type) if name or key else None
        return self._refs.get(node)
