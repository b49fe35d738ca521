"""Which shapes a statement could violate under one ontology, and the keys of their parties."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from loregraph.lore.entity import Entity
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Names, Ontology
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import ANY, ENTITY, TEXT, Key, Statement
from loregraph.rules.data_graph import OPTIONAL, declarations
from loregraph.rules.shapes import ANYTHING, OBJECT, SUBJECT, Party, Trigger, shapes
from loregraph.store.scratch import Scratch
from loregraph.store.terms import PREFIXES, name_in

Row = Mapping[str, str]
"""One solution of a trigger's `lg:where`, by variable, with names in place of IRIs."""

SUBJECT_CLASS, OBJECT_CLASS = "?subjectClass", "?objectClass"
_ROLES = (SUBJECT_CLASS, OBJECT_CLASS)
_NONE: Names = frozenset()
_Classes = tuple[Names, Names]
_KeyPatterns = list[tuple[Party, list[tuple[str, str | None]]]]
_THING = PREFIXES["owl"] + "Thing"


class TriggerMatch(NamedTuple):
    """A trigger that a statement matches."""

    trigger: Trigger
    parties: tuple[tuple[Key, ...], ...]
    """For each other statement that the shape needs, the keys that could find it."""
    most: int | None = None
    """For a shape that counts values, the least of the maxima that apply."""
    counted: str | None = None
    """The class of the values that it counts."""


class _MatchTemplate(NamedTuple):
    """The part of a match that depends only on the predicate and the classes of the entities."""

    trigger: Trigger
    value: str | None
    patterns: _KeyPatterns
    most: int | None
    counted: str | None


