"""A world's ontology as an OWL file: reading, checking, serving and editing it."""

from loregraph.rules.owl.changes import differences, summary
from loregraph.rules.owl.editing import edit_predicate, upgraded, write
from loregraph.rules.owl.loading import MOST_BYTES, Loaded, load, load_stored, says_the_same
from loregraph.rules.owl.reader import read_ontology, starter

__all__ = [
    "MOST_BYTES",
    "Loaded",
    "differences",
    "edit_predicate",
    "load",
    "load_stored",
    "read_ontology",
    "says_the_same",
    "starter",
    "summary",
    "upgraded",
    "write",
]
