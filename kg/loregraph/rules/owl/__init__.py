"""A world's ontology as an OWL file: reading, checking, serving and editing it."""

from loregraph.rules.owl.reader import read_ontology, starter

__all__ = ["read_ontology", "starter"]
