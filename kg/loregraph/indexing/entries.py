"""Records as the index takes them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache
from typing import Any

from loregraph.canon.claim_filter import readable_days
from loregraph.canon.links import text_keys
from loregraph.canon.names import name_keys
from loregraph.ledger.encoding import KIND_NAMES, encode
from loregraph.ledger.index import Entry, about_key, digest
from loregraph.ledger.view import View
from loregraph.lore.belief import Belief
from loregraph.lore.claim import MENTIONED, ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.dates import DOOM
from loregraph.lore.document import DocumentRecord, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.model import Record, microseconds
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Predicate
from loregraph.retrieval.corrections import Succession, correction_keys
from loregraph.retrieval.retrieval import TAG
from loregraph.retrieval.search import searchable
from loregraph.retrieval.visibility import DISPUTES
from loregraph.store.terms import LG
from loregraph.views.timeline import event_of

Get = Callable[[Iterable[str]], Mapping[str, Record]]

_RANKS = {"CANON_TRUE": 0, "UNKNOWN": 1, "IN_WORLD_TRUE": 2, "DISPUTED": 3, "CANON_FALSE": 4}
_COPIED = (ClaimRecord, Entity, Snippet, DocumentRecord, ConflictRecord, Belief)
# The fields that other records' entries or secrecy depend on.
_SHARED: dict[type[Record], tuple[str, ...]] = {
    Entity: ("names", "type", "secret", "deleted", "merged_into"),
    DocumentRecord: (
        "title",
        "author",
        "in_world_date",
        "kind",
        "mode",
        "position",
        "secret",
        "deleted",
    ),
}


def entries(
    view: View, get: Get, records: Collection[Record], successions: Mapping[str, Succession]
) -> list[Entry]:
    """`get` gives the other records that they need, and may have some at hand."""
    maker = _Maker(view, get, records, successions)
    return [maker.entry(record) for record in records]


class _Maker:
    def __init__(
        self,
        view: View,
        get: Get,
        records: Collection[Record],
        successions: Mapping[str, Succession],
    ) -> None:
        self._rulebook, self._successions = view.rulebook, successions
        self._predicate = cache(self._with_wording)
        needed: set[str | None] = set()
        for record in records:
            if isinstance(record, ClaimRecord):
                needed.update(record.entity_ids)
                needed.add(record.snippet_id if record.id in successions else None)
            elif isinstance(record, Snippet):
                needed.add(record.document_id)
            elif isinstance(record, ConflictRecord) and record.status == "open":
                needed |= record.claim_ids
        self._others: Mapping[str, Any] = get(filter(None, needed))
        self._mentioned: defaultdict[str, set[str]] = defaultdict(set)
        snippets = [record.id for record in records if isinstance(record, Snippet)]
        for mention in view.referring(Mention, LG.snippet, snippets) if snippets else ():
            self._mentioned[mention.snippet_id].add(mention.entity_id)

    def entry(self, record: Record) -> Entry:
        shared = _SHARED.get(type(record), ())
        common: dict[str, Any] = {
            "id": record.id,
            "record": encode(record) if isinstance(record, _COPIED) else None,
            "kind": KIND_NAMES[type(record)],
            "gone": record.gone,
            "sequence": record.sequence,
            "revision": microseconds(record.updated_at),
            "digest": digest(repr([getattr(record, name) for name in shared])) if shared else 0,
        }
        match record:
            case ClaimRecord():
                return self._claim(record, common | {"digest": record.secret})
            case Entity():
                return self._entity(record, common)
            case Snippet():
                return self._snippet(record, common)
            case ConflictRecord():
                return self._conflict(record, common)
            case DocumentRecord():
                return Entry(**common, start=DOOM if record.position is None else record.position)
            case Belief():
                return Entry(**common, subject=record.entity_id, object=record.claim_id)
            case Mention():
                return Entry(**common, source=record.snippet_id)
        return Entry(**common)

    def _claim(self, claim: ClaimRecord, common: dict[str, Any]) -> Entry:
        predicate, wording = self._predicate(claim.predicate)
        days, event = readable_days(claim, self._rulebook), event_of(claim, self._rulebook)
        keys, succession = text_keys(claim), self._successions.get(claim.id)
        if not claim.gone:
            keys |= {about_key("Claim", id): 0 for id in claim.entity_ids}
        if succession and predicate.name != MENTIONED:
            keys |= correction_keys(claim, self._others.get(claim.snippet_id or ""))
        entry = Entry(
            **common,
            keys=keys,
            state=claim.state,
            truth=claim.truth_status,
            subject=claim.subject_entity_id,
            object=claim.object_entity_id,
            source=claim.snippet_id,
            type=predicate.name,
            context=text_key(claim.context) if claim.context else None,
            successor=succession.successor if succession else None,
            prevalence=claim.belief_prevalence,
            start=days.start,
            end=days.stop,
            day=event.day if event else DOOM,
            rank=_RANKS[claim.truth_status],
        )
        if claim.state != "active" or predicate.name == MENTIONED:
            return entry
        named: list[Entity] = [self._others[id] for id in claim.entity_ids]
        return searchable(
            entry,
            text=f"{wording} {claim.object_text or ''}",
            names=[entity.canonical_name for entity in named],
            private_names=[alias for entity in named for alias in entity.aliases],
        )

    def _with_wording(self, written: str) -> tuple[Predicate, str]:
        """A predicate, and each word of the ways to say it."""
        predicate = self._rulebook.ontology.predicate(written)
        ways = [predicate.reads, predicate.label, predicate.name, *sorted(predicate.aliases)]
        return predicate, " ".join(dict.fromkeys(" ".join(ways).replace("_", " ").split()))

    def _entity(self, entity: Entity, common: dict[str, Any]) -> Entry:
        class_name = self._rulebook.ontology.class_name(entity.type)
        entry = Entry(**common, type=class_name, rank=entity.is_fiction)
        if entity.gone:
            return entry
        return searchable(
            entry._replace(
                keys=name_keys(entity) | {TAG + text_key(tag): 0 for tag in entity.tags},
                details={"names": entity.names, "secret": entity.secret},
            ),
            text=entity.type,
            names=[entity.canonical_name],
            private="\n\n".join(filter(None, [entity.summary, entity.description, *entity.tags])),
            private_names=entity.aliases,
            about=[entity.id],
        )

    def _snippet(self, snippet: Snippet, common: dict[str, Any]) -> Entry:
        document: DocumentRecord = self._others[snippet.document_id]
        entry = Entry(
            **common,
            source=document.id,
            type=text_key(document.kind),
            start=snippet.start_char,
            end=snippet.end_char,
            rank=document.mode != "STRICT",
        )
        if snippet.gone or snippet.retired:
            return entry
        about = self._mentioned[snippet.id]
        return searchable(entry, text=snippet.text, names=[document.title], about=about)

    def _conflict(self, conflict: ConflictRecord, common: dict[str, Any]) -> Entry:
        sides = conflict.claim_ids if conflict.status == "open" else ()
        ids = [*sides, *(self._others[side].snippet_id for side in sides), sides and conflict.id]
        keys = {DISPUTES + id: 0 for id in ids if id}
        return Entry(**common, keys=keys, state=conflict.status, type=conflict.rule)
