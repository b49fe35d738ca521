"""What follows from canon by the ontology's transitive properties and chains.

Nothing here is stored. Each derived relation is compiled to a small automaton over other relations,
and a question runs it from one entity, cheapest proof first, as in Dijkstra's algorithm. A step
over another derived relation is a question of its own, which is answered once and shared. So cyclic
axioms end, and a transitive property costs one walk. Claims are fetched as the walk reaches them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import NamedTuple, TypeAlias

from loregraph.errors import Invalid
from loregraph.ledger.view import View, oldest_first
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.dates import DAWN, DOOM
from loregraph.lore.names import text_key
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import Span, Statement, span_of
from loregraph.store.terms import RDF, thing

MOST_STEPS = 300_000
"""How many partial proofs one question may try."""
# A walk that has needed this many requests is deep, and the store is asked to walk ahead of it.
_REQUESTS_BEFORE_LOOKING_AHEAD = 32

Sees = Callable[[list[ClaimRecord]], Iterable[ClaimRecord]]
"""Given claims of any state and truth, those to take as true, each as the reader knows it."""


class TooMuchToDerive(Invalid):
    """A question needs more steps than are allowed."""


def canon(claims: list[ClaimRecord]) -> Iterable[ClaimRecord]:
    return (c for c in claims if c.state == "active" and c.truth_status == "CANON_TRUE")


# What a proof is made of


class Scope(NamedTuple):
    """When and where something holds: from `start` up to `end`, in one context or in all."""

    start: int = DAWN
    end: int = DOOM
    context: str | None = None

    @staticmethod
    def of(s: Statement) -> "Scope":
        assert s.span is not None
        return Scope(*s.span, s.context)

    def shared_with(self, other: "Scope") -> "Scope | None":
        if other is ALWAYS or self is ALWAYS:
            return self if other is ALWAYS else other
        start, end = max(self.start, other.start), min(self.end, other.end)
        if start >= end or (self.context and other.context not in (None, self.context)):
            return None
        return Scope(start, end, self.context or other.context)

    def covers(self, other: "Scope") -> bool:
        within = self.start <= other.start and other.end <= self.end
        return within and self.context in (None, other.context)


ALWAYS = Scope()

_Proof: TypeAlias = "ClaimRecord | tuple[_Proof, _Proof] | None"
"""A tree of claims, so that a long proof shares all but its last step with a shorter one."""


class _Reached(NamedTuple):
    """An entity that a walk has reached."""

    entity: str
    scope: Scope
    length: int
    proof: _Proof

    @property
    def claim(self) -> ClaimRecord:
        """The claim behind a stated link."""
        assert isinstance(self.proof, ClaimRecord)
        return self.proof


@dataclass(frozen=True, slots=True, eq=False)
class Derived:
    """A statement with its shortest proof for one time and context. A stated one has length 1."""

    subject: str
    predicate: Predicate
    object: str
    scope: Scope
    length: int
    _proof: _Proof = field(repr=False)
    _from_object: bool = False

    @property
    def span(self) -> Span:
        return Span(self.scope.start, self.scope.end)

    @property
    def context(self) -> str | None:
        """As `text_key` gives it."""
        return self.scope.context

    @property
    def premises(self) -> tuple[ClaimRecord, ...]:
        """In order, from the subject to the object."""
        claims, pending = [], [self._proof]
        while pending:
            if isinstance(part := pending.pop(), tuple):
                pending += part
            elif part:
                claims.append(part)
        ordered = claims if self._from_object else reversed(claims)
        return tuple({claim.id: claim for claim in ordered}.values())


# The ontology's axioms, compiled


class DirectedPredicate(NamedTuple):
    """A predicate, read from its object to its subject if `flipped`."""

    name: str
    flipped: bool = False


Chain = tuple[DirectedPredicate, ...]
_START, _END = 0, 1


class _Move(NamedTuple):
    relation: DirectedPredicate
    derived: bool
    """Whether it takes all that follows for the relation, or only what is stated."""
    state: int


class _Automaton(NamedTuple):
    moves: list[list[_Move]]
    """The moves out of each state."""
    irreflexive: bool
    unless: tuple[DirectedPredicate, ...]


class Axioms:
    """The chains of one ontology. Of relations that mean the same, `normal` picks one."""

    def __init__(self, ontology: Ontology) -> None:
        self.rulebook = rulebook = Rulebook(ontology)
        self._written_as: defaultdict[str, list[DirectedPredicate]] = defaultdict(list)
        self.chains: defaultdict[DirectedPredicate, set[Chain]] = defaultdict(set)
        """A transitive relation is its own chain of two, and a sub-property a chain of one."""
        self._unless: defaultdict[DirectedPredicate, set[DirectedPredicate]] = defaultdict(set)
        ways = [(name, flipped) for name in ontology.predicates for flipped in (False, True)]
        self._normal = {way: self._choose_normal(*way) for way in ways}
        for predicate in ontology.predicates.values():
            for reading, flipped in rulebook.readings(predicate.name, True):
                self._written_as[reading.name].append(DirectedPredicate(predicate.name, flipped))
            self._declare(predicate)
        for relation, chains in list(self.chains.items()):
            for wider in self.counts_as(relation) - {relation}:
                # A transitive relation, such as ancestry, finds chains of its own links anyway.
                within = all(wider in self.counts_as(step) for chain in chains for step in chain)
                if not (within and (wider, wider) in self.chains[wider]):
                    self.chains[wider].add((relation,))
        self.chains.default_factory = None
        self._automata = {relation: self._compile(relation) for relation in self.chains}
        self._fed: dict[str, frozenset[str]] = {}
        for name in rulebook.derivable:
            for source in self.sources([name], exceptions=False):
                self._fed[source] = self._fed.get(source, frozenset()) | {name}

    def normal(self, name: str, flipped: bool = False) -> DirectedPredicate:
        """Among a predicate, its inverses and its mirror, the one that the axioms are stated on."""
        return self._normal.get((name, flipped)) or DirectedPredicate(name, flipped)

    def _choose_normal(self, name: str, flipped: bool) -> DirectedPredicate:
        predicate, turned = min(
            ((p, f != flipped) for p, f in self.rulebook.readings(name, False)),
            key=lambda each: (not (each[0].transitive or each[0].chains), each[0].name, each[1]),
        )
        return DirectedPredicate(predicate.name, turned)

    def reverse(self, relation: DirectedPredicate) -> DirectedPredicate:
        return self.normal(relation.name, not relation.flipped)

    def is_transitive(self, name: str) -> bool:
        relation = self.normal(name)
        return (relation, relation) in self.chains.get(relation, ())

    def counts_as(self, relation: DirectedPredicate) -> set[DirectedPredicate]:
        """A relation and all those above it."""
        readings = self.rulebook.readings(relation.name, True)
        return {self.normal(p.name, flipped != relation.flipped) for p, flipped in readings}

    def written_as(self, name: str) -> list[DirectedPredicate]:
        """The predicates whose claims count as this one, each with whether it is turned round."""
        return self._written_as.get(name) or [DirectedPredicate(name)]

    def feeds(self, written: str) -> frozenset[str]:
        """The derived predicates whose proofs can use a true claim on this one."""
        return self._fed.get(self.rulebook.ontology.predicate(written).name, frozenset())

    def sources(self, names: Iterable[str], exceptions: bool = True) -> set[str]:
        """The predicates whose claims can be premises for these, or take a result back."""
        met = [*dict.fromkeys(map(self.normal, names))]
        for relation in met:
            steps = {step for chain in self.chains.get(relation, ()) for step in chain}
            steps.update(self._unless.get(relation, ()) if exceptions else ())
            met += steps.difference(met)
        return {written.name for relation in met for written in self.written_as(relation.name)}

    def used_by(
        self, goal: DirectedPredicate
    ) -> dict[DirectedPredicate, list[tuple[DirectedPredicate, Chain]]]:
        """The relations in a goal's proofs: what each helps to prove, after which other steps."""
        met, used = [goal], {goal: list[tuple[DirectedPredicate, Chain]]()}
        for relation in met:
            for chain in self.chains.get(relation, set()) - {(relation, relation)}:
                for place, step in enumerate(chain):
                    met += [] if step in used else [step]
                    used.setdefault(step, []).append((relation, chain[:place]))
        return used

    def automaton(self, relation: DirectedPredicate) -> _Automaton:
        return self._automata.get(relation) or self._compile(relation)

    def _declare(self, predicate: Predicate) -> None:
        chains = [*predicate.chains, *[((predicate.name, False),) * 2] * predicate.transitive]
        for flipped in (False, True):
            relation = self.normal(predicate.name, flipped)
            for chain in chains:
                steps = tuple(self.normal(name, turned != flipped) for name, turned in chain)
                self.chains[relation].add(steps[::-1] if flipped else steps)
            self._unless[relation].update(self.normal(name, flipped) for name in predicate.unless)

    def _compile(self, relation: DirectedPredicate) -> _Automaton:
        """A chain that begins or ends with the relation itself becomes a loop."""
        above = [p for p, _ in self.rulebook.readings(relation.name, True)]
        irreflexive = any(p.drops_self or p.asymmetric for p in above)
        unless = tuple(sorted(self._unless.get(relation, ())))
        moves: list[list[_Move]] = [[_Move(relation, False, _END)], []]
        chains = self.chains.get(relation, set())
        for chain in sorted(chains - {(relation, relation)}):
            state, last = _START, _END
            if chain[0] == relation:
                state, chain = _END, chain[1:]
            # A loop at the start never forms the inner result, so it could not be dropped.
            elif chain[-1] == relation and not (irreflexive or unless):
                last, chain = _START, chain[:-1]
            for place, step in enumerate(chain, 1):
                following = last if place == len(chain) else len(moves)
                moves += [[]] if following == len(moves) else []
                moves[state].append(_Move(step, step in self.chains, following))
                state = following
        if (relation, relation) in chains:
            moves[_END] += moves[_START]
        return _Automaton(moves, irreflexive, unless)


