"""What someone who has read only so far has not yet met.

A document's place is its `position`, and a claim's is that of the document that reveals it. An
entity, and each of its names, is placed where it first occurs. What has no place is never unread.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from loregraph.caches import MostRecent
from loregraph.canon.names import all_names
from loregraph.ledger.index import Index
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import DocumentRecord, Manuscript, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.linking import NAMED, Linker
from loregraph.lore.model import Record
from loregraph.lore.names import fold
from loregraph.retrieval.secrets import reworded
from loregraph.retrieval.versions import Versions
from loregraph.store.terms import LG, id_of

FoldedNames = frozenset[str]
NamesIn = Callable[[str | None], FoldedNames]

_UNORDERED = -1
"""The place of a document with no position, which anyone may have read."""
_READERS_KEPT, _TEXTS_KEPT = 16, 4096
_BEARING = ("Entity", "Document", "Manuscript", "Snippet", "Mention", "Claim")
_QUERIES = Path(__file__).with_name("queries")


@dataclass(frozen=True, eq=False)
class UnreadRecords:
    """What lies beyond one position."""

    ids: frozenset[str] = frozenset()
    """Documents, snippets, claims and entities."""
    names: FoldedNames = frozenset()
    entities: Mapping[str, Entity] = field(default_factory=dict)
    """The entities that have been met but hold one of those names, less what holds it."""
    drawn_early: Mapping[str, ClaimRecord] = field(default_factory=dict)
    """The unread claims whose snippets have been read, as if deleted, so as to label no snippet."""
    _versions: dict[Versions, Versions] = field(default_factory=dict)

    def beside(self, versions: Versions) -> Versions:
        """A reader's versions of the claims, with these among them."""
        if versions not in self._versions:
            claims = {**versions.claims, **self.drawn_early}
            self._versions[versions] = Versions(claims, versions.conflicts)
        return self._versions[versions]


NOTHING_UNREAD = UnreadRecords()


def unread_after(ledger: Ledger, index: Index, position: int, *, public: bool) -> UnreadRecords:
    """The same object for as long as no write bears on it.

    For the `public`, what occurs in a secret has not occurred.
    """
    return _order(ledger, index).after(position, public)


def names_in_text(ledger: Ledger, index: Index, text: str) -> FoldedNames:
    return _order(ledger, index).find(text)


def _order(ledger: Ledger, index: Index) -> "_ReadingOrder":
    order = index.cached("reading order", (), lambda: _ReadingOrder(ledger, index), "names")
    order.update()
    return order


