"""A query's result, and the formats it comes in."""

from dataclasses import dataclass

from loregraph.errors import BadQuery

# Each media type that a client may ask for, with the format it means. Best first.
TABLE_TYPES = {
    "application/sparql-results+json": "application/sparql-results+json",
    "application/sparql-results+xml": "application/sparql-results+xml",
    "text/csv": "text/csv",
    "text/tab-separated-values": "text/tab-separated-values",
    "application/json": "application/sparql-results+json",
    "application/xml": "application/sparql-results+xml",
}
GRAPH_TYPES = {
    "text/turtle": "text/turtle",
    "application/n-triples": "application/n-triples",
    "application/rdf+xml": "application/rdf+xml",
    "application/ld+json": "application/ld+json",
    "application/json": "application/ld+json",
    "application/xml": "application/rdf+xml",
}


@dataclass(frozen=True)
class Answer:
    """A whole result, serialised in UTF-8."""

    media_type: str
    body: bytes


class NotAcceptable(BadQuery):
    """The result cannot be given in any format that was asked for."""
