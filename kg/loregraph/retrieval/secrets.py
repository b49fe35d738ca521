"""What the public may not see, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from loregraph.ledger.ledger import Ledger
from loregraph.lore.document import DocumentRecord, Snippet
from loregraph.lore.entity import Entity
from loregraph.lore.linking import NAMED, Linker
from loregraph.retrieval.asking import ask
from loregraph.retrieval.following import Follower, Revised, affected, dependants
from loregraph.retrieval.names import Bearer, Names, bearers_of
from loregraph.retrieval.search import Roll
from loregraph.store.terms import LG, id_of, literal

Reasons = frozenset[str]
"""The ids of the secret claims, entities and documents that something would betray."""
Span = tuple[int, int, str]
"""A snippet's start, its end and its id."""
_NONE: Reasons = frozenset()


class Secrets(Follower):
    """The answers of `queries/visibility.rq`, asked again for whatever a write bears on."""

    def __init__(self, ledger: Ledger, names: Names) -> None:
        super().__init__(ledger)
        self._names = names
        self.hidden = Roll()
        self.documents: set[str] = set()
        """Documents, among them all that are secret."""
        self._own: dict[str, Reasons] = {}
        self._overlapped: dict[str, Reasons] = {}

    def reasons(self, id: str) -> Reasons:
        return self._own.get(id, _NONE) | self._overlapped.get(id, _NONE)

    def _load(self, clock: int) -> None:
        marked = {LG.secret: {literal(True)}}
        secrets = [*self._ledger.gather(marked), *self._ledger.gather(marked, deleted=True)]
        self._entities = {s.id: s for s in secrets if isinstance(s, Entity) and not s.merged_into}
        self._secret_names: set[Bearer] = set()
        self._public_names: set[Bearer] = set()
        self._in_use = bool(secrets)
        self.documents.update(s.id for s in secrets if isinstance(s, DocumentRecord))
        ids = {secret.id for secret in secrets}
        self._review({*ids, *dependants(self._ledger, ids), *self._renamed(), *self.hidden})

    def _mend(self, news: list[Revised], clock: int) -> None:
        self._in_use = self._in_use or any(getattr(new, "secret", False) for _, new in news)
        if not self._in_use:
            return
        self.documents.update(new.id for _, new in news if isinstance(new, DocumentRecord))
        ids = affected(self._ledger, news, "secret", "deleted", "title", "author")
        entities = [new for _, new in news if isinstance(new, Entity)]
        names = (name for pair in news for e in pair if isinstance(e, Entity) for name in e.names)
        was_or_is_secret = any(entity.secret or entity.id in self._entities for entity in entities)
        if was_or_is_secret or any(map(self._linker.find, names)):
            for entity in entities:
                self._entities.pop(entity.id, None)
                if entity.secret and not entity.merged_into:
                    self._entities[entity.id] = entity
            ids |= self._renamed()
        self._review(ids, {new.document_id for _, new in news if isinstance(new, Snippet)})

    def _renamed(self) -> set[str]:
        """Take up the secret entities' names. Returns what has in its text one that has changed."""
        secret = {bearer for entity in self._entities.values() for bearer in bearers_of(entity)}
        # A public namesake, or a longer public name, makes the same words harmless.
        public = self._names.containing(Linker(secret)) - secret if secret else set()
        changed = (secret ^ self._secret_names) | (public ^ self._public_names)
        self._secret_names, self._public_names = secret, public
        self._linker = Linker(sorted(secret | public))
        if not changed:
            return set()
        linker = Linker(changed)
        ids = {id_of(iri) for iri, text in ask(self._ledger, "texts") if linker.find(text)}
        return ids | dependants(self._ledger, ids)

    def _review(self, ids: Collection[str], recut: Iterable[str] = ()) -> None:
        found: defaultdict[str, set[str]] = defaultdict(set)
        documents = {}
        for iri, secret, document, text in ask(self._ledger, "visibility", ids):
            if secret:
                found[id_of(iri)].add(id_of(secret))
            elif document:
                documents[id_of(iri)] = id_of(document)
            elif self._entities:
                found[id_of(iri)].update(self._named_in(text))
        changed = [id for id in ids if self._set(self._own, id, frozenset(found.get(id, ())))]
        self._spread({*recut, *(documents[id] for id in changed if id in documents)})

    def _named_in(self, text: str) -> Iterator[str]:
        for link in self._linker.find(text):
            is_whole_text = link.end - link.start == len(text.strip())
            named = is_whole_text or link.confidence >= NAMED
            if named and all(id in self._entities for id in link.entity_ids):
                yield from link.entity_ids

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
