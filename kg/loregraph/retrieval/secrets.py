"""What the public may not see, and why."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Mapping
from functools import cache
from typing import Literal
from urllib.parse import unquote

from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import DocumentRecord, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.linking import NameFinder, readings
from loregraph.lore.model import Record, Value
from loregraph.lore.ontology import Predicate
from loregraph.lore.sentences import sentence
from loregraph.retrieval.asking import ask
from loregraph.retrieval.following import Follower, Revised, affected, dependants
from loregraph.retrieval.names import Names
from loregraph.retrieval.search import Roll
from loregraph.retrieval.secret_names import (
    Named,
    SecretMatcher,
    SecretNames,
    field_words,
    wordings,
)
from loregraph.retrieval.versions import AS_STORED, ConflictIndex, Versions
from loregraph.store.terms import LG, LORE, RDF, id_of, literal

Reasons = frozenset[str]
"""The ids of the secret claims, entities and documents that something would betray."""
Span = tuple[int, int, str]
"""A snippet's start, its end and its id."""
_NONE: Reasons = frozenset()
# A change to one of these bears on the claims and snippets of an entity, a document or a claim.
_INHERITED = ("secret", "deleted", "title", "author", "in_world_date", "kind")


class Cause(Value):
    """A secret that something else would give away."""

    kind: Literal["entity", "document", "claim"]
    id: str
    name: str


class Secrecy(Value):
    """How the public's view of a record differs from the author's."""

    hidden: bool
    """Whether they are shown nothing of it."""
    withheld_fields: tuple[str, ...]
    """The fields of an entity that are left out, wholly or in part."""
    causes: list[Cause]
    text: str
    """The same in plain words."""


PUBLIC = Secrecy(hidden=False, withheld_fields=(), causes=[], text="Players are shown it.")


