"""A world's entities from A to Z, and by name."""

from collections import Counter, defaultdict
from collections.abc import Collection
from typing import NamedTuple

from loregraph.lore.entity import Entity
from loregraph.lore.model import Page
from loregraph.lore.names import fold, text_key
from loregraph.retrieval.following import Follower, Revised
from loregraph.store.terms import LG, literal


class _Line(NamedTuple):
    after_z: bool
    name: str
    sequence: int
    id: str
    type: str


class Directory(Follower):
    def types(self) -> list[tuple[str, int]]:
        """Each class in use with its number of entities, the commonest first."""
        with self._lock:
            self.catch_up()
            return self._types.most_common()

    def listing(self) -> list[tuple[str, str]]:
        """Every entity's id and class, from A to Z."""
        with self._lock:
            self.catch_up()
            return [(line.id, line.type) for line in self._sorted]

    def page(self, type: str | None, skip: int, limit: int) -> Page[Entity]:
        with self._lock:
            self.catch_up()
            lines = [line for line in self._sorted if line.type == type] if type else self._sorted
        some = Page.of(lines, skip, limit)
        entities = self._ledger.get(Entity, [line.id for line in some])
        return Page([entities[line.id] for line in some], some.total)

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

    def _load(self, clock: int) -> None:
        self._ontology = self._ledger.rulebook.ontology
        self._lines: dict[str, _Line] = {}
        self._enter(self._ledger.every(Entity))

    def _mend(self, news: list[Revised], clock: int) -> None:
        if self._ontology is not self._ledger.rulebook.ontology:
            self._load(clock)
        elif entities := [new for _, new in news if isinstance(new, Entity)]:
            self._enter(entities)

    def _enter(self, entities: list[Entity]) -> None:
        for entity in entities:
            self._lines.pop(entity.id, None)
            if not entity.gone:
                name = fold(entity.canonical_name).removeprefix("the ").lstrip("\"'“‘(_")
                type = self._ontology.class_name(entity.type)
                self._lines[entity.id] = _Line(
                    not name[:1].isalpha(), name, entity.sequence, entity.id, type
                )
        self._sorted = sorted(self._lines.values())
        self._types = Counter(line.type for line in self._sorted)
