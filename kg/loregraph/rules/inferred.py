"""Rules broken by something that no single claim states.

A derived statement can be a shape's other party, and a class that an entity has by definition can
set off a trigger. Either way the shape runs as usual, and the premises join the violation.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import combinations, groupby
from typing import NamedTuple

from loregraph.lore.claim import ClaimRecord
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Condition, Definition, Names, Ontology
from loregraph.lore.statements import ANY, ENTITY, YES, Key, Statement
from loregraph.rules.derivation import ALWAYS, Axioms, Derived, Scope
from loregraph.rules.neighbourhood import (
    OBJECT_CLASS,
    SUBJECT_CLASS,
    Candidate,
    Neighbourhood,
    Triggers,
)
from loregraph.rules.shapes import Trigger, shapes
from loregraph.store.terms import LG, literal

# Defined classes: a Dragonrider is a Character that rides some Dragon


class Support(NamedTuple):
    """Some claims, with the time and the context in which they all hold."""

    scope: Scope = ALWAYS
    premises: tuple[ClaimRecord, ...] = ()

    def joined(self, other: "Support") -> "Support | None":
        scope = self.scope.shared_with(other.scope)
        premises = {claim.id: claim for claim in (*self.premises, *other.premises)}
        return scope and Support(scope, tuple(premises.values()))


class Membership(NamedTuple):
    entity: str
    class_name: str
    classes: Names
    """That class and those above it, less the ones that the entity's own type gives it."""
    support: Support


def conditions_of(ontology: Ontology) -> set[Condition]:
    return {c for each in ontology.defined for d in each.definitions for c in d.conditions}


def may_have_joined(neighbourhood: Neighbourhood, statements: Collection[Statement]) -> set[str]:
    """A superset of the entities that these statements help to put in a defined class."""
    rulebook, found = neighbourhood.view.rulebook, set[str]()
    axioms = rulebook.ontology.compiled(Axioms)
    for name, inverse in {c[:2] for c in rulebook.ontology.compiled(conditions_of)}:
        direct = (s for s in statements if s.holds and s.predicate.name == name)
        found.update(filter(None, (s.object_id if inverse else s.subject for s in direct)))
        if feeding := [s for s in statements if name in axioms.feeds(s.claim.predicate)]:
            found |= neighbourhood.derivation.subjects_through(feeding, name, inverse)
    return found


def memberships(neighbourhood: Neighbourhood, ids: Iterable[str]) -> list[Membership]:
    """For each entity and defined class, one for each time and context."""
    ontology, ids = neighbourhood.view.rulebook.ontology, sorted(ids)
    named = {c.predicate for c in ontology.compiled(conditions_of) if not c.inverse}
    neighbourhood.fetch([Key(id, name, ANY) for id in ids for name in named], set(ids))
    return [membership for id in ids for membership in _Classifier(neighbourhood, id).memberships()]


class _Classifier:
    def __init__(self, neighbourhood: Neighbourhood, id: str) -> None:
        self._neighbourhood, self._id = neighbourhood, id
        self._ontology = neighbourhood.view.rulebook.ontology
        self._own = self._classes_of(id)
        self._found: list[Membership] = []

    def memberships(self) -> list[Membership]:
        """A definition can name another defined class, so go on until nothing more follows."""
        while True:
            known = len(self._found)
            for each in self._ontology.defined:
                classes = self._ontology.lineage(each.name) - self._own
                for definition in sorted(each.definitions, key=repr) if classes else ():
                    for support in self._supports(definition):
                        same = (m.support for m in self._found if m.class_name == each.name)
                        if not any(other.scope.covers(support.scope) for other in same):
                            self._found.append(Membership(self._id, each.name, classes, support))
            if len(self._found) == known:
                return self._found

    def _supports(self, definition: Definition) -> list[Support]:
        supports = [Support()]
        for name in sorted(definition.classes - self._own):
            supports = _both(supports, [m.support for m in self._found if name in m.classes])
        for condition in sorted(definition.conditions, key=repr):
            supports = _both(supports, list(self._meeting(condition))) if supports else []
        return supports

    def _meeting(self, condition: Condition) -> Iterator[Support]:
        name, inverse, some, value = condition
        derivation = self._neighbourhood.derivation
        for link in (derivation.backward if inverse else derivation.forward)(name, [self._id]):
            other = self._neighbourhood.entity(link.subject if inverse else link.object)
            is_named = other and (value is None or value in map(text_key, other.names))
            if other and is_named and (some is None or some in self._classes_of(other.id)):
                yield Support(link.scope, link.premises)
        for s in () if inverse or some else self._neighbourhood.at(Key(self._id, name, ANY)):
            text = "true" if s.value == YES else text_key(s.claim.object_text or "")
            is_meant = value in (None, text, *self._ontology.values_meant(name, text))
            if s.span and not s.object_id and is_meant:
                yield Support(Scope.of(s), (s.claim,))

    def _classes_of(self, id: str) -> Names:
        entity = self._neighbourhood.entity(id)
        return self._ontology.classes_of(entity.type) if entity else frozenset()


