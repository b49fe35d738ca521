"""The worlds that a library has open, each once, so that all its users share one writer lock."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from loregraph.canon.worlds import create_ledger, open_ledger, stored_worlds
from loregraph.chat import Chat
from loregraph.errors import NotFound, Unavailable
from loregraph.ledger.graphs import Graphs
from loregraph.ledger.ledger import Ledger
from loregraph.lore.names import text_key
from loregraph.lore.world import WorldDraft, WorldInfo
from loregraph.reading.parser import Parser
from loregraph.retrieval.confinement import CONFINEMENT
from loregraph.retrieval.search import Embedder
from loregraph.store.interface import Store
from loregraph.world import World


class Held(NamedTuple):
    world: World
    ledger: Ledger


class OpenWorlds:
    def __init__(
        self,
        store: Store,
        indexes: Path,
        embedder: Callable[[], Embedder],
        chat: Chat,
        parser: Parser,
    ) -> None:
        self._store, self._embedder, self._chat, self._parser = store, embedder, chat, parser
        self.indexes = indexes
        """The folder that has each world's search index."""
        self._opening = threading.Lock()
        self._held: dict[str, Held] = {}
        self.restoring: str | None = None
        """The id of the world that is withdrawn."""
        self.restores = 0

    def within_reach(self) -> list[WorldInfo]:
        """Every world that the caller may know of, open or not."""
        reaches = CONFINEMENT.get().reaches
        return [info for info in stored_worlds(self._store) if reaches(info.id)]

    def at_hand(self, id: str) -> Held | None:
        """A world that is open already. This never waits on the store."""
        held = self._held.get(id)
        return held if held and not held.ledger.in_doubt and CONFINEMENT.get().reaches(id) else None

    def find(self, name_or_id: str) -> Held:
        if held := self.at_hand(name_or_id):
            return held
        with self._opening:
            worlds, wanted = self.within_reach(), text_key(name_or_id)
            by_id = [info for info in worlds if info.id == wanted]
            for info in by_id or [info for info in worlds if text_key(info.name) == wanted]:
                return self._resume(info.id)
        raise NotFound(
            f"World not found: none has the name or id {name_or_id[:100]!r}. "
            "List the worlds to see which there are."
        )

    def create(self, draft: WorldDraft) -> World:
        with self._opening:
            return self._hold(create_ledger(self._store, draft)).world

    def erase(self, held: Held) -> None:
        held.ledger.drop()
        with self._opening:
            self._held.pop(held.world.id, None)
        held.world.retrieval.close()
        shutil.rmtree(self.indexes / held.world.id, ignore_errors=True)

    @contextmanager
    def withdrawn(self, id: str) -> Iterator[None]:
        """Keep a world from use while it is restored, and forget all that was known of it."""
        with self._opening:
            self.restoring, held = id, self._held.pop(id, None)
        try:
            if held:
                with suppress(NotFound, Unavailable), held.ledger.changing():
                    held.ledger.in_doubt = True
                held.world.retrieval.close()
            shutil.rmtree(self.indexes / id, ignore_errors=True)
            yield
        finally:
            self.restores += 1
            self.restoring = None

    def close(self) -> None:
        while self._held:
            self._held.popitem()[1].world.retrieval.close()

    def _resume(self, id: str) -> Held:
        if id == self.restoring:
            raise Unavailable("This world is being restored from a backup. Try again shortly.")
        if held := self._held.get(id):
            if not held.ledger.in_doubt:
                return held
            del self._held[id]
            held.world.retrieval.close()
        self._store.hold(Graphs.of(id).world)
        # Read only now: until the world was held, another writer could change it.
        for info in stored_worlds(self._store):
            if info.id == id:
                return self._hold(open_ledger(self._store, info))
        raise NotFound("World not found: it has just been deleted.")

    def _hold(self, ledger: Ledger) -> Held:
        world = World(
            ledger, self._embedder, self._chat, self._parser, self.indexes / ledger.info.id
        )
        held = self._held[world.id] = Held(world, ledger)
        return held