# Stated links


class StatedLinks:
    """The claims that link entities, as one reader knows them, fetched when first needed."""

    def __init__(
        self, view: View, sees: Sees, given: Iterable[ClaimRecord], in_memory: bool
    ) -> None:
        self._view, self._sees, self._in_memory = view, sees, in_memory
        self.axioms = view.rulebook.ontology.compiled(Axioms)
        self._seen: set[str] = set()
        self._claims: defaultdict[str, list[ClaimRecord]] = defaultdict(list)
        self._texts: defaultdict[str, list[ClaimRecord]] = defaultdict(list)
        self._fetched: set[tuple[DirectedPredicate, str]] = set()
        self._fetched_whole: set[str] = set()
        self._links: dict[tuple[DirectedPredicate, str], list[_Reached]] = {}
        self._requests = 0
        self._looks_ahead = True
        self._take(given)

    def limit_fetching(self, known: Iterable[str]) -> None:
        """Fetch nothing for entities whose claims were all given, and nothing ahead of a walk.

        From many entities at once, looking ahead reads every link in the world.
        """
        self._fetched_whole.update(known)
        self._looks_ahead = False

    def walk(self, wanted: Collection[tuple[DirectedPredicate, str]]) -> None:
        """Fetch the links of each relation from each entity, as the next step of a walk."""
        if self._fetch(wanted) and self._looks_ahead:
            self._requests += 1
            if self._requests % _REQUESTS_BEFORE_LOOKING_AHEAD == 0:
                self._look_ahead(wanted)

    def _fetch(self, wanted: Iterable[tuple[DirectedPredicate, str]]) -> bool:
        """Returns whether the store was asked."""
        if self._in_memory:
            return False
        roles: list[defaultdict[str, set[str]]] = [defaultdict(set), defaultdict(set)]
        for relation, entity in set(wanted) - self._fetched:
            self._fetched.add((relation, entity))
            if entity not in self._fetched_whole:
                for name, turned in self.axioms.written_as(relation.name):
                    roles[turned != relation.flipped][name].add(entity)
        if any(roles):
            self._take(self._view.linking(*roles))
        return any(roles)

    def _look_ahead(self, wanted: Collection[tuple[DirectedPredicate, str]]) -> None:
        """Fetch at once what a long walk along each of these relations would."""
        for relation in {relation for relation, _ in wanted}:
            starts = {entity for each, entity in wanted if each == relation}
            same = self._view.rulebook.readings(relation.name, False)
            if name := next((p.name for p, flipped in same if flipped == relation.flipped), None):
                ahead = {entity for link in self._view.links_from(name, starts) for entity in link}
                self._fetch((each, entity) for each in {r for r, _ in wanted} for entity in ahead)

    def of(self, relation: DirectedPredicate, entity: str) -> list[_Reached]:
        """The links that have been fetched for a relation from an entity, oldest first."""
        if (relation, entity) not in self._links:
            rulebook, links = self._view.rulebook, []
            for claim in oldest_first(ClaimRecord, self._claims.get(entity, ())):
                for predicate, flipped in rulebook.readings(claim.predicate, True):
                    if predicate.name == relation.name:
                        near, far = claim.entity_ids[:: 1 if flipped == relation.flipped else -1]
                        if near == entity and (scope := scope_of(claim, rulebook)):
                            links.append(_Reached(far, scope, 1, claim))
            self._links[relation, entity] = links
        return self._links[relation, entity]

    def texts(self, name: str, entity: str) -> list[ClaimRecord]:
        """Of the claims fetched with those links, the ones whose object is no entity."""
        readings = self._view.rulebook.readings
        return [
            claim
            for claim in oldest_first(ClaimRecord, self._texts.get(entity, ()))
            if any(p.name == name and not flipped for p, flipped in readings(claim.predicate, True))
        ]

    def around(self, entities: Collection[str]) -> dict[str, list[ClaimRecord]]:
        """For each entity, the claims on any predicate that link it to another, oldest first."""
        unread = {thing(id) for id in entities if id not in self._fetched_whole}
        if unread and not self._in_memory:
            self._fetched_whole.update(entities)
            records = self._view.gather({RDF.subject: unread, RDF.object: unread})
            self._take(oldest_first(ClaimRecord, records))
        return {id: oldest_first(ClaimRecord, self._claims.get(id, ())) for id in entities}

    def _take(self, claims: Iterable[ClaimRecord]) -> None:
        fresh = {c.id: c for c in claims if c.subject_entity_id and c.id not in self._seen}
        self._seen.update(fresh)
        for claim in self._sees(list(fresh.values())):
            for entity in set(claim.entity_ids):
                (self._claims if claim.object_entity_id else self._texts)[entity].append(claim)


