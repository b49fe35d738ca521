"""RDF terms in N-Triples syntax: the only way that a user's value enters a query."""

import re
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from json.encoder import encode_basestring
from typing import NewType
from urllib.parse import quote, unquote

Term = NewType("Term", str)
Triple = tuple[Term, Term, Term]

PREFIXES = {
    "lg": "https://w3id.org/loregraph/core#",
    "lore": "https://w3id.org/loregraph/lore#",
    "ever": "https://w3id.org/loregraph/ever#",
    "derived": "https://w3id.org/loregraph/derived#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "prov": "http://www.w3.org/ns/prov#",
    "dcterms": "http://purl.org/dc/terms/",
}
THING = "urn:uuid:"

# Everything but ASCII word characters and the letters that RFC 3987 allows in an IRI.
_UNSAFE = re.compile(r"[^\w\-\u00a1-\ud7ff\uf900-\ufdcf\U00020000-\U0002fffd]", re.ASCII)


def _escape(name: str) -> str:
    return _UNSAFE.sub(lambda m: quote(m[0], safe="", errors="replace").replace(".", "%2E"), name)


@lru_cache(maxsize=4096)
def _named(namespace: str, name: str) -> Term:
    return Term(f"<{namespace}{_escape(name)}>")


class Namespace:
    """`LG.state` or `LORE["died_in"]`: a term in one of the known namespaces."""

    def __init__(self, prefix: str) -> None:
        self._iri = PREFIXES[prefix]

    def __getitem__(self, name: str) -> Term:
        return _named(self._iri, name)

    def __getattr__(self, name: str) -> Term:
        term = self.__dict__[name] = self[name]
        return term


LG, LORE, EVER = Namespace("lg"), Namespace("lore"), Namespace("ever")
RDF, RDFS, OWL, XSD = Namespace("rdf"), Namespace("rdfs"), Namespace("owl"), Namespace("xsd")
SKOS, PROV, DCTERMS = Namespace("skos"), Namespace("prov"), Namespace("dcterms")


@lru_cache(maxsize=4096)
def thing(id: str) -> Term:
    """The IRI of a stored thing."""
    return Term(f"<{THING}{_escape(id)}>")


def id_of(iri: str) -> str:
    """The id in the IRI of a stored thing, as a query returns it."""
    return iri[len(THING) :]


def lore_iri(name: str) -> str:
    """The IRI of a class or a predicate, as a query returns it."""
    return LORE[name][1:-1]


def name_in(iri: object, prefix: str = "lore") -> str:
    """The name in an IRI of this namespace, or "" for any other."""
    text, namespace = str(iri), PREFIXES[prefix]
    return unquote(text.removeprefix(namespace)) if text.startswith(namespace) else ""


def literal(value: str | bool | int | float | Decimal | datetime) -> Term:
    """A value as a literal of the matching XSD type."""
    if isinstance(value, str):
        # JSON's escapes are all valid in SPARQL. A parser may expand \u before it finds the
        # string's end, so a backslash that the user typed is never followed by a bare u.
        text = encode_basestring(value)
        return Term(text.replace("\\\\u", "\\\\\\u0075").replace("\\\\U", "\\\\\\u0055"))
    if isinstance(value, bool):
        return Term(f'"{"true" if value else "false"}"^^{XSD.boolean}')
    if isinstance(value, int):
        return Term(f'"{value}"^^{XSD.integer}')
    if isinstance(value, float):
        return Term(f'"{value!r}"^^{XSD.double}')
    if isinstance(value, Decimal):
        return Term(f'"{value:f}"^^{XSD.decimal}')
    return Term(f'"{value.isoformat()}"^^{XSD.dateTime}')


def values(terms: Iterable[Term]) -> str:
    """The inside of a `VALUES ?x { … }` block."""
    return " ".join(terms)


def ntriples(triples: Iterable[Triple]) -> str:
    """Triples as N-Triples, which is also the inside of `INSERT DATA`."""
    return "".join([f"{s} {p} {o} .\n" for s, p, o in triples])
