"""A real index filled with made-up entries, so that ranking can be tested with no store."""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

from loregraph.ledger.index import Entry, StoredIndex
from loregraph.retrieval.embeddings import Embedder, Vectors
from loregraph.retrieval.search import Query, SearchScope, neighbours, search, searchable
from loregraph.retrieval.words import question_terms


@dataclass(frozen=True)
class Item:
    id: str
    text: str = ""
    names: tuple = ()
    private: str = ""
    private_names: tuple = ()
    about: tuple = ()
    group: str | None = None
    span: tuple = (0, 0)
    rank: int = 0
    sequence: int = 0


class Corpus:
    def __init__(self, items=(), kind="Snippet", embedder=None, file=None):
        self.kind, self.embedder = kind, embedder or Embedder("off")
        self.stored, self._lock = StoredIndex(file), threading.RLock()
        self.put(items)

    @contextmanager
    def index(self):
        with self._lock:
            yield self.stored

    def entry(self, item):
        subject, object, *_ = (*item.about, None, None)
        entry = Entry(item.id, kind=self.kind, subject=subject, object=object, source=item.group)
        entry = entry._replace(
            start=item.span[0], end=item.span[1], rank=item.rank, sequence=item.sequence
        )
        return searchable(
            entry, item.text, item.names, item.private, item.private_names, item.about
        )

    def put(self, items, remove=()):
        with self.index() as index:
            entries = {id: Entry(id, kind=self.kind, gone=True) for id in remove}
            index.put([*(entries | {item.id: self.entry(item) for item in items}).values()])
            index.finish_update()
        return self.pending

    @property
    def pending(self):
        with self.index() as index:
            vectors = Vectors.of(self, index, self.embedder)
            return vectors.missing(index) if vectors else 0

    def scope(self, index, without=(), **how):
        return SearchScope.of(index, self.kind, ~index.mask(index.rows(without)), **how)

    def search(self, question, named=(), near=(), top_k=12, overlay=None, **where):
        terms = question_terms(question)
        query = Query(terms, named, near, self.embedder.question(question) if terms else None)
        with self.index() as index:
            index = overlay or index
            vectors = Vectors.of(self, index, self.embedder)
            return search(index, self.scope(index, **where), query, top_k, vectors)

    def ids(self, *question, **options):
        return list(self.search(*question, **options))

    def neighbours(self, entities, **where):
        with self.index() as index:
            return neighbours(index, self.scope(index, **where), entities)
