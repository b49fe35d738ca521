"""A world's entities from A to Z, and by name."""

from collections import Counter, defaultdict
from collections.abc import Collection

import numpy as np

from loregraph.canon.names import alphabetical
from loregraph.ledger.index import Index, Mask
from loregraph.ledger.ledger import Ledger
from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.lore.names import text_key
from loregraph.store.terms import LG, literal


class EntityList:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def types(self) -> list[tuple[str, int]]:
        with self._ledger.index() as index:
            return types_among(index, index.living("Entity"))

    def page(self, type: str | None, skip: int, limit: int) -> Page[Entity]:
        with self._ledger.index() as index:
            ids = a_to_z(index, index.having(type=type or None), skip, limit)
        return Page(self._ledger.in_order(Entity, ids.items), ids.total)

    def called(self, name: str) -> list[Entity]:
        return self.bearers([name])[name]

    def bearers(self, names: Collection[str]) -> dict[str, list[Entity]]:
        """For each name, the entities that have it; failing any, those with it as an alias."""
        named, aliased = defaultdict(list), defaultdict(list)
        for entity in self._ledger.find(Entity, LG.nameKey, [literal(text_key(n)) for n in names]):
            named[text_key(entity.canonical_name)].append(entity)
            for alias in set(map(text_key, entity.aliases)):
                aliased[alias].append(entity)
        return {name: named[text_key(name)] or aliased[text_key(name)] for name in names}


def types_among(index: Index, mask: Mask) -> list[tuple[str, int]]:
    """Each class in use with its number of entities, the commonest first."""
    rows = alphabetical(index)
    counts = Counter(index["type"][rows[mask[rows]]].tolist()).most_common()
    names = index.ids(np.array([row for row, _ in counts], np.intp))
    return [(name, count) for name, (_, count) in zip(names, counts, strict=True)]


def a_to_z(index: Index, mask: Mask, skip: int, limit: int) -> Page[str]:
    rows = alphabetical(index)
    rows = rows[mask[rows]]
    return Page(index.ids(rows[skip : skip + limit]), len(rows))