class Secrets(Follower):
    """The answers of `queries/visibility.rq` and of the search for secret names, kept in step."""

    def __init__(self, ledger: Ledger, names: Names) -> None:
        super().__init__(ledger)
        self._names = names
        self.names = SecretNames(ledger, names)
        self.hidden = Roll()
        self.entities: Mapping[str, Entity] = {}
        """The entities with a field that names a secret, less that. It is replaced, not changed."""
        self._own: dict[str, Reasons] = {}
        self._overlapped: dict[str, Reasons] = {}
        self._named: dict[str, Named] = {}
        self._conflicts: ConflictIndex | None = None

    def catch_up(self) -> None:
        # Listeners hear of a write in the order of their first use, and the names must hear first.
        self.names.catch_up()
        super().catch_up()

    def versions(
        self,
        knows: Container[str] | None = (),
        context: str | None = None,
        unread: frozenset[str] = _NONE,
    ) -> Versions:
        """For a reader who knows these hidden claims: by default none of them. None is all.

        It is the same object for as long as no write bears on it.
        """
        with self._lock:
            self.catch_up()
            if not context and not unread and (knows is None or not self.hidden):
                return AS_STORED
            self._conflicts = self._conflicts or ConflictIndex(self._ledger, self.hidden)
            return self._conflicts.versions(knows, context, unread)

    def explain(self, ids: Iterable[str]) -> dict[str, Secrecy]:
        """For those of these records that the public does not see as they are: how, and why."""
        with self._lock:
            altered = self.versions().claims
            reasons = {id: self._reasons(id) for id in ids}
            reasons |= self._emptied([id for id in reasons if self.hidden and not reasons[id]])
            ids = [id for id in reasons if reasons[id] or id in self.entities or id in altered]
            named = {id: self._named.get(id, {}) for id in ids}
        causes = {id: reasons[id].union(*named[id].values()) - {id} for id in ids}
        records = self._ledger.get(Record, set(ids).union(*causes.values()))
        claims = [record for record in records.values() if isinstance(record, ClaimRecord)]
        entities, ontology = self._ledger.entities_in(claims), self._ledger.rulebook.ontology

        def cause(record: Record) -> Cause:
            if isinstance(record, ClaimRecord):
                return Cause(kind="claim", id=record.id, name=sentence(record, entities, ontology))
            if isinstance(record, DocumentRecord):
                return Cause(kind="document", id=record.id, name=record.title)
            assert isinstance(record, Entity)
            return Cause(kind="entity", id=record.id, name=record.canonical_name)

        explained = {}
        for id in ids:
            why = sorted((cause(records[other]) for other in causes[id]), key=lambda c: c.name)
            explained[id] = _secrecy(records[id], reasons[id], named[id], why)
        return explained

    def _reasons(self, id: str) -> Reasons:
        return self._own.get(id, _NONE) | self._overlapped.get(id, _NONE)

    def _emptied(self, ids: list[str]) -> dict[str, Reasons]:
        """The documents among these whose every snippet is hidden."""
        snippets = defaultdict(list)
        for document, iri, *_ in ask(self._ledger, "spans", ids):
            snippets[id_of(document)].append(self._reasons(id_of(iri)))
        return {id: _NONE.union(*each) for id, each in snippets.items() if all(each)}

    def _load(self, clock: int) -> None:
        marked = {LG.secret: {literal(True)}}
        secrets = [*self._ledger.gather(marked), *self._ledger.gather(marked, deleted=True)]
        self._conflicts = None
        self._matcher = SecretMatcher({}, self._names.every)
        self._ontology = self._ledger.rulebook.ontology
        self._in_use = bool(secrets)
        ids = {secret.id for secret in secrets}
        stale = {*self.hidden, *self.entities}
        self._review({*ids, *dependants(self._ledger, ids), *self._renamed(), *stale})

    def _mend(self, news: list[Revised], clock: int) -> None:
        if self._conflicts:
            self._conflicts.note(news)
        self._in_use = self._in_use or any(getattr(new, "secret", False) for _, new in news)
        if not self._in_use:
            return
        ids = affected(self._ledger, news, *_INHERITED) | self._renamed() | self._reworded()
        self._review(ids, {new.document_id for _, new in news if isinstance(new, Snippet)})

    def _renamed(self) -> set[str]:
        """Take up the secret entities' names. Returns what may hold one that has changed."""
        old, new = self._matcher, self.names.matcher()
        if old is new:
            return set()
        self._matcher = new
        names = {*old.bearers, *new.bearers}
        changed = {name for name in names if old.bearers.get(name) != new.bearers.get(name)}
        changed |= old.harmless ^ new.harmless
        if not changed:
            return set()
        finder, ontology = NameFinder(changed), self._ledger.rulebook.ontology

        def holds_one(text: str | None) -> bool:
            return any(finder.find(each, any_case=True) for each in readings(text or ""))

        @cache
        def is_worded_with_one(iri: str) -> bool:
            predicate = ontology.predicate(unquote(iri.rpartition("#")[2]))
            return any(map(holds_one, _spellings(predicate)))

        ids = {
            id_of(iri)
            for iri, text, predicate in ask(self._ledger, "texts")
            if (is_worded_with_one(predicate) if predicate else holds_one(text))
        }
        for e in self._names.every():
            if any(map(holds_one, (*e.names, *e.tags, e.type, e.summary, e.description))):
                ids.add(e.id)
        return ids | dependants(self._ledger, ids)

    def _reworded(self) -> set[str]:
        """The claims whose predicate a new ontology has given a secret name, or rid of one."""
        old, new = self._ontology, self._ledger.rulebook.ontology
        self._ontology = new
        if old is new:
            return set()
        predicates = [
            LORE[predicate.name]
            for predicate in (*old.predicates.values(), *new.predicates.values())
            if old.predicate(predicate.name) != new.predicate(predicate.name)
            and any(map(self._matcher.resembling, _spellings(predicate)))
        ]
        return {claim.id for claim in self._ledger.find(ClaimRecord, RDF.predicate, predicates)}

    def _review(self, ids: Collection[str], recut: Iterable[str] = ()) -> None:
        found: defaultdict[str, set[str]] = defaultdict(set)
        documents = {}
        for iri, secret, document in ask(self._ledger, "visibility", ids):
            if secret:
                found[id_of(iri)].add(id_of(secret))
            else:
                documents[id_of(iri)] = id_of(document)
        has_names = self._matcher.bearers or self._named
        records = self._ledger.get(Record, ids) if has_names else {}
        self._find_names(records.values())
        for record in records.values():
            found[record.id].update(self._named_by(record))
        changed = [id for id in ids if self._set(self._own, id, frozenset(found.get(id, ())))]
        self._spread({*recut, *(documents[id] for id in changed if id in documents)})
        entities = [id for id in changed if isinstance(records.get(id), Entity)]
        if more := dependants(self._ledger, entities).difference(ids):
            self._review(more)

    def _find_names(self, records: Iterable[Record]) -> None:
        entities = dict(self.entities)
        for record in records:
            self._named.pop(record.id, None)
            entities.pop(record.id, None)
            if named := self._matcher.in_record(record, self._ledger.rulebook.ontology):
                # Of a secret entity, a character who knows of it is shown only the name and type.
                if isinstance(record, Entity) and record.secret and "type" not in named:
                    continue
                self._named[record.id] = named
                if isinstance(record, Entity) and not record.gone:
                    entities[record.id] = self._matcher.without_secrets(record)
        if entities != self.entities:
            self.entities = entities

    def _named_by(self, record: Record) -> set[str]:
        """The secret entities whose names hide a record whole: in it, or in what it shows."""
        if isinstance(record, Entity):
            return self._named.get(record.id, {}).get("canonical_name", set())
        ids: set[str] = set().union(*self._named.get(record.id, {}).values())
        if isinstance(record, Snippet):
            return ids.union(*self._named.get(record.document_id, {}).values())
        for id in record.entity_ids if isinstance(record, ClaimRecord) else ():
            ids |= self._named.get(id, {}).get("canonical_name", set())
        return ids

    def _spread(self, documents: Iterable[str]) -> None:
        """Give each snippet of these documents the secrets of those that it overlaps."""
        present: defaultdict[str, list[Span]] = defaultdict(list)
        retired: defaultdict[str, list[Span]] = defaultdict(list)
        for document, iri, start, end, is_retired in ask(self._ledger, "spans", documents):
            spans = retired if is_retired in ("true", "1") else present
            spans[document].append((int(start), int(end), id_of(iri)))
        for document in {*present, *retired}:
            for id, reasons in self._overlaps(sorted(present[document])).items():
                self._set(self._overlapped, id, reasons)
            # A retired snippet's place is in an earlier text, so it may overlap any of them.
            every = [self._own.get(id, _NONE) for *_, id in present[document] + retired[document]]
            for *_, id in retired[document]:
                self._set(self._overlapped, id, _NONE.union(*every))

    def _overlaps(self, spans: list[Span]) -> dict[str, Reasons]:
        found = {id: _NONE for *_, id in spans}
        unfinished: list[tuple[int, str]] = []
        for start, end, id in spans:
            unfinished = [(until, other) for until, other in unfinished if until > start]
            for _, other in unfinished:
                found[id] |= self._own.get(other, _NONE)
                found[other] |= self._own.get(id, _NONE)
            unfinished.append((end, id))
        return found

    def _set(self, table: dict[str, Reasons], id: str, reasons: Reasons) -> bool:
        if table.get(id, _NONE) == reasons:
            return False
        if reasons:
            table[id] = reasons
        else:
            del table[id]
        self.hidden.mark(id, id in self._own or id in self._overlapped)
        return True