def _both(some: list[Support], others: list[Support]) -> list[Support]:
    """Each way to meet two conditions at once, less those that an earlier way covers."""
    found: list[Support] = []
    for support in filter(None, (one.joined(other) for one in some for other in others)):
        if not any(each.scope.covers(support.scope) for each in found):
            found.append(support)
    return found


# Violations that depend on inference

# Up to this many denials are all tried. Past it, only those that the new claims could lead to.
_FEW_DENIALS = 20
_MANY_PREMISES, _MOST_PAIRS = 200, 64
_QUESTIONS_AT_ONCE = 200
# No claim counts as so many statements.
_DERIVED_NUMBER = 10_000


class DerivedCase(NamedTuple):
    shape: str
    focus: Statement
    party: Statement
    """The derived statement, made to look like a stated one."""
    premises: tuple[ClaimRecord, ...]


class ClassClash(NamedTuple):
    entity: str
    classes: tuple[str, str]
    premises: tuple[ClaimRecord, ...]


def derived_cases(neighbourhood: Neighbourhood, own: list[Statement]) -> Iterator[DerivedCase]:
    """The cases with a derived party, in which one of these is the focus or a premise."""
    rulebook, with_derived = neighbourhood.view.rulebook, neighbourhood.triggers.with_derived
    axioms = rulebook.ontology.compiled(Axioms)
    if rulebook.ontology.compiled(_concerned).isdisjoint([s.predicate.name for s in own]):
        return
    foci: defaultdict[tuple[str, bool], list[Statement]] = defaultdict(list)
    for s in own:
        foci[s.predicate.name, s.holds].append(s)
    premises: defaultdict[str, list[Statement]] = defaultdict(list)
    for s in neighbourhood.bearing_on_others(own):
        for name in axioms.feeds(s.claim.predicate) if s.holds and s.object_id else ():
            premises[name].append(s)
    denials = _denials(neighbourhood, premises)
    for name, trigger, focus in with_derived:
        is_due = name in premises or (focus, trigger.holds) in foci
        if is_due and shapes()[trigger.shape].rule not in rulebook.disabled_rules:
            found = list(foci.get((focus, trigger.holds), ()))
            if name in premises and not trigger.holds and focus == name and denials is not None:
                found += denials[name]
            elif name in premises:
                found += _between(
                    neighbourhood, premises[name], name, Key(ANY, focus, ANY, trigger.holds)
                )
            yield from _proved(neighbourhood, trigger, name, list(dict.fromkeys(found)))


def _concerned(ontology: Ontology) -> set[str]:
    """The predicates of premises, and of statements that could clash with a derived one."""
    with_derived = ontology.compiled(Triggers).with_derived
    foci = {focus for _, _, focus in with_derived}
    return foci | ontology.compiled(Axioms).sources(name for name, _, _ in with_derived)


def _between(
    neighbourhood: Neighbourhood, premises: list[Statement], name: str, like: Key
) -> list[Statement]:
    """The statements of one kind between two entities that a proof through these could join."""
    through = neighbourhood.derivation.subjects_through
    subjects = sorted(through(premises, name))
    objects = {ENTITY + id for id in through(premises, name, True)}
    # A denial may give its object as a name, which only its slot finds.
    is_few = like.holds and len(subjects) * len(objects) <= _MOST_PAIRS
    values = sorted(objects) if is_few else [ANY]
    keys = [like._replace(subject=id, value=value) for id in subjects for value in values]
    neighbourhood.fetch(keys)
    return [s for key in keys for s in neighbourhood.alike(key) if s.text or s.value in objects]


def _denials(
    neighbourhood: Neighbourhood, premises: dict[str, list[Statement]]
) -> dict[str, list[Statement]] | None:
    """Every denial on these predicates, unless it is cheaper to walk back from the premises."""
    keys = {name: Key(ANY, name, ANY, False) for name in premises}
    if keys and not neighbourhood.in_memory:
        digests = {literal(key.digest) for key in keys.values()}
        stored = neighbourhood.view.count(LG.ruleKey, digests, _FEW_DENIALS + 1)
        if stored > _FEW_DENIALS and max(map(len, premises.values())) < _MANY_PREMISES:
            return None
        neighbourhood.fetch(list(keys.values()) if stored else [])
    return {name: neighbourhood.alike(key) for name, key in keys.items()}


