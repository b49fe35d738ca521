"""A data folder and the worlds in it."""

import shutil
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO, Self

from loregraph.backups import restoring
from loregraph.backups.file import save, written
from loregraph.backups.migrating import finish_migration
from loregraph.backups.restoring import Restored
from loregraph.backups.taking import Overtaken, contents_of
from loregraph.canon import founding
from loregraph.canon.settings import update_world
from loregraph.chat import Chat
from loregraph.errors import Forbidden, Invalid, NotFound, Refused, Unavailable
from loregraph.ledger.graphs import Graphs
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import OnConflict
from loregraph.lore.model import Page
from loregraph.lore.names import text_key
from loregraph.lore.world import WorldDraft, WorldInfo, WorldPatch
from loregraph.retrieval.confinement import CONFINEMENT
from loregraph.retrieval.search import Embedder
from loregraph.settings import Settings
from loregraph.store import folder as data_folder
from loregraph.store.embedded import EmbeddedStore
from loregraph.store.interface import Store
from loregraph.world import World


class Library:
    """The worlds in one data folder, which one process can have open at a time."""

    def __init__(
        self, path: str | PathLike[str] | None = None, settings: Settings | None = None
    ) -> None:
        self.settings = settings or Settings.from_environment()
        self._temporary = path is None
        self.folder = Path(tempfile.mkdtemp(prefix="loregraph-") if path is None else path)
        self._store, self._cache = _open_store(self.folder, self.settings)
        self._chat = Chat(self.settings)
        self._embedder: Embedder | None = None
        self._embedding = threading.Lock()
        self._naming = threading.Lock()
        self._opening = threading.Lock()
        self._open: dict[str, tuple[World, Ledger]] = {}
        self._restoring: str | None = None
        self._restores = 0

    def worlds(self, *, skip: int = 0, limit: int = 100) -> Page[WorldInfo]:
        return Page.of(self._within_reach(), skip, limit)

    def world(self, name_or_id: str) -> World:
        return self._find(name_or_id)[0]

    def create_world(self, draft: WorldDraft | str) -> World:
        """Make a world, given its settings or just its name."""
        draft = WorldDraft(name=draft) if isinstance(draft, str) else draft
        with self._naming, self._opening:
            self._check_name_is_free(draft.name)
            return self._hold(founding.found(self._store, draft))[0]

    def update_world(
        self, name_or_id: str, patch: WorldPatch, *, on_conflict: OnConflict = "reject"
    ) -> WorldInfo:
        """Change a world's settings. Switching a rule on meets the gate."""
        _, ledger = self._find(name_or_id)
        if patch.name is None:
            return update_world(ledger, patch, on_conflict)
        with self._naming:
            if patch.name != ledger.info.name:
                self._check_name_is_free(patch.name, ledger.info.id)
            return update_world(ledger, patch, on_conflict)

    def delete_world(self, name_or_id: str, *, confirm: str | None) -> None:
        """Erase a world with its history. `confirm` must be its name."""
        world, ledger = self._find(name_or_id)
        if confirm != ledger.info.name:
            raise Invalid(
                f"Deleting a world erases it and its history for good. To do so, set confirm to "
                f"its name, “{ledger.info.name}”."
            )
        ledger.drop()
        with self._opening:
            self._open.pop(world.id, None)
        world.retrieval.close()
        shutil.rmtree(self._index_folder(world.id), ignore_errors=True)

    def backup(self, path: str | PathLike[str]) -> None:
        """Write every world, with its history, to one file. Writes can go on meanwhile."""
        save(Path(path), self.backup_pieces())

    def backup_pieces(self) -> Iterator[bytes]:
        """The bytes of a backup, made as they are asked for."""
        restores = self._restores
        for piece in written(contents_of(self._store, self.folder, data_folder.FORMAT_VERSION)):
            if self._restoring or self._restores != restores:
                raise Overtaken
            yield piece

    def restore(
        self,
        backup: str | PathLike[str] | IO[bytes],
        *,
        worlds: Collection[str] = (),
        replace: bool = False,
    ) -> Restored:
        """Put back a backup's worlds, or those named, once all of it has been checked.

        A world here with the same id or name stops the restore, or with `replace` is erased.
        """
        with restoring.opened(backup) as file, self._naming:
            coming = restoring.chosen(restoring.checked(self._store, file), worlds)
            replaced = restoring.in_the_way(founding.catalogue(self._store), coming, replace)
            for info in (*replaced, *coming):
                self._store.hold(Graphs.of(info.id).world)
            ids = {info.id for info in coming}
            for id, records in restoring.histories_in(file, ids):
                with self._withdrawn(id):
                    restoring.put(self._store, id, records)
            # A namesake goes last, so that a failure cannot leave neither.
            for info in replaced:
                if info.id not in ids:
                    self.delete_world(info.id, confirm=info.name)
            tokens_restored = restoring.put_tokens(file, self.folder)
        return Restored(worlds=coming, replaced=replaced, tokens_restored=tokens_restored)

    def close(self) -> None:
        while self._open:
            world, _ = self._open.popitem()[1]
            world.retrieval.close()
        if self._embedder:
            self._embedder.close()
        self._store.close()
        if self._temporary:
            shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _within_reach(self) -> list[WorldInfo]:
        reaches = CONFINEMENT.get().reaches
        return [info for info in founding.catalogue(self._store) if reaches(info.id)]

    def _at_hand(self, id: str) -> tuple[World, Ledger] | None:
        held = self._open.get(id)
        return held if held and not held[1].in_doubt and CONFINEMENT.get().reaches(id) else None

    def _find(self, name_or_id: str) -> tuple[World, Ledger]:
        if held := self._at_hand(name_or_id):
            return held
        with self._opening:
            worlds, wanted = self._within_reach(), text_key(name_or_id)
            by_id = [info for info in worlds if info.id == wanted]
            for info in by_id or [info for info in worlds if text_key(info.name) == wanted]:
                return self._resume(info.id)
        raise NotFound(
            f"World not found: none has the name or id {name_or_id[:100]!r}. "
            "List the worlds to see which there are."
        )

    @contextmanager
    def _withdrawn(self, id: str) -> Iterator[None]:
        """Keep a world from use while it is restored, and forget all that was known of it."""
        with self._opening:
            self._restoring, held = id, self._open.pop(id, None)
        try:
            if held:
                with suppress(NotFound, Unavailable), held[1].changing():
                    held[1].in_doubt = True
                held[0].retrieval.close()
            shutil.rmtree(self._index_folder(id), ignore_errors=True)
            yield
        finally:
            self._restores += 1
            self._restoring = None

    def _resume(self, id: str) -> tuple[World, Ledger]:
        if id == self._restoring:
            raise Unavailable("This world is being restored from a backup. Try again shortly.")
        if held := self._open.get(id):
            if not held[1].in_doubt:
                return held
            del self._open[id]
            held[0].retrieval.close()
        self._store.hold(Graphs.of(id).world)
        # Read only now: until the world was held, another writer could change it.
        for info in founding.catalogue(self._store):
            if info.id == id:
                return self._hold(founding.resume(self._store, info))
        raise NotFound("World not found: it has just been deleted.")

    def _hold(self, ledger: Ledger) -> tuple[World, Ledger]:
        world = World(ledger, self._shared_embedder, self._chat, self._index_folder(ledger.info.id))
        self._open[world.id] = world, ledger
        return world, ledger

    def _index_folder(self, world_id: str) -> Path:
        return self._cache / "search" / world_id

    def _shared_embedder(self) -> Embedder:
        """Made on first use, so that work with no search in it never loads a model."""
        with self._embedding:
            if self._embedder is None:
                cache = self.folder / "cache" / "embeddings"
                self._embedder = Embedder(self.settings.embeddings, cache)
            return self._embedder

    def _check_name_is_free(self, name: str, owner_id: str | None = None) -> None:
        # To hear that a name is taken would be to learn of another world.
        if CONFINEMENT.get().world_id:
            raise Forbidden("Naming a world needs an author's token for all worlds. Keep its name.")
        for info in founding.catalogue(self._store):
            if info.id != owner_id and text_key(info.name) == text_key(name):
                raise Refused(f"A world named “{info.name}” already exists. Choose another name.")


def world_at_hand(library: Library, id: str) -> World | None:
    """A world that is open already. Unlike `Library.world`, this never waits on the store."""
    held = library._at_hand(id)
    return held[0] if held else None


def _open_store(folder: Path, settings: Settings) -> tuple[Store, Path]:
    """The store that the settings name, and the folder for caches of what is in it."""
    if settings.store is None:
        if settings.store_update:
            raise Invalid("store_update is set but store is not. Set store to the query URL.")
        data_folder.prepare(folder)
        embedded = EmbeddedStore(folder, settings.query_limits, settings.sync)
        try:
            finish_migration(embedded, folder)
        except BaseException:
            embedded.close()
            raise
        return embedded, folder / "cache"
    # Imported here, so that the embedded store's start-up does not pay for an HTTP client.
    from loregraph.store.remote.endpoint import Endpoint
    from loregraph.store.remote.store import RemoteStore

    endpoint = Endpoint(settings.store, settings.store_update, settings.store_seconds)
    caches = folder / "cache" / "stores"
    store = RemoteStore(endpoint, caches, settings.query_limits, settings.store_lease_seconds)
    return store, store.cache
