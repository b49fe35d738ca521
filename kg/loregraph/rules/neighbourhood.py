"""Which shapes some statements could violate, and fetching the claims that they could clash with.

A shape validates a focus statement. Its parties are the other statements that it compares with
the focus, such as the births of a child and a parent.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from functools import cached_property, lru_cache
from typing import NamedTuple

from loregraph.ledger.view import View, oldest_first
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Names, Ontology
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import ANY, ENTITY, TEXT, Key, Statement
from loregraph.rules.cycles import on_loops
from loregraph.rules.data_graph import OPTIONAL, declarations
from loregraph.rules.derivation import Axioms, Derivation
from loregraph.rules.shapes import ANYTHING, OBJECT, SUBJECT, Party, Trigger, shapes
from loregraph.store.scratch import Scratch
from loregraph.store.terms import LG, LORE, PREFIXES, RDF, literal, name_in, thing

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
            if (parties := _party_keys(s, patterns)) is not None:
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


def _party_keys(s: Statement, patterns: _KeyPatterns) -> tuple[tuple[Key, ...], ...] | None:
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


Case = tuple[Statement, TriggerMatch]


class Candidate(NamedTuple):
    """A focus statement for a shape, and the other statements that the shape needs to see."""

    match: TriggerMatch
    focus: Statement
    parties: tuple[list[Statement], ...]
    """For each party, the statements that match it. Candidates share these lists."""

    @property
    def shape(self) -> str:
        return self.match.trigger.shape


class Neighbourhood:
    def __init__(
        self, view: View, among: Iterable[ClaimRecord] | None = None, fresh: Set[str] = frozenset()
    ) -> None:
        """With `among`, those claims are all there are, and the view supplies only entities.

        The view is not asked about `fresh` entities either: the caller gives all their claims.
        """
        self.fresh = fresh
        self.view = view
        self._ontology = view.rulebook.ontology
        self.triggers = self._ontology.compiled(Triggers)
        self.in_memory = among is not None
        self._claims: dict[str, ClaimRecord] = {}
        self._statements: dict[str, list[Statement]] = {}
        self._by_key: defaultdict[Key, list[Statement]] = defaultdict(list)
        self._by_subject: defaultdict[str, list[Statement]] = defaultdict(list)
        self._by_object: defaultdict[str, list[Statement]] = defaultdict(list)
        self._slots: set[tuple[str, str, bool]] = set()
        self._fetched_whole: set[str] = set()
        self._fetched: set[Key] = set()
        self._named: dict[str, set[str]] = {}
        self._entities: dict[str, Entity] = {}
        self.statements_of(among or ())

    def candidates(self, own: list[Statement]) -> list[Candidate]:
        """Every case in which one of these statements could take part. They need not be stored."""
        self.entities_of(own)
        cases = self._cases(own)
        known = (s for s in self.bearing_on_others(own) if s.subject not in self.fresh)
        sought = [each for s in known for each in self.triggers.foci_of(s)]
        self.fetch([*_keys(cases), *(key for _, key in sought)])
        if foci := {(s, t): None for t, key in dict.fromkeys(sought) for s in self.alike(key)}:
            judged = set(own)
            others = self._cases(dict.fromkeys(s for s, _ in foci if s not in judged))
            others = [(s, match) for s, match in others if (s, match.trigger) in foci]
            self.fetch(_keys(others), {id for s, _ in others for id in s.claim.entity_ids})
            cases += others
        return self._with_parties(cases)

    def bearing_on_others(self, own: list[Statement]) -> list[Statement]:
        """Of the statements being judged, those that could matter to a claim that is not."""
        if self.in_memory and len({s.claim.id for s in own}) == sum(
            map(bool, self._statements.values())
        ):
            return []
        return [s for s in own if any(id not in self.fresh for id in s.claim.entity_ids)]

    def _cases(
        self, foci: Iterable[Statement], joined: tuple[str, Names] | None = None
    ) -> list[Case]:
        rulebook, matches = self.view.rulebook, self.triggers.matches
        return [(s, match) for s in foci for match in matches(s, rulebook, self._entity, joined)]

    def candidates_if(
        self, foci: Iterable[Statement], joined: tuple[str, Names]
    ) -> list[Candidate]:
        """The cases that arise only if an entity also belongs to some defined classes."""
        cases = self._cases(foci, joined)
        self.fetch(_keys(cases))
        return self._with_parties(cases)

    def _with_parties(self, cases: list[Case]) -> list[Candidate]:
        """The cases in which every party has a match among the fetched statements."""
        found: list[Candidate] = []
        party_at: dict[tuple[tuple[Key, ...], str | None], list[Statement]] = {}
        values: dict[int, int] = {}
        for s, match in cases:
            parties = []
            for keys in match.parties:
                if (party := party_at.get((keys, match.counted))) is None:
                    party = party_at[keys, match.counted] = self._party(keys, match.counted)
                    values[id(party)] = len({other.value for other in party})
                if not any(other is not s for other in party) or values[id(party)] <= (
                    match.most or 0
                ):
                    break
                parties.append(party)
            else:
                found += () if match.trigger.loop else [Candidate(match, s, tuple(parties))]
        return found + list(self.loop_candidates([case for case in cases if case[1].trigger.loop]))

    @cached_property
    def derivation(self) -> Derivation:
        """Certain inferences, with the given claims in place of their stored revisions."""
        known = list(self._claims.values())
        if self.in_memory:
            return Derivation(self.view, among=known, certain=True)
        return Derivation(self.view, also=known, certain=True)

    def at(self, key: Key) -> list[Statement]:
        """The statements that match a key exactly."""
        self.fetch([key])
        return self._matching(key)

    def alike(self, key: Key) -> list[Statement]:
        """The fetched statements that match a key, where a name matches its entity."""
        if key.subject and (key.subject, key.predicate, key.holds) not in self._slots:
            return []
        return [s for form in self._forms(key) for s in self._matching(form)]

    def about(self, entity_id: str) -> list[Statement]:
        """Every true statement with this subject."""
        if not self.in_memory and entity_id not in self._fetched_whole:
            self._fetched_whole.add(entity_id)
            having = {role: {thing(entity_id)} for role in (RDF.subject, RDF.object)}
            self.statements_of(oldest_first(ClaimRecord, self.view.gather(having)))
        return [s for s in self._by_subject.get(entity_id, ()) if s.holds]

    def sequence_of(self, claim_id: str) -> int:
        return self._claims[claim_id].sequence

    def entity(self, id: str) -> Entity | None:
        if id not in self._entities:
            self._entities |= self.view.get(Entity, [id])
        return self._entities.get(id)

    def statements_of(self, claims: Iterable[ClaimRecord]) -> list[Statement]:
        rulebook, added = self.view.rulebook, []
        for claim in claims:
            if claim.id not in self._statements:
                certain = [s for s in self.view.statements(claim) if s.span]
                self._claims[claim.id], self._statements[claim.id] = claim, certain
                for s in certain:
                    self._by_subject[s.subject].append(s)
                    self._by_object[s.value].append(s)
                    self._slots.add((s.subject, s.predicate.name, s.holds))
                    for key in s.keys(rulebook):
                        self._by_key[key].append(s)
            added += self._statements[claim.id]
        return added

    def entities_of(self, some: Iterable[Statement]) -> dict[str, Entity]:
        """Entities by id, among them all that these statements name."""
        if unmet := {id for s in some for id in s.claim.entity_ids} - self._entities.keys():
            self._entities |= self.view.get(Entity, unmet)
        return self._entities

    def fetch(self, keys: list[Key], entity_ids: Set[str] = frozenset()) -> None:
        """Fetch the claims at these keys and the entities that their texts name."""
        texts = {key.value[1:] for key in keys if key.value[:1] == TEXT} - self._named.keys()
        self._named |= {text: set() for text in texts}
        unknown = () if self.in_memory else (key for key in keys if key.subject not in self.fresh)
        wanted = {form for key in unknown for form in self._forms(key)} - self._fetched
        self._fetched |= wanted
        unmet = entity_ids - self._entities.keys()
        if not (texts or wanted or unmet):
            return
        stored = set(filter(self._is_stored, wanted))
        having = {
            LG.nameKey: {literal(text) for text in texts},
            LG.ruleKey: {literal(key.digest) for key in stored},
        }
        records = self.view.gather(having, unmet)
        self.statements_of(
            oldest_first(ClaimRecord, [*records, *self._without_keys(wanted - stored)])
        )
        for entity in oldest_first(Entity, records):
            self._entities[entity.id] = entity
            for text in texts.intersection(map(text_key, entity.names)):
                self._named[text].add(entity.id)
        if any(self._named[text] for text in texts):
            self.fetch(keys)

    def _is_stored(self, key: Key) -> bool:
        """Whether `Statement.keys` gives such keys. A new shape cannot add to what is stored."""
        if bool(key.subject) == bool(key.value):
            return True
        if key.subject:
            is_sought = key.predicate in self._ontology.sought_by_subject
        else:
            is_sought = self._ontology.predicate(key.predicate).sought_by_object
        return key.holds and (is_sought or key.predicate in self.view.rulebook.shaped)

    def _without_keys(self, keys: Set[Key]) -> list[ClaimRecord]:
        """At least the claims that match these keys, found by their subjects and objects."""
        roles: list[defaultdict[str, set[str]]] = [defaultdict(set), defaultdict(set)]
        by_text = set()
        for key in keys:
            for name, flipped in self._ontology.compiled(Axioms).written_as(key.predicate):
                if key.subject:
                    roles[flipped][name].add(key.subject)
                elif key.value[0] == ENTITY:
                    roles[not flipped][name].add(key.value[1:])
                elif not flipped:
                    by_text.add(LORE[name])
        linked = self.view.linking(*roles) if any(roles) else []
        return linked + (self.view.find(ClaimRecord, RDF.predicate, by_text) if by_text else [])

    def _matching(self, key: Key) -> list[Statement]:
        if self._is_stored(key):
            return list(self._by_key.get(key, ()))
        near = self._by_subject.get(key.subject) if key.subject else self._by_object.get(key.value)
        return [s for s in near or () if (s.predicate.name, s.holds) == (key.predicate, key.holds)]

    def _party(self, keys: Iterable[Key], counted: str | None) -> list[Statement]:
        party = [other for key in keys for other in self.alike(key)]
        if counted is None:
            return party
        entities, classes_of = self.entities_of(party), self._ontology.classes_of
        return [
            s for s in party if s.object_id and counted in classes_of(entities[s.object_id].type)
        ]

    def _entity(self, id: str) -> Entity:
        return self.entity(id) or self._entities[id]

    def loop_candidates(self, cases: list[Case]) -> Iterator[Candidate]:
        by_predicate = defaultdict(list)
        for s, match in cases:
            if s.object_id:
                by_predicate[s.predicate.name].append((s, match, (s.subject, s.object_id)))
        readings = self.view.rulebook.readings
        wider = {
            name: {r.predicate.name for r in readings(name, True)} & by_predicate.keys()
            for name in by_predicate
        }
        # A loop of parents is a loop of ancestors too, so one walk shows that there is neither.
        looped: dict[str, set[tuple[str, str]]] = {}
        for name in sorted(by_predicate, key=lambda name: len(wider[name])):
            is_clear = any(not looped[other] for other in wider[name] if other in looped)
            new = {link for *_, link in by_predicate[name]}
            looped[name] = set() if is_clear else on_loops(self._links(name, new))
        reported: set[tuple[str, str]] = set()
        for name in reversed(looped):
            keys = [Key(subject, name, ENTITY + other) for subject, other in sorted(looped[name])]
            self.fetch(keys)
            statements = [s for key in keys for s in self._by_key.get(key, ())]
            for s, match, link in by_predicate[name]:
                if link in looped[name] and (s.claim.id, name) not in reported:
                    reported.update((s.claim.id, other) for other in wider[name])
                    yield Candidate(match, s, (statements,))

    def _links(self, name: str, new: set[tuple[str, str]]) -> set[tuple[str, str]]:
        if self.in_memory:
            known = (s for some in self._statements.values() for s in some)
            named = (s for s in known if s.holds and s.predicate.name == name)
            return {(s.subject, s.object_id) for s in named if s.object_id}
        # No loop passes through a subject that nothing leads to, such as a newborn.
        subject, target = min(new)
        goal = subject if len(new) == 1 and subject != target else None
        return new | self.view.links_from(name, {target for _, target in new}, goal)

    def _forms(self, key: Key) -> list[Key]:
        """A key, and the same with its value as a name if it is an entity, or the reverse."""
        mark, rest = key.value[:1], key.value[1:]
        if mark == TEXT:
            others = [ENTITY + id for id in self._named.get(rest, ())]
        elif mark == ENTITY and rest in self._entities:
            others = [TEXT + name for name in {text_key(n) for n in self._entities[rest].names}]
        else:
            return [key]
        return [key, *[Key(key.subject, key.predicate, value, key.holds) for value in others]]


def _keys(cases: list[Case]) -> list[Key]:
    return [key for _, match in cases for keys in match.parties for key in keys]
