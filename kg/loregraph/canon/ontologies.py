"""A world's ontology: reading it, and changing it safely."""

from loregraph.ledger.ledger import Ledger


class WorldOntology:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
