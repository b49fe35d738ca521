"""The worlds that a library has open, each once, so that all its users share one writer lock.

Only the most recently used stay open. An idle one saves its index and lets go of the file, and is
forgotten once nobody refers to it.
"""

import shutil
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from loregraph.canon.worlds import create_ledger, open_ledger, stored_world, stored_worlds
from loregraph.chat import Chat
from loregraph.errors import NotFound, Unavailable
from loregraph.indexing import Indexer
from loregraph.ledger.graphs import Graphs
from loregraph.ledger.ledger import Ledger
from loregraph.lore.names import text_key
from loregraph.lore.world import WorldDraft, WorldInfo
from loregraph.reading.parser import Parser
from loregraph.retrieval.confinement import CONFINEMENT
from loregraph.retrieval.embeddings import Embedder
from loregraph.store.interface import Store
from loregraph.world import World

MOST_OPEN = 64


class Held:
    """Whoever has any part of a world keeps this alive, since the ledger's indexer refers to it."""

    def __init__(self, ledger: Ledger, worlds: "OpenWorlds") -> None:
        self.ledger, self.id = ledger, ledger.info.id
        self.indexer = Indexer(ledger, worlds.indexes / self.id, lambda: worlds.used(self))
        ledger.follower = self.indexer
        self.world = World(
            ledger, self.indexer.secret_names, worlds.embedder, worlds.chat, worlds.parser
        )


class OpenWorlds:
    def __init__(
        self,
        store: Store,
        indexes: Path,
        embedder: Callable[[], Embedder],
        chat: Chat,
        parser: Parser,
    ) -> None:
        self._store, self.embedder, self.chat, self.parser = store, embedder, chat, parser
        self.indexes = indexes
        """The folder that has a folder for each world's index."""
        self._opening, self._ordering = threading.Lock(), threading.Lock()
        self._held: WeakValueDictionary[str, Held] = WeakValueDictionary()
        self._recent: OrderedDict[str, Held] = OrderedDict()
        self.restoring: str | None = None
        """The id of the world that is withdrawn."""
        self.restores = 0

    def within_reach(self) -> list[WorldInfo]:
        """Every world that the caller may know of, open or not."""
        reaches = CONFINEMENT.get().reaches
        return [info for info in stored_worlds(self._store) if reaches(info.id)]

    def at_hand(self, id: str) -> Held | None:
        """A world that is open already. This never waits on the store."""
        with self._ordering:
            held = self._recent.get(id)
            if not held or held.ledger.in_doubt or not CONFINEMENT.get().reaches(id):
                return None
            self._recent.move_to_end(id)
        return None if self._store.may_have_lost(held.ledger.graphs.world) else held

    def find(self, name_or_id: str) -> Held:
        if held := self.at_hand(name_or_id):
            return held
        with self._opening:
            wanted = text_key(name_or_id)
            info = stored_world(self._store, wanted) if CONFINEMENT.get().reaches(wanted) else None
            info = info or next(
                (w for w in self.within_reach() if text_key(w.name) == wanted), None
            )
            if info is None:
                raise NotFound(
                    f"World not found: none has the name or id {name_or_id[:100]!r}. "
                    "List the worlds to see which there are."
                )
            held = self._resume(info.id)
        return self.used(held)

    def create(self, draft: WorldDraft) -> World:
        with self._opening:
            held = self._hold(create_ledger(self._store, draft))
        return self.used(held).world

    def used(self, held: Held) -> Held:
        """Count a world as the most recently used, and close any that this leaves idle."""
        with self._ordering:
            if self._held.get(held.id) is held:
                self._recent[held.id] = held
                self._recent.move_to_end(held.id)
            idle = list(self._recent.values())[:-MOST_OPEN]
        for other in idle:
            if other.indexer.release():
                with self._ordering:
                    self._recent.pop(other.id, None)
        return held

    def erase(self, held: Held) -> None:
        held.ledger.drop()
        with self._opening:
            self._forget(held.id)
        held.indexer.close(save=False)
        shutil.rmtree(self.indexes / held.id, ignore_errors=True)

    @contextmanager
    def withdrawn(self, id: str) -> Iterator[None]:
        """Keep a world from use while it is restored, and forget all that was known of it."""
        with self._opening:
            self.restoring, held = id, self._forget(id)
        try:
            if held:
                with suppress(NotFound, Unavailable), held.ledger.changing():
                    held.ledger.in_doubt = True
                held.indexer.close(save=False)
            shutil.rmtree(self.indexes / id, ignore_errors=True)
            yield
        finally:
            self.restores += 1
            self.restoring = None

    def close(self) -> None:
        for held in list(self._held.values()):
            self._forget(held.id)
            held.indexer.close()

    def _forget(self, id: str) -> Held | None:
        with self._ordering:
            held = self._held.pop(id, None)
            self._recent.pop(id, None)
            return held

    def _resume(self, id: str) -> Held:
        if id == self.restoring:
            raise Unavailable("This world is being restored from a backup. Try again shortly.")
        if held := self._held.get(id):
            # Its index would know nothing of what another process has written.
            held.ledger.in_doubt = held.ledger.in_doubt or self._store.has_lost(
                held.ledger.graphs.world
            )
            if not held.ledger.in_doubt:
                return held
            self._forget(id)
            held.indexer.close(save=False)
        self._store.hold(Graphs.of(id).world)
        # Read only now: until the world was held, another writer could change it.
        if info := stored_world(self._store, id):
            return self._hold(open_ledger(self._store, info))
        raise NotFound("World not found: it has just been deleted.")

    def _hold(self, ledger: Ledger) -> Held:
        held = self._held[ledger.info.id] = Held(ledger, self)
        return held
