"""What one reader may see. Every way of reading but the author's own routes goes through it."""

from collections.abc import Callable, Collection, Iterable

from loregraph.canon.claim_filter import readable_days
from loregraph.ledger.change import Moment
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import missing
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import DocumentRecord, Manuscript, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.model import Record
from loregraph.retrieval.cards import ClaimCard, Dispute, DocumentCard, EntityCard, PassageCard
from loregraph.retrieval.dossier import Dossier
from loregraph.retrieval.minds import Minds
from loregraph.retrieval.question import Audience
from loregraph.retrieval.redaction import Clearance, Redaction, document_card
from loregraph.retrieval.search import Filter
from loregraph.store.terms import LG


class Sight:
    """Each method passes over ids that are hidden, deleted or unknown, and keeps their order."""

    def __init__(
        self,
        ledger: Ledger,
        minds: Minds,
        audience: Audience,
        as_entity_id: str | None,
        at: str | None,
    ) -> None:
        self._ledger, self._minds = ledger, minds
        self._clearance = Clearance[audience.upper()]
        self.character_id: str | None = None
        at = at or (ledger.now if as_entity_id else None)
        self.day = ledger.rulebook.day(at, "at") if at else None
        if as_entity_id:
            living = minds.names.entities([as_entity_id])
            character = living.get(as_entity_id) or ledger.entity(as_entity_id)
            if character.secret and audience != "author":
                raise missing(Entity, as_entity_id)
            self.character_id, self._clearance = character.id, Clearance.CHARACTER
        self.is_author = self._clearance == Clearance.AUTHOR
        self.truth_blind = self._clearance <= Clearance.PLAYER

    def visible(self, ids: Iterable[str]) -> set[str]:
        """Which of these ids, of any kind, the reader may see."""
        return {record.id for record in self._among(self._ledger.get(Record, ids).values())}

    def ids(self, kind: type[Record]) -> list[str]:
        """All that the reader may see of ClaimRecord, Entity, Snippet and so on, oldest first."""
        return [record.id for record in self._among(self._ledger.every(kind))]

    def require(self, kind: type[Record], id: str) -> None:
        """Raise the same NotFound for a hidden id as for an unknown one."""
        if not self._among([self._ledger.one(kind, id)]):
            raise missing(kind, id)

    def disputes(self, ids: Iterable[str]) -> list[Dispute]:
        """The visible open conflicts of these claims, or of those drawn from these snippets."""
        ids = list(ids)
        return self.read(ids).disputes(ids)

    def claims(self, ids: Iterable[str]) -> list[ClaimCard]:
        ids = list(ids)
        return self.read(ids).claims(ids)

    def entities(self, ids: Iterable[str]) -> list[EntityCard]:
        ids = list(ids)
        return self.read(ids).entities(ids)

    def snippets(self, ids: Iterable[str]) -> list[PassageCard]:
        ids = list(ids)
        return self.read(ids).snippets(ids)

    def documents(self, ids: Iterable[str]) -> list[DocumentCard]:
        ids = list(ids)
        found = self._ledger.get(DocumentRecord, ids)
        seen = {record.id for record in self._among(found.values())}
        manuscripts = [found[id].manuscript_id for id in seen] if self.is_author else []
        texts = {m.document_id: m.text for m in self._ledger.get(Manuscript, manuscripts).values()}
        return [
            document_card(found[id], texts.get(id), self._clearance) for id in ids if id in seen
        ]

    def read(self, ids: Collection[str]) -> Redaction:
        """Fetch some records of any kinds at once, to make their cards from."""
        dossier = Dossier(self._ledger, self._minds, ids)
        ontology = self._ledger.rulebook.ontology
        return Redaction(dossier, self._clearance, self._allowed(), self._holds, ontology)

    def search_filter(self) -> Filter:
        """The same test as `visible`, for the search index to apply before it ranks."""
        if self.character_id:
            outlook = self._minds.outlook(self.character_id, self.day)
            return Filter(
                ids=outlook.common,
                also=outlook.also,
                without=outlook.without,
                day=self.day,
                ranked=False,
                private=False,
            )
        if self.is_author:
            return Filter(day=self.day)
        self._minds.secrets.catch_up()
        return Filter(without=self._minds.secrets.hidden, day=self.day, ranked=not self.truth_blind)

    def _allowed(self) -> Callable[[Record], bool]:
        """A test of secrecy and belief, for records that have already been read."""
        if self.is_author:
            return lambda record: not record.gone
        where, secrets = self.search_filter(), self._minds.secrets
        # A write is in the store a moment before its listeners hear of it. Until then it is hidden.
        heard = Moment(
            min(secrets.clock, self._minds.clock) if self.character_id else secrets.clock
        )

        def allowed(record: Record) -> bool:
            if isinstance(record, ClaimRecord) and record.state not in ("active", "staged"):
                return False
            return not record.gone and record.updated_at <= heard.time and where.allows(record.id)

        return allowed

    def _holds(self, claim: ClaimRecord) -> bool:
        return self.day is None or self.day in readable_days(claim, self._ledger.rulebook)

    def _among(self, records: Collection[Record]) -> list[Record]:
        if self.is_author:
            living = [record for record in records if not record.gone]
            return [r for r in living if not isinstance(r, ClaimRecord) or self._holds(r)]
        # These are seen or not according to other records.
        leaning = [
            *(r.id for r in records if isinstance(r, ClaimRecord) and r.state == "staged"),
            *(r.id for r in records if isinstance(r, ConflictRecord)),
            *(id for r in records if isinstance(r, Mention) for id in (r.snippet_id, r.entity_id)),
        ]
        reading = self.read(leaning)
        documents = [r.id for r in records if isinstance(r, DocumentRecord) and self.character_id]
        snippets = self._ledger.referring(Snippet, LG.document, documents)
        opened = {snippet.document_id for snippet in snippets if reading.sees(snippet)}
        return [record for record in records if record.id in opened or reading.sees(record)]
