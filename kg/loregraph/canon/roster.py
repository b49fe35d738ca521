"""Every entity's names, kept in memory for finding them in text."""

import threading
from typing import NamedTuple

from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Linker
from loregraph.lore.names import fold


class _Entry(NamedTuple):
    sequence: int
    type: str
    names: tuple[str, ...]
    folded: tuple[str, ...]


class Roster:
    """Read from the store on first use, then mended after each write."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._reading = threading.Lock()
        self._entries: dict[str, _Entry] | None = None
        self._linker: Linker | None = None
        self._written: dict[str, Entity] | None = None
        ledger.listeners.append(self._note)

    def linker(self) -> Linker:
        with self._reading:
            entries = self._current()
            if self._linker is None:
                self._linker = Linker(
                    (id, name, place == 0)
                    for id, entry in entries.items()
                    for place, name in enumerate(entry.names)
                )
            return self._linker

    def names(self) -> list[str]:
        with self._reading:
            return [name for entry in self._current().values() for name in entry.names]

    def search(self, query: str, type: str | None = None, aliases: bool = True) -> list[str]:
        """Ids of the entities with this in a name: whole names first, then beginnings."""
        wanted, class_name = fold(query).strip(), self._ledger.rulebook.ontology.class_name
        ranked = []
        with self._reading:
            for id, entry in self._current().items():
                names = [name for name in entry.folded[: None if aliases else 1] if wanted in name]
                if names and (not type or class_name(entry.type) == class_name(type)):
                    begins = any(name.startswith(wanted) for name in names)
                    ranked.append((wanted not in names, not begins, entry.sequence, id))
        return [id for *_, id in sorted(ranked)]

    def _note(self, change: Change) -> None:
        if self._written is not None:
            self._written.update({entity.id: entity for entity in change.written(Entity)})

    def _current(self) -> dict[str, _Entry]:
        if self._entries is None or self._written is None:
            self._written = {}
            self._entries = {e.id: _entry(e) for e in self._ledger.every(Entity)}
        for id in list(self._written):
            entity, old = self._written.pop(id), self._entries.get(id)
            if entity.gone:
                self._entries.pop(id, None)
            else:
                self._entries[id] = _entry(entity)
            if entity.gone or old is None or old.names != entity.names:
                self._linker = None
        return self._entries


def _entry(entity: Entity) -> _Entry:
    return _Entry(entity.sequence, entity.type, entity.names, tuple(map(fold, entity.names)))