def _spellings(predicate: Predicate) -> list[str]:
    return [*(text for text, _ in wordings(predicate) if text), *predicate.aliases]


def _secrecy(record: Record, reasons: Reasons, named: Named, causes: list[Cause]) -> Secrecy:
    withheld = () if reasons else tuple(named)
    if record.id in reasons:
        causes, text = [], "Hidden from players: it is marked secret."
    elif reasons:
        causes = [cause for cause in causes if cause.id in reasons]
        text = f"Hidden from players: {'; '.join(_because(record, named, c) for c in causes)}."
    elif withheld:
        names = " and ".join(f"“{cause.name}”" for cause in causes)
        text = f"Players are not shown what names the secret {names}, in its {', '.join(withheld)}."
    else:
        text = "Players see this claim as it would be without its conflict with a secret."
    return Secrecy(hidden=bool(reasons), withheld_fields=withheld, causes=causes, text=text)


def _because(record: Record, named: Named, cause: Cause) -> str:
    if cause.kind == "document":
        return f"it comes from the secret source “{cause.name}”"
    if cause.kind == "claim":
        return f"it tells the secret “{cause.name}”"
    if isinstance(record, ClaimRecord) and cause.id == record.claimed_by_entity_id:
        return f"it is told by the secret “{cause.name}”"
    field = next((field for field, ids in named.items() if cause.id in ids), None)
    return f"{f'its {field_words(field)}' if field else 'it'} names the secret “{cause.name}”"
