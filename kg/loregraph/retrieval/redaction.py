"""Making cards from records, less what a reader may not know."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import cache
from typing import Any

from loregraph.lore.claim import ClaimRecord, Source
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import DocumentRecord, Mention, Snippet, SnippetCard
from loregraph.lore.entity import Entity
from loregraph.lore.model import R, Record, V, Value
from loregraph.lore.ontology import Ontology
from loregraph.lore.sentences import sentence
from loregraph.retrieval.cards import ClaimCard, Dispute, DocumentCard, EntityCard, PassageCard
from loregraph.retrieval.caveats import caveat
from loregraph.retrieval.dossier import Dossier


class Clearance(IntEnum):
    CHARACTER = 0
    PLAYER = 1
    PUBLIC = 2
    AUTHOR = 3


# A card's required fields are for everyone. Each of the others is the author's, unless listed here.
_FOR_PLAYERS = {"aliases", "summary", "description", "tags"}
_FOR_THE_PUBLIC = _FOR_PLAYERS | {
    *("truth_status", "state", "belief_prevalence", "is_fiction", "reliability_label"),
    *("document_kind", "document_mode", "kind", "mode"),
}
_SHOWN = {
    Clearance.CHARACTER: set(),
    Clearance.PLAYER: _FOR_PLAYERS,
    Clearance.PUBLIC: _FOR_THE_PUBLIC,
}


class Redaction:
    """A dossier as one reader sees it."""

    def __init__(
        self,
        dossier: Dossier,
        clearance: Clearance,
        allowed: Callable[[Record], bool],
        holds: Callable[[ClaimRecord], bool],
        ontology: Ontology,
    ) -> None:
        self._dossier, self._clearance, self._ontology = dossier, clearance, ontology
        self._allowed, self._holds = allowed, holds
        self._conflicts: dict[str, list[ConflictRecord]] = {}
        """The open conflicts with no hidden side: by their own ids, their claims' and snippets'."""
        for conflict in dossier.conflicts:
            sides = dossier.of(ClaimRecord, conflict.claim_ids)
            if all(map(allowed, sides)):
                snippets = {side.snippet_id for side in sides if side.snippet_id}
                for id in (conflict.id, *conflict.claim_ids, *snippets):
                    self._conflicts.setdefault(id, []).append(conflict)

    def sees(self, record: Record) -> bool:
        if isinstance(record, ClaimRecord):
            # To show a staged claim without its conflict would be to say that it has a secret one.
            in_play = record.state == "active" or record.id in self._conflicts
            is_author = self._clearance == Clearance.AUTHOR
            return (in_play or is_author) and self._allowed(record) and self._holds(record)
        if isinstance(record, ConflictRecord):
            return record.id in self._conflicts
        if isinstance(record, Mention):
            # Its text may be an alias, which a character is not told.
            ends = self._seen(Record, [record.snippet_id, record.entity_id])
            return len(ends) == 2 and not record.gone and self._clearance > Clearance.CHARACTER
        return isinstance(record, Entity | Snippet | DocumentRecord) and self._allowed(record)

    def entities(self, ids: Iterable[str]) -> list[EntityCard]:
        return [
            _card(EntityCard, self._clearance, vars(e), entity_id=e.id, reliability_label="CANON")
            for e in self._seen(Entity, ids)
        ]

    def snippets(self, ids: Iterable[str]) -> list[PassageCard]:
        cards = [
            SnippetCard.of(snippet, document, snippet.id in self._conflicts)
            for snippet in self._seen(Snippet, ids)
            for document in self._dossier.of(DocumentRecord, [snippet.document_id])
        ]
        return [_card(PassageCard, self._clearance, vars(card)) for card in cards]

    def claims(self, ids: Iterable[str]) -> list[ClaimCard]:
        return [self._claim(claim) for claim in self._seen(ClaimRecord, ids)]

    def rivals(self, id: str) -> list[ClaimRecord]:
        """The staged claims that wait on a conflict with this one."""
        sides = [side for conflict in self._conflicts.get(id, ()) for side in _sides(conflict)]
        return [claim for claim in self._seen(ClaimRecord, sides) if claim.state == "staged"]

    def disputes(self, ids: Iterable[str]) -> list[Dispute]:
        seen = [r.id for r in self._dossier.of(Record, ids) if self._allowed(r) or self.sees(r)]
        conflicts = {c.id: c for id in seen for c in self._conflicts.get(id, ())}
        disputes = []
        for conflict in conflicts.values():
            sides = [self._claim(c) for c in self._dossier.of(ClaimRecord, _sides(conflict))]
            disputes.append(Dispute(caveat=caveat(conflict.id, sides), sides=sides))
        return disputes

    def _seen(self, kind: type[R], ids: Iterable[str | None]) -> list[R]:
        return [record for record in self._dossier.of(kind, ids) if self.sees(record)]

    def _claim(self, claim: ClaimRecord) -> ClaimCard:
        speakers = self._seen(Entity, [claim.claimed_by_entity_id])
        snippets = self._seen(Snippet, [claim.snippet_id])
        documents = self._dossier.of(DocumentRecord, [s.document_id for s in snippets])
        source = claim.source
        if source and self._clearance < Clearance.AUTHOR:
            source = Source(label=source.label) if source.label else None
        witnesses = [
            *(speaker.canonical_name for speaker in speakers),
            *(document.title for document in documents),
            (source.label or str(source)) if source else "",
        ]
        entities = {entity.id: entity for entity in self._dossier.of(Entity, claim.entity_ids)}
        return _card(
            ClaimCard,
            self._clearance,
            vars(claim),
            claim_id=claim.id,
            text=sentence(claim, entities, self._ontology),
            snippet_id=claim.snippet_id if snippets else None,
            claimed_by_entity_id=claim.claimed_by_entity_id if speakers else None,
            source=source,
            attribution=", ".join(dict.fromkeys(filter(None, witnesses))) or None,
            reintroduced_claim=claim.id in self._conflicts,
        )


def document_card(document: DocumentRecord, text: str | None, clearance: Clearance) -> DocumentCard:
    return _card(DocumentCard, clearance, vars(document), document_id=document.id, text=text)


def _sides(conflict: ConflictRecord) -> list[str]:
    return [*conflict.conflicting_claim_ids, conflict.claim_id]


def _card(kind: type[V], clearance: Clearance, fields: dict[str, Any], /, **more: Any) -> V:
    given = fields | more
    return kind(**{name: given[name] for name in _fields(kind, clearance) if name in given})


@cache
def _fields(kind: type[Value], clearance: Clearance) -> list[str]:
    return [
        name
        for name, field in kind.model_fields.items()
        if clearance == Clearance.AUTHOR or field.is_required() or name in _SHOWN[clearance]
    ]