class _ReadingOrder:
    """It keeps the names that each text holds, and asks the store for the rest after a write."""

    def __init__(self, ledger: Ledger, index: Index) -> None:
        self._ledger, self._index, self._version = ledger, index.stored, index.version
        self._linker = Linker((fold(name), name, True) for name in sorted(set(all_names(ledger))))
        self._find_again: NamesIn = lru_cache(_TEXTS_KEPT)(self.find)
        self._in_texts: dict[str, FoldedNames] = {}
        """By the id of a document's text or of a snippet. Each is searched when first needed."""
        self._in_claims: dict[str, FoldedNames] = {}
        self._read_claims(ledger.each(ClaimRecord))

    def update(self) -> None:
        index = self._index
        rows = index.changed_since(self._version)
        if len(rows) and len(rows := rows[index.having(kind=_BEARING)[rows]]):
            for id in index.ids(rows):
                self._in_texts.pop(id, None)
            claims = index.ids(rows[index.having(kind="Claim")[rows]])
            self._read_claims(self._ledger.get(ClaimRecord, claims).values())
        self._version = index.version

    def after(self, position: int, public: bool) -> UnreadRecords:
        public = public and bool(self._index["hidden"].any() or reworded(self._index))
        if (position, public) not in self._unread:
            self._unread[position, public] = self._work_out(position, public)
        return self._unread[position, public]

    def _read_claims(self, claims: Iterable[ClaimRecord]) -> None:
        self._places: _Places | None = None
        self._unread = MostRecent[tuple[int, bool], UnreadRecords](_READERS_KEPT)
        for claim in claims:
            label = claim.source.label if claim.source else None
            texts = (claim.predicate.replace("_", " "), claim.object_text, claim.context, label)
            self._in_claims.pop(claim.id, None)
            if names := FoldedNames().union(*map(self._find_again, texts)):
                self._in_claims[claim.id] = names

    def find(self, text: str | None) -> FoldedNames:
        links = self._linker.find(text) if text else ()
        return frozenset(link.entity_ids[0] for link in links if link.confidence >= NAMED)

    def _work_out(self, position: int, public: bool) -> UnreadRecords:
        places = self._places = self._places or _Places(self._ledger)
        index, ledger = self._index, self._ledger
        hidden = set(index.ids(np.flatnonzero(index["hidden"])) if public else ())
        redacted = reworded(index) if public else {}
        stored = index.cached("every entity", (), lambda: ledger.every(Entity), "entities")
        entities = [redacted.get(e.id, e) for e in stored if e.id not in hidden]
        first_named = self._first_named(places, hidden)
        met = self._first_met(entities, first_named, places, hidden)
        strangers = {id for id, place in met.items() if place > position}
        known = {
            entity.id: _under_known_names(entity, first_named, position)
            for entity in entities
            if entity.id not in strangers
        }
        names = frozenset(fold(name) for entity in entities for name in entity.names).difference(
            (fold(name) for entity in known.values() for name in entity.names),
            (name for name, place in first_named.items() if place <= position),
        )
        ids = {id for id, place in places.of.items() if place > position} | strangers
        ids |= {id_of(iri) for iri, _ in self._ledger.ask(_QUERIES / "claims_naming.rq", strangers)}
        ids |= {id for id, held in self._in_claims.items() if id not in places.of and held & names}
        if public:
            # A character may know of a secret entity, which occurs only in secrets.
            ids |= {id for id in self.after(position, public=False).ids if id in hidden}
        seen = {id: self._less_names(entity, names) for id, entity in known.items()}
        changed = {e.id: seen[e.id] for e in entities if seen.get(e.id, e) is not e}
        early = [id for id, snippet in places.sources.items() if id in ids and snippet not in ids]
        drawn = {
            c.id: c.but(state="deleted") for c in self._ledger.get(ClaimRecord, early).values()
        }
        return UnreadRecords(frozenset(ids), names, {**redacted, **changed}, drawn)

    def _first_named(self, places: "_Places", hidden: Container[str]) -> dict[str, int]:
        """Where each name first stands in a title or a text."""
        ledger = self._ledger
        documents = [d for d in places.documents if d.id not in hidden]
        partly_hidden = {id for snippet, id in places.snippets.items() if snippet in hidden}
        texts = {d.id: [d.manuscript_id] for d in documents if d.id not in partly_hidden}
        for snippet in ledger.referring(Snippet, LG.document, partly_hidden):
            if not snippet.retired and snippet.id not in hidden:
                texts.setdefault(snippet.document_id, []).append(snippet.id)
        unsearched = {id for ids in texts.values() for id in ids} - self._in_texts.keys()
        for id, record in ledger.get(Record, unsearched).items():
            if isinstance(record, Manuscript | Snippet):
                self._in_texts[id] = self.find(record.text)
        first: dict[str, int] = {}
        for document in (d for d in documents if d.id in texts):
            held = (self._in_texts.get(id, ()) for id in texts[document.id])
            for name in self._find_again(document.title).union(*held):
                _lower(first, name, places.of.get(document.id, _UNORDERED))
        return first

    def _first_met(
        self,
        entities: list[Entity],
        first_named: Mapping[str, int],
        places: "_Places",
        hidden: Container[str],
    ) -> dict[str, int]:
        """Where each entity first occurs: by a name, a mention, or a claim that is in the order."""
        bearers: defaultdict[str, dict[str, bool]] = defaultdict(dict)
        for entity in entities:
            for name in reversed(entity.names):
                bearers[fold(name)][entity.id] = name == entity.canonical_name
        written = {name: bearers[name] for name in first_named if name in bearers}
        in_text: dict[str, int] = {}
        for name, ids in written.items():
            for id in ids if len(ids) == 1 else ():
                _lower(in_text, id, first_named[name])
        for snippet, id in places.mentions:
            if snippet not in hidden:
                _lower(in_text, id, places.of.get(snippet, _UNORDERED))
        met = dict(in_text)
        for claim, id in places.parties:
            if claim not in hidden:
                _lower(met, id, places.of[claim])
        by_itself = dict(met)
        for name, ids in written.items():
            # A name that several share brings in whose own it is, or else whoever is met first.
            meant = [id for id in ids if ids[id]] or list(ids)
            soonest = min((by_itself[id] for id in meant if id in by_itself), default=None)
            for id in ids:
                if id not in by_itself or (id in meant and by_itself[id] == soonest):
                    _lower(met, id, first_named[name])
                    _lower(in_text, id, first_named[name])
        # One that no text names occurs in its claims alone, and so outside the order if one does.
        for claim, entity_iri in self._ledger.ask(
            _QUERIES / "claims_naming.rq", met.keys() - in_text.keys()
        ):
            if (id := id_of(claim)) not in places.of and id not in hidden:
                met.pop(id_of(entity_iri), None)
        return {entity.id: met[entity.id] for entity in entities if entity.id in met}

    def _less_names(self, entity: Entity, names: FoldedNames) -> Entity:
        """An entity as if the fields that hold one of these names had been left empty."""

        def kept(text: str | None) -> str | None:
            return None if names and names & self._find_again(text) else text

        fields = {
            "summary": kept(entity.summary),
            "description": kept(entity.description),
            "tags": tuple(filter(kept, entity.tags)),
        }
        is_same = all(getattr(entity, name) == value for name, value in fields.items())
        return entity if is_same else entity.but(**fields)