def _proved(
    neighbourhood: Neighbourhood, trigger: Trigger, name: str, foci: list[Statement]
) -> Iterator[DerivedCase]:
    for start in range(0, len(foci), _QUESTIONS_AT_ONCE):
        some, derivation = foci[start : start + _QUESTIONS_AT_ONCE], neighbourhood.derivation
        proofs: defaultdict[tuple[str, str], list[Derived]] = defaultdict(list)
        for d in derivation.proofs((s.subject, name, s.object_id) for s in some if s.object_id):
            proofs[d.subject, ENTITY + d.object].append(d)
        for s in (s for s in some if s.text):
            for d in derivation.forward(name, [s.subject]):
                other = neighbourhood.entity(d.object)
                if other and s.text in set(map(text_key, other.names)):
                    proofs[s.subject, s.value].append(d)
        for s in some:
            together = (d for d in proofs[s.subject, s.value] if d.scope.shared_with(Scope.of(s)))
            # A proof of length 1 is a stated claim, which the shapes have checked already.
            if (proof := next(together, None)) and proof.length > 1:
                yield DerivedCase(trigger.shape, s, _as_stated(proof), proof.premises)


def _as_stated(proof: Derived) -> Statement:
    claim = proof.premises[0].but(context=proof.context)
    value = ENTITY + proof.object
    return Statement(
        claim, _DERIVED_NUMBER, proof.subject, proof.predicate, value, True, None, proof.span
    )


def joined_classes(neighbourhood: Neighbourhood, own: list[Statement]) -> list[Membership]:
    """The defined classes of the entities whose rules these statements could bear on."""
    ontology, triggers = neighbourhood.view.rulebook.ontology, neighbourhood.triggers
    if not ontology.defined:
        return []
    classes = frozenset[str]().union(*(ontology.lineage(each.name) for each in ontology.defined))
    of_subject, of_object = (triggers.concerning(classes, r) for r in (SUBJECT_CLASS, OBJECT_CLASS))
    ids = may_have_joined(neighbourhood, own)
    ids.update(s.subject for s in own if s.predicate.name in of_subject)
    ids.update(s.object_id for s in own if s.object_id and s.predicate.name in of_object)
    return memberships(neighbourhood, ids)


def candidates_for(neighbourhood: Neighbourhood, membership: Membership) -> list[Candidate]:
    """The cases that arise only because of a membership, while it lasts."""
    entity, _, classes, support = membership
    concerning = neighbourhood.triggers.concerning
    keys = [Key(entity, name, ANY) for name in sorted(concerning(classes, SUBJECT_CLASS))]
    keys += [Key(ANY, name, ENTITY + entity) for name in sorted(concerning(classes, OBJECT_CLASS))]
    neighbourhood.fetch(keys)

    def meanwhile(statements: Collection[Statement]) -> list[Statement]:
        return [s for s in statements if support.scope.shared_with(Scope.of(s))]

    foci = meanwhile({s: None for key in keys for s in neighbourhood.alike(key)})
    candidates = neighbourhood.candidates_if(foci, (entity, classes))
    narrowed = {id(party): party for candidate in candidates for party in candidate.parties}
    narrowed = {key: meanwhile(party) for key, party in narrowed.items()}
    return [s._replace(parties=tuple(narrowed[id(p)] for p in s.parties)) for s in candidates]


def class_clashes(neighbourhood: Neighbourhood, found: list[Membership]) -> Iterator[ClassClash]:
    """Where a membership is disjoint with an entity's own type, or with another membership."""
    ontology = neighbourhood.view.rulebook.ontology

    def excluded(classes: Names) -> Names:
        return frozenset[str]().union(*(ontology.classes[c].disjoint_with for c in classes))

    for id, group in groupby(found, lambda membership: membership.entity):
        entity = neighbourhood.entity(id)
        assert entity is not None
        name = ontology.class_name(entity.type)
        given = Membership(id, name, ontology.lineage(name), Support())
        for one, other in combinations([given, *group], 2):
            if one.classes & excluded(other.classes) and (
                both := one.support.joined(other.support)
            ):
                yield ClassClash(id, (one.class_name, other.class_name), both.premises)