def scope_of(claim: ClaimRecord, rulebook: Rulebook) -> Scope | None:
    """None if the calendar can no longer read a bound. Nothing follows from such a claim."""
    if not (claim.valid_from or claim.valid_until or claim.context):
        return ALWAYS
    span = span_of(claim, rulebook)
    return span and Scope(*span, text_key(claim.context) if claim.context else None)


# The search


class _Goal:
    """One relation from one entity."""

    __slots__ = ("automaton", "callers", "found", "origin", "reached")

    def __init__(self, automaton: _Automaton, origin: str) -> None:
        self.automaton, self.origin = automaton, origin
        self.found: list[_Reached] = []
        self.reached: list[dict[str, list[Scope]]] = [{} for _ in automaton.moves]
        """For each state, the scopes in which each entity has been reached in it."""
        self.callers: list[_Item] = []
        """The walks that go on from each result, with the state that they then come to."""


_Item = tuple[_Goal, int, _Reached]


class Derivation:
    """Answers questions about one unchanging view, and remembers what it has worked out.

    The claims in `also` stand in place of their stored revisions, and need not be stored. With
    `among`, those are all the claims there are, and the store is not asked.

    A chain with `lg:unless` rests on something not being known, so a later claim can take its
    result back. With `certain`, such chains give nothing.
    """

    def __init__(
        self,
        view: View,
        sees: Sees = canon,
        *,
        also: Iterable[ClaimRecord] = (),
        among: Iterable[ClaimRecord] | None = None,
        certain: bool = False,
    ) -> None:
        self.view, self.sees = view, sees
        self.links = StatedLinks(view, sees, [*(among or ()), *also], in_memory=among is not None)
        self._predicate = view.rulebook.ontology.predicate
        self._search = _Search(self.links, certain, _Search(self.links, False, None))

    def forget(self) -> None:
        """Drop what has been worked out, which a long run of questions would pile up."""
        self._search.forget()

    def forward(self, predicate: str, subjects: Iterable[str]) -> list[Derived]:
        """What holds of each subject, shortest proofs first."""
        return self._ask([(predicate, False, subject) for subject in subjects])

    def backward(self, predicate: str, objects: Iterable[str]) -> list[Derived]:
        return self._ask([(predicate, True, entity) for entity in objects])

    def about(self, subject: str, predicates: Iterable[str]) -> list[Derived]:
        return self._ask([(predicate, False, subject) for predicate in predicates])

    def proofs(self, statements: Iterable[tuple[str, str, str]]) -> list[Derived]:
        """For each subject, predicate and object: one proof for each time and context."""
        wanted = {(s, self._predicate(p).name, o): None for s, p, o in statements}
        # Axioms tend to be stated in the narrow direction: to ancestors, not to descendants. Where
        # the two are alike, many subjects with one object are one question.
        axioms = self.links.axioms
        fewer_objects = len({o for *_, o in wanted}) < len({s for s, *_ in wanted})
        questions = [
            (p, True, o)
            if axioms.normal(p).flipped
            or (fewer_objects and axioms.normal(p) == axioms.normal(p, True))
            else (p, False, s)
            for s, p, o in wanted
        ]
        return [
            d for d in self._ask(questions) if (d.subject, d.predicate.name, d.object) in wanted
        ]

    def subjects_through(
        self, statements: Iterable[Statement], predicate: str, flipped: bool = False
    ) -> set[str]:
        """A superset of the subjects whose proofs of a predicate use one of these statements."""
        axioms, goal = self.links.axioms, self.links.axioms.normal(predicate, flipped)
        used = axioms.used_by(goal)
        subjects: defaultdict[DirectedPredicate, set[str]] = defaultdict(set)
        pending = []
        for s in statements:
            if s.holds and s.object_id:
                pending.append((axioms.normal(s.predicate.name), {s.subject}))
                pending.append((axioms.normal(s.predicate.name, True), {s.object_id}))
        while pending:
            news: defaultdict[DirectedPredicate, set[str]] = defaultdict(set)
            for relation, entities in pending:
                news[relation] |= entities - subjects[relation] if relation in used else set()
            pending = []
            for relation, entities in news.items():
                if (relation, relation) in axioms.chains.get(relation, ()):
                    entities |= self._before(relation, entities)
                subjects[relation] |= entities
                for result, earlier in used.get(relation, ()) if entities else ():
                    reached = entities
                    for step in reversed(earlier):
                        reached = self._before(step, reached)
                    pending.append((result, reached))
        return subjects[goal]

    def _before(self, relation: DirectedPredicate, entities: set[str]) -> set[str]:
        reverse = self.links.axioms.reverse(relation)
        answers = self._search.solve([(reverse, id) for id in entities])
        return {found.entity for answer in answers for found in answer}

    def _ask(self, questions: Sequence[tuple[str, bool, str]]) -> list[Derived]:
        asked = {(self._predicate(p).name, flipped, id): None for p, flipped, id in questions}
        relations = {key: self.links.axioms.normal(*key) for key in {q[:2] for q in asked}}
        answers = self._search.solve([(relations[q[:2]], q[2]) for q in asked])
        derived = []
        for (name, flipped, origin), found in zip(asked, answers, strict=True):
            predicate = self._predicate(name)
            for entity, scope, length, proof in found:
                subject, other = (entity, origin) if flipped else (origin, entity)
                derived.append(Derived(subject, predicate, other, scope, length, proof, flipped))
        return derived


