"""Making something happen in the middle of the store's work."""

from contextlib import contextmanager

from loregraph.store.embedded import Database, EmbeddedStore
from loregraph.store.remote.store import RemoteStore


def in_each_large_write(monkeypatch, before=lambda: None, after=lambda: None):
    """`after` runs when all its triples are in the store, but the write has not yet ended."""
    all_or_nothing = Database.all_or_nothing

    @contextmanager
    def disturbed(database):
        with all_or_nothing(database) as handle:
            before()
            yield handle
            after()

    monkeypatch.setattr(Database, "all_or_nothing", disturbed)


def as_revisions_are_read(monkeypatch, act):
    """Runs `act` before each query for revisions, other than those that it causes itself."""
    selects, acting = {kind: kind.select for kind in (EmbeddedStore, RemoteStore)}, []

    def disturbed(store, query):
        if "lg:earlierRecord" in query and not acting:
            acting.append(act)
            try:
                act()
            finally:
                acting.clear()
        return selects[type(store)](store, query)

    for kind in selects:
        monkeypatch.setattr(kind, "select", disturbed)
