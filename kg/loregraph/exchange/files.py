"""A world's imports and exports."""

from loregraph.canon.roster import Roster
from loregraph.ledger.ledger import Ledger
from loregraph.retrieval.retrieval import Retrieval


class Files:
    def __init__(self, ledger: Ledger, roster: Roster, retrieval: Retrieval) -> None:
        self._ledger = ledger
