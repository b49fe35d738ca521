"""What one reader may see."""

from collections.abc import Iterable

from loregraph.lore.model import Record
from loregraph.retrieval.cards import ClaimCard, Dispute, DocumentCard, EntityCard, PassageCard


class Sight:
    """Each method passes over ids that are hidden, deleted or unknown, and keeps their order."""

    is_author: bool
    truth_blind: bool
    character_id: str | None
    day: int | None

    def visible(self, ids: Iterable[str]) -> set[str]:
        """Which of these ids, of any kind, the reader may see."""
        raise NotImplementedError

    def ids(self, kind: type[Record]) -> list[str]:
        """All that the reader may see of ClaimRecord, Entity, Snippet…, oldest first."""
        raise NotImplementedError

    def require(self, kind: type[Record], id: str) -> None:
        """Raise the same NotFound for a hidden id as for an unknown one."""
        raise NotImplementedError

    def disputes(self, ids: Iterable[str]) -> list[Dispute]:
        """The visible open conflicts of these claims, or of those drawn from these snippets."""
        raise NotImplementedError

    def claims(self, ids: Iterable[str]) -> list[ClaimCard]:
        raise NotImplementedError

    def entities(self, ids: Iterable[str]) -> list[EntityCard]:
        raise NotImplementedError

    def snippets(self, ids: Iterable[str]) -> list[PassageCard]:
        raise NotImplementedError

    def documents(self, ids: Iterable[str]) -> list[DocumentCard]:
        raise NotImplementedError
