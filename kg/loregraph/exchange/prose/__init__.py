"""Claims read out of prose, and prose checked against canon."""

from loregraph.canon.roster import Roster
from loregraph.chat import Chat
from loregraph.ledger.ledger import Ledger


class Prose:
    def __init__(self, ledger: Ledger, roster: Roster, chat: Chat) -> None:
        self._ledger = ledger
