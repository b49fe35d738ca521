"""Claims read out of prose, and prose checked against canon."""

from loregraph.canon.roster import Roster
from loregraph.chat import Chat
from loregraph.exchange.prose import pattern, review
from loregraph.ledger.ledger import Ledger
from loregraph.lore.analysis import Checked, Remark, Strategy


class Prose:
    def __init__(self, ledger: Ledger, roster: Roster, chat: Chat) -> None:
        self._ledger = ledger
        self._roster = roster
        self._chat = chat

    def check(self, text: str, at: str | None = None, strategy: Strategy = "pattern") -> Checked:
        """Where a text contradicts canon. Hearsay and dialogue may say what they like."""
        remarks = self.review(text, at, strategy)
        stated = [remark for remark in remarks if remark.stance != "hearsay"]
        findings = [finding for remark in stated for finding in review.findings(remark)]
        return Checked(findings=findings, statements_read=len(remarks))

    def review(
        self, text: str, at: str | None = None, strategy: Strategy = "pattern"
    ) -> list[Remark]:
        """Each statement read in a text. `at`, by default the world's `now`, is its present."""
        at = at or self._ledger.info.now
        if at:
            self._ledger.rulebook.day(at, "at")
        sayings = pattern.read(self._ledger, self._roster.linker(), text)
        return review.remarks(self._ledger, text, sayings, at)
