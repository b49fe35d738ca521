"""GEDCOM 5.5 and 7 family trees: a person is an entity, keyed by their record's id."""

from loregraph.exchange.readers.gedcom.records import recognises
from loregraph.exchange.readers.gedcom.tree import read

__all__ = ["read", "recognises"]