class _Places:
    """The links that put records in the order, as the store has them now."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        links: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for iri, link, value in ledger.ask(_QUERIES / "reading_order.rq"):
            links[link][id_of(iri)] = value if link == "position" else id_of(value)
        self.snippets, self.sources = links["document"], links["source"]
        """Each snippet's document, and each claim's snippet."""
        snippet_of = links["snippet"]
        self.mentions = [
            (snippet_of[m], id) for m, id in links["entity"].items() if m in snippet_of
        ]
        drawn = {id: self.snippets.get(snippet) for id, snippet in self.sources.items()}
        self._revealed = drawn | links["revealed"]
        positions = {id: int(position) for id, position in links["position"].items()}
        self.of = positions | {
            id: positions[document]
            for id, document in (self.snippets | self._revealed).items()
            if document in positions
        }
        """The place of each document, snippet and claim that has one, deleted or not."""

    @cached_property
    def documents(self) -> list[DocumentRecord]:
        return self._ledger.every(DocumentRecord)

    @cached_property
    def parties(self) -> list[tuple[str, str]]:
        """Each living claim that has a place, with its subject, its object and its teller."""
        rows = self._ledger.ask(_QUERIES / "parties.rq", self._revealed.keys() & self.of.keys())
        return [(id_of(claim), id_of(entity)) for claim, entity in rows]


def _under_known_names(entity: Entity, first_named: Mapping[str, int], position: int) -> Entity:
    """Less the names that come later. If its own does, it goes by the one that came first."""
    places = {name: first_named.get(fold(name)) for name in entity.names}
    read = {name: at for name, at in places.items() if at is not None and at <= position}
    later = [f" {fold(name)} " for name, at in places.items() if at is not None and at > position]
    if not later:
        return entity
    names = [n for n in places if n in read or not any(part in f" {fold(n)} " for part in later)]
    name = entity.canonical_name
    if name not in names and read:
        name = min(read, key=read.__getitem__)
    return entity.but(canonical_name=name, aliases=tuple(n for n in names if n != name))


def _lower(places: dict[str, int], key: str, place: int) -> None:
    places[key] = min(place, places.get(key, place))
