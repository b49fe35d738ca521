"""A world's prompts, and the answers written from them."""

from loregraph.canon.roster import Roster
from loregraph.chat import Chat
from loregraph.exchange.prose import Prose
from loregraph.ledger.ledger import Ledger
from loregraph.retrieval.retrieval import Retrieval


class Prompts:
    def __init__(
        self, ledger: Ledger, roster: Roster, retrieval: Retrieval, prose: Prose, chat: Chat
    ) -> None:
        self._ledger = ledger
