"""A world's search."""

from collections.abc import Callable
from pathlib import Path

from loregraph.canon.roster import Roster
from loregraph.ledger.ledger import Ledger
from loregraph.retrieval.search import Embedder


class Retrieval:
    def __init__(
        self, ledger: Ledger, roster: Roster, embedder: Callable[[], Embedder], folder: Path
    ) -> None:
        self._ledger = ledger

    def close(self) -> None:
        pass
