"""Who knows what."""

from loregraph.ledger.ledger import Ledger


class Beliefs:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
