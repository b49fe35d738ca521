"""Which entity each key or name in a file means: one that the world has, or a new one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from pydantic import ValidationError

from loregraph.errors import Invalid
from loregraph.exchange.importing.memory import Memory, token
from loregraph.exchange.importing.report import Tally, fault_in
from loregraph.exchange.rows import ClaimRow, EntityRow, Ref
from loregraph.ledger.change import Change
from loregraph.lore.entity import Entity
from loregraph.lore.model import new_id
from loregraph.lore.names import text_key

UNTYPED = "Thing"
"""The type of an entity that was given none. No rule objects to it."""

Naming = EntityRow | ClaimRow


class Cast:
    def __init__(self, change: Change, memories: Mapping[str, Memory], tally: Tally) -> None:
        self._change = change
        self._memories = memories
        self._tally = tally
        self._by_key: dict[str, str] = {}
        self._by_name: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._found: dict[tuple[str, str], str] = {}
        self._keys_by_name: Counter[str] = Counter()
        self.created: set[str] = set()
        self.entities: dict[str, Entity] = {}
        """Every living entity, as this import leaves it."""
        for entity in change.base.every(Entity):
            self._enter(entity)
        self._as_they_were = dict(self.entities)

    def expect(self, refs: Iterable[Ref]) -> None:
        """Note the keyed references to come. Only one with no namesake may adopt an entity."""
        names = {(ref.key, text_key(ref.name)) for ref in refs}
        self._keys_by_name.update(name for _, name in names)

    def find(self, row: Naming, ref: Ref) -> str:
        """The id of the entity that a row means, which is created if need be."""
        spelling = token(ref)
        if (id := self._found.get((row.file, spelling))) is None:
            memory = self._memories[row.file]
            try:
                id = self._remembered(memory, ref) or self._first_met(row, ref)
            except ValidationError as error:
                raise Invalid(fault_in(error)) from None
            self._found[row.file, spelling] = memory.cast[spelling] = id
            memory.present.add(id)
        return id

    def known(self, file: str, ref: Ref) -> str | None:
        return self._found.get((file, token(ref)))

    def named_by(self, text: str) -> str | None:
        """The one entity that a free text names. `212` is a number, whatever has that name."""
        ids = self._bearers(text)
        return ids[0] if len(ids) == 1 and any(map(str.isalpha, text)) else None

    def revise(self, id: str, **changes: object) -> None:
        old = self.entities[id]
        if (entity := old.but(**changes)) != old:
            if id not in self._change.records:
                entity = entity.but(version_id=new_id())
            self._enter(self._change.put(entity))

    def forget(self, id: str) -> None:
        self._change.put(self.entities.pop(id).but(deleted=True))

    @property
    def named(self) -> set[str]:
        return set(self._found.values())

    @property
    def updated(self) -> int:
        return sum(self.entities.get(id, e) is not e for id, e in self._as_they_were.items())

    @cached_property
    def _departed(self) -> dict[str, Entity]:
        ids = {id for memory in self._memories.values() for id in memory.cast.values()}
        return self._change.get(Entity, ids - self.entities.keys())

    def _remembered(self, memory: Memory, ref: Ref) -> str | None:
        id = memory.cast.get(token(ref))
        while id and id not in self.entities:
            gone = self._departed.get(id) or self._change.get(Entity, [id]).get(id)
            id = gone.merged_into if gone else None
            replaced = ref.key in self._by_key if ref.key else self._bearers(ref.name)
            if gone and not id and not replaced:
                raise Invalid(f"{gone.canonical_name} was deleted. Restore it ({gone.id}) first.")
        return id

    def _first_met(self, row: Naming, ref: Ref) -> str:
        return self._by_its_key(row, ref, ref.key) if ref.key else self._by_its_name(row, ref)

    def _by_its_key(self, row: Naming, ref: Ref, key: str) -> str:
        if holder := self.entities.get(self._by_key.get(key, key)):
            if not ref.name or text_key(ref.name) in map(text_key, holder.names):
                return holder.id
            taken = f"The key “{key}” already belongs to {holder.canonical_name}"
            if _alike(ref.name, holder):
                self._tally.warn(row, f"{taken}, so {ref.name} is taken to be the same.")
                return holder.id
            key = f"{row.file}#{key}"
            remedy = "Merge them if they are one."
            self._tally.warn(row, f"{taken}, so {ref.name} gets the key “{key}”. {remedy}")
            return self._by_key.get(key) or self._create(row, ref, key)
        namesakes = [id for id in self._fitting(ref) if not self.entities[id].key]
        if len(namesakes) == 1 == self._keys_by_name[text_key(ref.name)] and len(key) <= 1000:
            self.revise(namesakes[0], key=key)
            return namesakes[0]
        return self._create(row, ref, key)

    def _by_its_name(self, row: Naming, ref: Ref) -> str:
        ids, here = self._fitting(ref), self._memories[row.file].present
        if isinstance(row, EntityRow):
            # A row of its own is not another row's nickname.
            own = [
                i for i in ids if text_key(self.entities[i].canonical_name) == text_key(ref.name)
            ]
            ids = own or [id for id in ids if id not in here]
        if len(ids) > 1 and ref.type:
            class_name = self._change.rulebook.ontology.class_name
            alike = [i for i in ids if class_name(self.entities[i].type) == class_name(ref.type)]
            ids = alike or ids
        if len(ids) > 1:
            fits = [self.entities[id] for id in ids[:5]]
            listed = ", ".join(f"{e.canonical_name} ({e.key or e.id})" for e in fits)
            raise Invalid(f"“{ref.name}” fits {len(ids)} entities: {listed}. Give the key of one.")
        if ids:
            return ids[0]
        keyed = self.entities.get(self._by_key.get(ref.name, ref.name))
        return keyed.id if keyed else self._create(row, ref, None)

    def _create(self, row: Naming, ref: Ref, key: str | None) -> str:
        entity = self._change.create(
            Entity,
            type=ref.type or UNTYPED,
            canonical_name=ref.name or ref.key,
            key=key,
            version_id=new_id(),
        )
        self._enter(entity)
        self.created.add(entity.id)
        self._memories[row.file].made.add(entity.id)
        return entity.id

    def _fitting(self, ref: Ref) -> list[str]:
        """Those with its name, less any that its type rules out: a town is not its duke."""
        ontology, ids = self._change.rulebook.ontology, self._bearers(ref.name)
        if not ref.type or not ids:
            return ids

        def lineage(type: str) -> set[str]:
            return ontology.classes.keys() & ontology.lineage(ontology.class_name(type))

        excluded = {c for name in lineage(ref.type) for c in ontology.classes[name].disjoint_with}
        return [id for id in ids if excluded.isdisjoint(lineage(self.entities[id].type))]

    def _bearers(self, name: str) -> list[str]:
        return [id for id in self._by_name.get(text_key(name), ()) if id in self.entities]

    def _enter(self, entity: Entity) -> None:
        if old := self.entities.get(entity.id):
            for name in old.names:
                self._by_name[text_key(name)].pop(entity.id, None)
        self.entities[entity.id] = entity
        for name in entity.names:
            self._by_name[text_key(name)][entity.id] = None
        for key in filter(None, (entity.key, *entity.merged_keys)):
            self._by_key[key] = entity.id


def _alike(name: str, entity: Entity) -> bool:
    """Whether a name is a shorter or a longer form of the entity's, or the entity has none."""
    words = set(re.findall(r"\w+", text_key(name)))
    others = [set(re.findall(r"\w+", text_key(other))) for other in entity.names]
    return entity.canonical_name == entity.key or any(words <= o or o <= words for o in others)
