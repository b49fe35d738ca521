"""RDF in any syntax: a whole world's export, or triples from anywhere."""

from loregraph.exchange.readers.rdf.files import COPY_VERSION, reader, syntax_suggested

__all__ = ["COPY_VERSION", "reader", "syntax_suggested"]
