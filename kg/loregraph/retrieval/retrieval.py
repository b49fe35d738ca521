"""A world's search."""

from collections.abc import Callable
from pathlib import Path

from loregraph.canon.roster import Roster
from loregraph.ledger.ledger import Ledger
from loregraph.retrieval.question import Audience, Question, Retrieved
from loregraph.retrieval.search import Embedder
from loregraph.retrieval.sight import Sight


class Retrieval:
    def __init__(
        self, ledger: Ledger, roster: Roster, embedder: Callable[[], Embedder], folder: Path
    ) -> None:
        self._ledger = ledger

    def retrieve(self, question: Question) -> Retrieved:
        raise NotImplementedError

    def sight(
        self, audience: Audience = "author", as_entity_id: str | None = None, at: str | None = None
    ) -> Sight:
        """With no `at`, all times are read, but a character is read at the world's `now`."""
        raise NotImplementedError

    def close(self) -> None:
        pass
