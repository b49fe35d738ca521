"""Which entities a question names."""

from collections.abc import Callable, Iterable

from loregraph.lore.entity import Entity
from loregraph.lore.linking import Link, Linker
from loregraph.lore.names import fold
from loregraph.retrieval.following import Follower, Revised

_MOST_BEARERS = 50
Bearer = tuple[str, str, bool]
"""An entity's id, one of its names, and whether that is its canonical name."""


class Names(Follower):
    """A linker over all names would let a secret one overshadow a public one, and so show."""

    def find(self, text: str, known: Callable[[Bearer], bool]) -> list[Link]:
        """The names in a short text, as if only those that are `known` existed."""
        folded = fold(text)
        with self._lock:
            self.catch_up()
            pieces = {folded[i : i + n] for n in self._lengths for i in range(len(folded) - n + 1)}
            met = [bearer for piece in pieces for bearer in self._bearers.get(piece, ())]
        bearers = sorted(filter(known, met))
        return Linker(bearers).find(text) if bearers else []

    def entities(self, ids: Iterable[str]) -> dict[str, Entity]:
        """Those of these ids that are living entities."""
        with self._lock:
            self.catch_up()
            return {id: self._entities[id] for id in ids if id in self._entities}

    def containing(self, folded: str) -> list[tuple[str, Bearer]]:
        """The names with this in them, each in its folded form."""
        with self._lock:
            self.catch_up()
            return [(n, b) for n, bearers in self._bearers.items() if folded in n for b in bearers]

    def having_words(self, words: str, known: Callable[[Bearer], bool]) -> list[str]:
        """The oldest few entities with a name that has these words in it, whole and together."""
        wanted = fold(words)
        named = (b for name, b in self.containing(wanted) if f" {wanted} " in f" {name} ")
        entities = self.entities({bearer[0] for bearer in named if known(bearer)}).values()
        return [entity.id for entity in sorted(entities, key=lambda e: e.sequence)][:_MOST_BEARERS]

    def every(self) -> list[Entity]:
        with self._lock:
            self.catch_up()
            return list(self._entities.values())

    def _load(self, clock: int) -> None:
        self._bearers: dict[str, set[Bearer]] = {}
        self._lengths: set[int] = set()
        self._entities: dict[str, Entity] = {}
        for entity in self._ledger.every(Entity):
            self._put(entity)

    def _mend(self, news: list[Revised], clock: int) -> None:
        for _, record in news:
            if isinstance(record, Entity):
                self._put(record)

    def _put(self, entity: Entity) -> None:
        old = self._entities.pop(entity.id, None)
        for bearer in bearers_of(old) if old else ():
            self._bearers[fold(bearer[1])].discard(bearer)
        if not entity.gone:
            self._entities[entity.id] = entity
            for bearer in bearers_of(entity):
                name = fold(bearer[1])
                self._bearers.setdefault(name, set()).add(bearer)
                self._lengths.add(len(name))


def bearers_of(entity: Entity) -> list[Bearer]:
    return [(entity.id, name, place == 0) for place, name in enumerate(entity.names)]
