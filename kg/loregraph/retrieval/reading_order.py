"""What someone who has read only so far has not yet met.

A document's place is its `position`, and a claim's is that of the document that reveals it. An
entity, and each of its names, is placed where it first occurs. What has no place is never unread.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import DocumentRecord, Manuscript, Mention, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.linking import NAMED, Linker
from loregraph.lore.model import Record
from loregraph.lore.names import fold
from loregraph.recency import MostRecent
from loregraph.retrieval.asking import ask
from loregraph.retrieval.following import Follower, Revised
from loregraph.retrieval.names import Names
from loregraph.retrieval.secrets import Secrets
from loregraph.retrieval.versions import Versions
from loregraph.store.terms import LG, id_of

FoldedNames = frozenset[str]
NamesIn = Callable[[str | None], FoldedNames]

_UNORDERED = -1
"""The place of a document with no position, which anyone may have read."""
_READERS_KEPT, _TEXTS_KEPT = 16, 4096
_BEARING = (Entity, DocumentRecord, Manuscript, Snippet, Mention, ClaimRecord)


@dataclass(frozen=True, eq=False)
class Unread:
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


NOTHING_UNREAD = Unread()


class ReadingOrder(Follower):
    """It keeps the names that each text holds, and asks the store for the rest after a write."""

    def __init__(self, ledger: Ledger, names: Names, secrets: Secrets) -> None:
        super().__init__(ledger)
        self._names, self._secrets = names, secrets

    def after(self, position: int, *, public: bool) -> Unread:
        """The same object for as long as no write bears on it.

        For the `public`, what occurs in a secret has not occurred.
        """
        with self._lock:
            self._secrets.catch_up()
            self.catch_up()
            public = public and bool(self._secrets.hidden or self._secrets.entities)
            if (position, public) not in self._unread:
                self._unread[position, public] = self._work_out(position, public)
            return self._unread[position, public]

    def names_in(self, text: str) -> FoldedNames:
        with self._lock:
            self.catch_up()
            return self._find(text)

    def _load(self, clock: int) -> None:
        names = {name for entity in self._names.every() for name in entity.names}
        self._linker = Linker((fold(name), name, True) for name in sorted(names))
        self._find_again: NamesIn = lru_cache(_TEXTS_KEPT)(self._find)
        self._in_texts: dict[str, FoldedNames] = {}
        """By the id of a document's text or of a snippet. Each is searched when first needed."""
        self._in_claims: dict[str, FoldedNames] = {}
        self._take(self._ledger.each(ClaimRecord))

    def _mend(self, news: list[Revised], clock: int) -> None:
        if any(map(_changes_names, news)):
            self._load(clock)
        elif any(isinstance(new, _BEARING) for _, new in news) or self._rules_changed():
            for _, new in news:
                self._in_texts.pop(new.id, None)
            self._take(new for _, new in news if isinstance(new, ClaimRecord))

    def _rules_changed(self) -> bool:
        """A new wording of a relation can make its claims secret."""
        return self._rulebook is not self._ledger.rulebook

    def _take(self, claims: Iterable[ClaimRecord]) -> None:
        self._rulebook = self._ledger.rulebook
        self._places: _Places | None = None
        self._unread = MostRecent[tuple[int, bool], Unread](_READERS_KEPT)
        for claim in claims:
            label = claim.source.label if claim.source else None
            texts = (claim.predicate.replace("_", " "), claim.object_text, claim.context, label)
            self._in_claims.pop(claim.id, None)
            if names := FoldedNames().union(*map(self._find_again, texts)):
                self._in_claims[claim.id] = names

    def _find(self, text: str | None) -> FoldedNames:
        links = self._linker.find(text) if text else ()
        return frozenset(link.entity_ids[0] for link in links if link.confidence >= NAMED)

    def _work_out(self, position: int, public: bool) -> Unread:
        places = self._places = self._places or _Places(self._ledger)
        hidden: Container[str] = self._secrets.hidden if public else ()
        reworded = self._secrets.entities if public else {}
        entities = [reworded.get(e.id, e) for e in self._names.every() if e.id not in hidden]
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
        ids |= {id_of(iri) for iri, _ in ask(self._ledger, "claims_naming", strangers)}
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
        return Unread(frozenset(ids), names, {**reworded, **changed}, drawn)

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
                self._in_texts[id] = self._find(record.text)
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
        for claim, entity_iri in ask(self._ledger, "claims_naming", met.keys() - in_text.keys()):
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
        for iri, link, value in ask(ledger, "reading_order"):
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
        rows = ask(self._ledger, "parties", self._revealed.keys() & self.of.keys())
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


def _changes_names(revised: Revised) -> bool:
    old, new = revised
    return isinstance(new, Entity) and (old is None or revised.differs_in("names", "gone"))


def _lower(places: dict[str, int], key: str, place: int) -> None:
    places[key] = min(place, places.get(key, place))
