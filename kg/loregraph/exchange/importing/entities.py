"""What a file says of its entities: names, types, descriptions and secrecy."""

from collections.abc import Iterator, Mapping, Sequence

from pydantic import ValidationError

from loregraph.errors import Invalid
from loregraph.exchange.importing.cast import UNTYPED, Cast, Naming
from loregraph.exchange.importing.memory import Fields, Memory, changes, given, relisted, said
from loregraph.exchange.importing.report import Tally
from loregraph.exchange.rows import ClaimRow, EntityRow, Ref, Verbatim
from loregraph.lore.entity import EntityPatch
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Ontology

_DEFAULTS: Fields = {"aliases": (), "tags": (), "summary": None, "description": None}
_LISTS = ("aliases", "tags")


def object_ref(row: ClaimRow, ontology: Ontology) -> Ref | None:
    """The row's object, if it must be an entity."""
    if row.object is None or isinstance(row.object, Ref):
        return row.object
    if ontology.predicate(row.predicate).takes != "entity" or isinstance(row.object, Verbatim):
        return None
    return Ref(" ".join(row.object.split()))


class EntityImport:
    def __init__(
        self, cast: Cast, memories: Mapping[str, Memory], tally: Tally, ontology: Ontology
    ) -> None:
        self._cast = cast
        self._memories = memories
        self._tally = tally
        self._ontology = ontology
        self._gathered: dict[tuple[str, str], tuple[Naming, Fields]] = {}

    def take(self, entities: Sequence[EntityRow], claims: Sequence[ClaimRow]) -> None:
        """Find or create all that the rows name. Keys go first, so that order does not matter."""
        named: dict[tuple[str, Ref], ClaimRow] = {}
        public = {(row.file, row.ref) for row in entities}
        for claim in claims:
            for ref in self._refs(claim):
                named.setdefault((claim.file, ref), claim)
                if not claim.secret:
                    public.add((claim.file, ref))
        namings: list[tuple[Naming, Ref]] = [(row, row.ref) for row in entities]
        namings += [(row, ref) for (_, ref), row in named.items()]
        keyed = sorted((n for n in namings if n[1].key), key=lambda naming: not naming[1].name)
        self._cast.expect(ref for _, ref in keyed)
        for row, ref in keyed + [(row, row.ref) for row in entities if not row.ref.key]:
            self._gather(row, ref)
        # Aliases must be in place before a claim goes by one.
        self._apply(EntityRow)
        for (_, ref), claim in named.items():
            if not ref.key:
                self._gather(claim, ref)
        self._apply(ClaimRow)
        for id in self._cast.created - {self._cast.known(file, ref) for file, ref in public}:
            self._cast.revise(id, secret=True)
        self._warn_of_hidden(entities, {key: row for key, row in named.items() if key in public})

    def _warn_of_hidden(
        self, entities: Sequence[EntityRow], public: Mapping[tuple[str, Ref], ClaimRow]
    ) -> None:
        """A file may not know that an entity is secret, which hides every claim that names it."""
        told = {self._cast.known(row.file, row.ref) for row in entities if row.secret}
        for (file, ref), row in public.items():
            id = self._cast.known(file, ref)
            if id and id not in told and (entity := self._cast.entities[id]).secret:
                told.add(id)
                reason = "is secret, so claims that name it are hidden. Edit it to make it public."
                self._tally.warn(row, f"{entity.canonical_name} {reason}")

    def _refs(self, row: ClaimRow) -> Iterator[Ref]:
        refs = (row.subject, object_ref(row, self._ontology), row.claimed_by, *(row.known_by or ()))
        return filter(None, refs)

    def _gather(self, row: Naming, ref: Ref) -> None:
        try:
            id = self._cast.find(row, ref)
        except Invalid as error:
            # A claim's fault is reported with the claim.
            if isinstance(row, EntityRow):
                self._tally.skip(row, error)
            return
        # Without a key, the name is how it was found, and may be an alias.
        new = given(canonical_name=(ref.key and ref.name) or None, type=ref.type)
        if isinstance(row, EntityRow):
            new |= given(aliases=row.aliases, tags=row.tags, secret=row.secret)
            new |= given(summary=row.summary, description=row.description)
        _, fields = self._gathered.setdefault((row.file, id), (row, {}))
        for name, value in new.items():
            first = fields.setdefault(name, value)
            if name in _LISTS:
                fields[name] = tuple(dict.fromkeys(first + value))
            elif name == "secret":
                fields[name] = first or value
            elif self._differ(name, first, value):
                self._kept(row, id, name, "an earlier row")

    def _apply(self, first_named_by: type[Naming]) -> None:
        for (file, id), (row, fields) in self._gathered.items():
            memory = self._memories[file]
            if not isinstance(row, first_named_by):
                continue
            before = memory.entities.get(id)
            # An entity whose row has gone, and that claims still name, keeps its description.
            defaults = _DEFAULTS if isinstance(row, EntityRow) else {}
            if changed := changes(before or {}, fields, defaults):
                if before is None and id not in memory.made:
                    changed = self._additions(row, id, changed)
                for name in changed.keys() & _LISTS:
                    current = getattr(self._cast.entities[id], name)
                    changed[name] = relisted(current, (before or {}).get(name), changed[name])
                try:
                    patch = EntityPatch(**changed)
                except ValidationError as error:
                    self._tally.skip(row, error)
                    self._cast.revise(id, **given(secret=changed.get("secret")))
                    continue
                self._cast.revise(id, **{name: getattr(patch, name) for name in changed})
            if fields or before:
                memory.entities[id] = said(fields) if defaults else (before or {}) | said(fields)

    def _additions(self, row: Naming, id: str, fields: Fields) -> Fields:
        """A file that first meets an entity fills its blanks, and overwrites nothing."""
        entity, added = self._cast.entities[id], {}
        for name, value in fields.items():
            current = getattr(entity, name)
            stand_in = {"type": UNTYPED, "canonical_name": entity.key}.get(name)
            if name in _LISTS or not current or current == stand_in:
                added[name] = value
            elif name != "canonical_name" and self._differ(name, current, value):
                self._kept(row, id, name, "the world")
        return added

    def _differ(self, name: str, one: object, other: object) -> bool:
        form = self._ontology.class_name if name == "type" else text_key
        return one != other and form(str(one)) != form(str(other))

    def _kept(self, row: Naming, id: str, field: str, giver: str) -> None:
        name, field = self._cast.entities[id].canonical_name, field.removeprefix("canonical_")
        self._tally.warn(row, f"{name} keeps the {field} that {giver} gives. This row has another.")