class _Search:
    def __init__(self, links: StatedLinks, certain: bool, exceptions: "_Search | None") -> None:
        """`exceptions` decides each `lg:unless`. It ignores them itself, so they cannot loop."""
        self._links, self._certain, self._exceptions = links, certain, exceptions
        self._goals: dict[tuple[DirectedPredicate, str], _Goal] = {}
        self._waiting: dict[int, list[_Item]] = {}
        """Items by the length of their proofs."""
        self._lengths: list[int] = []
        self._steps = 0

    def solve(self, questions: Sequence[tuple[DirectedPredicate, str]]) -> list[list[_Reached]]:
        self._steps = 0
        try:
            goals = [self._goal(relation, entity) for relation, entity in questions]
            while self._lengths:
                items = self._settle(self._waiting.pop(heappop(self._lengths)))
                wanted = [
                    (move.relation, found.entity)
                    for goal, state, found in items
                    for move in goal.automaton.moves[state]
                    if not move.derived
                ]
                self._links.walk(wanted)
                for item in items:
                    self._advance(*item)
        except TooMuchToDerive:
            self.forget()
            names = sorted({relation.name for relation, _ in questions})
            what = f"“{names[0]}”" if len(names) == 1 else "all of this"
            raise TooMuchToDerive(
                f"Working out {what} takes more than {MOST_STEPS:,} steps. Ask about one "
                "predicate of one entity, or simplify the ontology's chains: those that lead back "
                "to their own predicate cost most."
            ) from None
        return [goal.found for goal in goals]

    def forget(self) -> None:
        self._goals, self._waiting, self._lengths = {}, {}, []

    def _goal(self, relation: DirectedPredicate, entity: str) -> _Goal:
        goal = self._goals.get((relation, entity))
        if goal is None:
            automaton = self._links.axioms.automaton(relation)
            if automaton.unless and self._certain:
                automaton = _Automaton([[_Move(relation, False, _END)], []], False, ())
            goal = self._goals[relation, entity] = _Goal(automaton, entity)
            self._queue((goal, _START, _Reached(entity, ALWAYS, 0, None)))
        return goal

    def _queue(self, item: _Item) -> None:
        length = item[2].length
        if length not in self._waiting:
            self._waiting[length] = []
            heappush(self._lengths, length)
        self._waiting[length].append(item)

    def _settle(self, items: list[_Item]) -> list[_Item]:
        """Of items of one length, those that hold at a new time or in a new context."""
        if any(found.scope is not ALWAYS for _, _, found in items):
            items.sort(key=_widest_first)
        settled = []
        for item in items:
            goal, state, (entity, scope, length, _) = item
            known = goal.reached[state].setdefault(entity, [])
            if known and any(other.covers(scope) for other in known):
                self._steps += len(known) - 1
            elif not (state == _END and length > 1 and self._is_dropped(goal, entity, scope)):
                self._steps += len(known)
                known.append(scope)
                settled.append(item)
            if self._steps > MOST_STEPS:
                raise TooMuchToDerive
        return settled

    def _is_dropped(self, goal: _Goal, entity: str, scope: Scope) -> bool:
        _, irreflexive, unless = goal.automaton
        if irreflexive and entity == goal.origin:
            return True
        if not unless or not self._exceptions:
            return False
        answers = self._exceptions.solve([(relation, goal.origin) for relation in unless])
        self._steps += self._exceptions._steps + sum(map(len, answers))
        return any(f.entity == entity and f.scope.shared_with(scope) for a in answers for f in a)

    def _advance(self, goal: _Goal, state: int, found: _Reached) -> None:
        if state == _END:
            goal.found.append(found)
            for caller in goal.callers:
                self._extend(caller, [found])
        for relation, derived, following in goal.automaton.moves[state]:
            if derived:
                called = self._goal(relation, found.entity)
                called.callers.append((goal, following, found))
                self._extend((goal, following, found), called.found)
            else:
                self._extend((goal, following, found), self._links.of(relation, found.entity))

    def _extend(self, walk: _Item, steps: list[_Reached]) -> None:
        goal, state, (_, scope, length, proof) = walk
        self._steps += len(steps)
        if self._steps > MOST_STEPS:
            raise TooMuchToDerive
        for step in steps:
            if shared := scope.shared_with(step.scope):
                longer = (proof, step.proof) if proof else step.proof
                self._queue(
                    (goal, state, _Reached(step.entity, shared, length + step.length, longer))
                )


def _widest_first(item: _Item) -> tuple[bool, int]:
    scope = item[2].scope
    return scope.context is not None, scope.start - scope.end