class Triggers:
    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        every = [trigger for shape in shapes().values() for trigger in shape.triggers]
        self._always = [trigger for trigger in every if not trigger.where]
        self._rows: dict[str, dict[Trigger, list[Row]]] = defaultdict(lambda: defaultdict(list))
        """By the predicate of the focus."""
        self._parts: dict[str, dict[tuple[Trigger, Party, str], None]] = defaultdict(dict)
        """By a party's predicate: the triggers that look for it, and each focus's predicate."""
        self.with_derived: list[tuple[str, Trigger, str]] = []
        """For each party that may be derived: its predicate, trigger and focus's predicate."""
        self.loops: set[str] = set()
        """The predicates that are checked for loops."""
        self._by_class: set[str] = set()
        self._derivable = Rulebook(ontology).derivable
        declared = Scratch(declarations(ontology))
        for trigger in every:
            for row in self._solutions(trigger, declared):
                self._enter(trigger, row)
        self._templates = lru_cache(maxsize=4096)(self._templates_for)

    def matches(
        self,
        s: Statement,
        rulebook: Rulebook,
        entity: Callable[[str], Entity],
        joined: tuple[str, Names] | None = None,
    ) -> Iterator[TriggerMatch]:
        """The triggers that this statement sets off as their focus.

        With `joined`, an entity and the classes that it has by definition: only those triggers that
        it sets off because of these.
        """
        name, classes = s.predicate.name, (_NONE, _NONE)
        if name in self._by_class:
            classes_of = self._ontology.classes_of
            subject, other = entity(s.subject), entity(s.object_id) if s.object_id else None
            classes = classes_of(subject.type), classes_of(other.type) if other else _NONE
        gained = (_NONE, _NONE)
        if joined:
            gained = (
                (joined[1] if s.subject == joined[0] else _NONE),
                (joined[1] if s.object_id == joined[0] else _NONE),
            )
        for template in self._templates(name, s.holds, classes, gained):
            trigger, value, patterns, most, counted = template
            if value is not None and value not in _texts(s, entity):
                continue
            if trigger.focus_has and not all(OPTIONAL[n](s, rulebook) for n in trigger.focus_has):
                continue
            if (parties := _keys(s, patterns)) is not None:
                yield TriggerMatch(trigger, parties, most, counted)

    def _templates_for(
        self, name: str, holds: bool, classes: _Classes, gained: _Classes
    ) -> list[_MatchTemplate]:
        """`classes` are those of a statement's subject and object, and `gained` by definition."""
        rows: dict[Trigger, list[Row]] = {trigger: [{"?p": name}] for trigger in self._always}
        rows |= self._rows.get(name, {})
        templates = []
        for trigger in (trigger for trigger in rows if trigger.holds == holds):
            # Each value, and each class of objects that is counted, has its own template.
            groups: defaultdict[tuple[str | None, str | None], list[Row]] = defaultdict(list)
            for row in rows[trigger]:
                needs = list(zip(map(row.get, _ROLES), classes, gained, strict=True))
                fits = all(c is None or c in own | more for c, own, more in needs)
                if fits and (not any(gained) or any(c in more for c, _, more in needs)):
                    counted = row.get(OBJECT_CLASS) if "?most" in row else None
                    groups[row.get("?value"), counted].append(row)
            for (value, counted), some in groups.items():
                most = min((int(row["?most"]) for row in some if "?most" in row), default=None)
                patterns = [(party, _filled(party, some)) for party in trigger.parties]
                templates.append(_MatchTemplate(trigger, value, patterns, most, counted))
        return templates

    def foci_of(self, s: Statement) -> Iterator[tuple[Trigger, Key]]:
        """Where to find the statements whose triggers would look for this one."""
        name = s.predicate.name
        parts = [(t, party, name) for t in self._always if _is_one_way(t) for party in t.parties]
        for trigger, party, predicate in (*parts, *self._parts.get(name, ())):
            if party.holds == s.holds and (party.value != SUBJECT or s.object_id):
                ends = {party.subject: ENTITY + s.subject, party.value: s.value}
                subject = ends.get(SUBJECT, ANY)[1:]
                yield trigger, Key(subject, predicate, ends.get(OBJECT, ANY), trigger.holds)

    def concerning(self, classes: Names, role: str) -> set[str]:
        """The predicates with a trigger for subjects, or for objects, of one of these classes."""
        return {
            name
            for name, triggers in self._rows.items()
            if any(row.get(role) in classes for rows in triggers.values() for row in rows)
        }

    def _solutions(self, trigger: Trigger, declared: Scratch) -> Iterator[Row]:
        if not trigger.where:
            yield from ({"?p": name} for name in sorted(self._derivable))
            return
        for solution in declared.solutions(f"SELECT * {{ {trigger.where} }}"):
            named = {
                f"?{v}": name_in(term) or term for v, term in solution.items() if term != _THING
            }
            if "?p" in named and all(party.predicate in named for party in trigger.parties):
                yield named

    def _enter(self, trigger: Trigger, row: Row) -> None:
        focus = row["?p"]
        if trigger.where:
            self._rows[focus][trigger].append(row)
        if trigger.loop:
            self.loops.add(focus)
        if SUBJECT_CLASS in row or OBJECT_CLASS in row:
            self._by_class.add(focus)
        for party in trigger.parties:
            name = row[party.predicate]
            if trigger.where and _is_one_way(trigger):
                self._parts[name][trigger, party, focus] = None
            is_fact = (party.holds, party.subject, party.value) == (True, SUBJECT, OBJECT)
            if is_fact and name in self._derivable and shapes()[trigger.shape].derived_message:
                self.with_derived.append((name, trigger, focus))


def _filled(party: Party, rows: Sequence[Row]) -> list[tuple[str, str | None]]:
    """Each predicate that a party could have, with its value if the ontology fixes that."""
    is_fixed = party.value not in (SUBJECT, OBJECT, ANYTHING)
    filled = {(row[party.predicate], TEXT + row[party.value] if is_fixed else None) for row in rows}
    return sorted(filled, key=repr)


def _keys(s: Statement, patterns: _KeyPatterns) -> tuple[tuple[Key, ...], ...] | None:
    """None if a party is to be about the statement's object, and that is no entity."""
    parties = []
    for (holds, role, _, part), filled in patterns:
        subject = s.subject if role == SUBJECT else s.object_id if role == OBJECT else ANY
        if subject is None:
            return None
        value = s.value if part == OBJECT else ENTITY + s.subject if part == SUBJECT else ANY
        parties.append(tuple([Key(subject, name, fixed or value, holds) for name, fixed in filled]))
    return tuple(parties)


def _texts(s: Statement, entity: Callable[[str], Entity]) -> list[str | None]:
    return [*map(text_key, entity(s.object_id).names)] if s.object_id else [s.text]


def _is_one_way(trigger: Trigger) -> bool:
    """Whether writing one of its parties requires a search for its focus."""
    return not (trigger.mutual or trigger.on_admission)
