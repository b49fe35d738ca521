"""How two entities are related: by blood, by marriage, or else by the shortest chain of any ties.

The ontology gives the nouns, and its chains give their generations: a sibling is one up and one
down because `sibling_of` is a parent's child. Only the grammar of "great-" and "removed" is here.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from loregraph.ledger.view import View
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import Violation
from loregraph.lore.names import predicate_key
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.sentences import sentence
from loregraph.lore.statements import HOLDS
from loregraph.rules.derivation import (
    ALWAYS,
    Axioms,
    Derivation,
    Derived,
    DirectedPredicate,
    Scope,
    Sees,
    StatedLinks,
    TooMuchToDerive,
)

_MOST_GREATS, _MOST_SEARCHED = 5, 50_000
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_TIMES = ["once", "twice", *(f"{n} times" for n in ("three", "four", "five", "six", "seven"))]


class Generations(NamedTuple):
    """From someone up to the nearest shared ancestor, and from there down to their relative."""

    up: int
    down: int


PARENT, SIBLING, COUSIN = Generations(1, 0), Generations(1, 1), Generations(2, 2)


class Tie(NamedTuple):
    """What one entity is to another, with the claims that lead from the one to the other."""

    noun: str
    premises: tuple[ClaimRecord, ...]


class KinTerms:
    """The predicates of an ontology that name relatives."""

    def __init__(self, ontology: Ontology) -> None:
        axioms, predicates = ontology.compiled(Axioms), ontology.predicates.values()
        self.generations: dict[DirectedPredicate, Generations] = {}
        """Of each relation that is always the same blood tie."""
        for parent in (p for p in predicates if p.object_is_parent):
            self.generations[axioms.normal(parent.name)] = PARENT
            self.generations[axioms.normal(parent.name, True)] = Generations(0, 1)
        family = set(self.generations)
        for _ in axioms.chains:
            for relation, chains in axioms.chains.items():
                steps = {step for chain in chains for step in chain}
                if any(relation in axioms.counts_as(each) or each in steps for each in family):
                    family |= {relation, *steps}
                ties = {self._generations_of(chain) for chain in chains}
                if len(ties) == 1 and (tie := ties.pop()):
                    self.generations.setdefault(relation, tie)
        self.all = [p for p in predicates if p.nouns and axioms.normal(p.name) in family]
        self.by_blood: dict[Generations, Predicate] = {}
        self.others: list[Predicate] = []
        for predicate in self.all:
            if tie := self.generations.get(axioms.normal(predicate.name)):
                self.by_blood.setdefault(tie, predicate)
            else:
                self.others.append(predicate)

    def _generations_of(self, chain: Iterable[DirectedPredicate]) -> Generations | None:
        up = down = 0
        for step in chain:
            tie = self.generations.get(step)
            # A child's parent, or a sibling's, need be no relative.
            if tie is None or (down and tie.up):
                return None
            up, down = up + tie.up, down + tie.down
        return Generations(up, down)

    def noun(self, tie: Generations, gender: str | None, half: bool = False) -> str:
        """What to call such a relative. Empty if the ontology has no word to build on."""
        near, far = sorted(tie)
        is_cousin = near >= 2
        base = COUSIN if is_cousin else Generations(min(tie.up, 2), min(tie.down, 2))
        if tie != COUSIN and tie in self.by_blood:
            base = tie
        noun = self.by_blood[base].noun(gender) if base in self.by_blood else ""
        if not noun or (tie == base != COUSIN):
            return f"half-{noun}" if half and noun else noun
        if is_cousin:
            removed = f" {_times(far - near)} removed" if far > near else ""
            return f"{_ordinal(near - 1)} {noun}{removed}"
        greats = "great-" * (far - 2) if far - 2 <= _MOST_GREATS else f"{_nth(far - 2)} great-"
        return " or ".join(greats + word for word in noun.split(" or "))


def _ordinal(number: int) -> str:
    words = _ORDINALS.split()
    return words[number - 1] if number <= len(words) else _nth(number)


def _nth(number: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(0 if 11 <= number % 100 <= 13 else number % 10, "th")
    return f"{number:,}{ending}"


def _times(number: int) -> str:
    return _TIMES[number - 1] if number <= len(_TIMES) else f"{number:,} times"


def _implying_gender(ontology: Ontology) -> dict[str, tuple[bool, str]]:
    """The predicates that imply a gender: whether it is their subject's, and which."""
    rulebook = Rulebook(ontology)
    return {
        name: (flipped, reading.object_gender)
        for name in ontology.predicates
        for reading, flipped in rulebook.readings(name, True)
        if reading.object_gender
    }


def genders(view: View, sees: Sees, ids: Collection[str]) -> dict[str, str]:
    """The gender of each entity that has just one: as stated, or else as a father is male."""
    ontology, found = view.rulebook.ontology, defaultdict[str, set[str | None]](set)
    implied = ontology.compiled(_implying_gender)
    if ids and ontology.genders:
        for claim in sees(view.linking(dict.fromkeys(ontology.genders, frozenset(ids)), {})):
            is_gender = ontology.predicate(claim.predicate).gives_gender
            if is_gender and claim.subject_entity_id and claim.object_text:
                found[claim.subject_entity_id].add(ontology.gender_of(claim.object_text))
    if implied and (unknown := set(ids) - found.keys()):
        as_subject = {name: unknown for name, (is_subject, _) in implied.items() if is_subject}
        as_object = dict.fromkeys(implied.keys() - as_subject.keys(), unknown)
        for claim in sees(view.linking(as_subject, as_object)):
            if each := implied.get(ontology.predicate(claim.predicate).name):
                id = claim.subject_entity_id if each[0] else claim.object_entity_id
                if id and id in unknown:
                    found[id].add(each[1])
    return {id: gender for id, each in found.items() if len(each) == 1 and (gender := each.pop())}


def worded_as(derivation: Derivation, written: str, found: list[Derived]) -> list[Derived]:
    """Asked for aunts, leave out those who are known to be uncles."""
    ontology = derivation.view.rulebook.ontology
    implied = ontology.implied_gender(written)
    if not implied or predicate_key(written) in ontology.predicates:
        return found
    ids = [d.subject if implied[0] == "subject" else d.object for d in found]
    known = genders(derivation.view, derivation.sees, ids)
    return [d for d, id in zip(found, ids, strict=True) if known.get(id) in (None, implied[1])]


def denied_by_a_gendered_word(view: View, claim: ClaimRecord) -> list[Violation]:
    """To deny being an aunt is not to deny being an uncle, and no rule refuses for a gender."""
    predicate = view.rulebook.ontology.predicate(claim.predicate)
    subject, other = claim.subject_entity_id, claim.object_entity_id
    if not (predicate.narrowed and subject and other) or HOLDS.get(claim.truth_status, True):
        return []
    derivation = Derivation(view)
    proofs = list(derivation.proofs([(subject, predicate.name, other)]))
    text = sentence(claim, view.entities_in([claim]), view.rulebook.ontology)
    return [
        Violation(
            rule="denies_kin",
            contradiction_reason=f"“{text}” is marked as untrue, but it follows from canon.",
            claim_id=claim.id,
            conflicting_claim_ids=tuple(premise.id for premise in proof.premises),
            remedy="Check the claims that it follows from.",
        )
        for proof in worded_as(derivation, claim.predicate, proofs)[:1]
    ]


def ties_between(view: View, sees: Sees, relative: str, person: str) -> list[Tie]:
    """What one is to the other: their nearest blood tie, after any closer one by marriage."""
    derivation, ontology = Derivation(view, sees), view.rulebook.ontology
    terms, links = ontology.compiled(KinTerms), derivation.links
    known = genders(view, sees, [relative]).get(relative)

    def gender(first: ClaimRecord) -> str | None:
        """With nothing else to go on, one who is called a "sister of" someone is female."""
        role, worded = ontology.implied_gender(first.predicate) or ("", None)
        bearer = first.subject_entity_id if role == "subject" else first.object_entity_id
        return known or (worded if bearer == relative else None)

    ties = []
    if blood := _nearest_by_blood(links, terms, person, relative):
        tie, scope, premises = blood
        half = tie == SIBLING and _are_half(links, terms, person, relative, scope)
        if noun := terms.noun(tie, gender(premises[0]), half):
            ties.append(Tie(noun, premises))
    # A blood tie such as "grandfather" makes "ancestor" redundant.
    others = [p for p in terms.others if not (ties and links.axioms.is_transitive(p.name))]
    proofs = derivation.proofs((person, p.name, relative) for p in others)
    if proof := min(proofs, key=lambda proof: (proof.length, -proof.scope.end), default=None):
        premises = proof.premises[::-1]
        noun = proof.predicate.noun(gender(premises[0]))
        if noun and (not ties or proof.length < len(ties[0].premises)):
            ties.insert(0, Tie(noun, premises))
    return ties


def shortest_chain(view: View, sees: Sees, one: str, other: str) -> list[ClaimRecord]:
    """The fewest claims of any kind that lead from one entity to the other, if any do."""
    links = Derivation(view, sees).links
    ways: list[dict[str, tuple[ClaimRecord, str] | None]] = [{one: None}, {other: None}]
    edges = [[one], [other]]

    def back(side: int, entity: str) -> Iterator[ClaimRecord]:
        while step := ways[side][entity]:
            yield step[0]
            entity = step[1]

    while all(edges):
        side = int(len(edges[1]) < len(edges[0]))
        around, edges[side] = links.around(edges[side]), []
        for entity, claims in around.items():
            for claim in claims:
                for far in [id for id in claim.entity_ids if id not in ways[side]]:
                    ways[side][far] = claim, entity
                    edges[side].append(far)
                    if far in ways[1 - side]:
                        return [*list(back(0, far))[::-1], *back(1, far)]
        if sum(map(len, ways)) > _MOST_SEARCHED:
            raise TooMuchToDerive(
                f"No tie was found among the nearest {_MOST_SEARCHED:,} entities, and the search "
                "stopped there. Ask about two that are closer, or give a date or a context."
            )
    return []


class _Descent(NamedTuple):
    """A line of descent, from one of the two up to an ancestor."""

    ancestor: str
    generations: int
    scope: Scope
    claim: ClaimRecord | None = None
    below: "_Descent | None" = None

    @property
    def claims(self) -> list[ClaimRecord]:
        """From the ancestor down."""
        claims, line = [], self
        while line.claim and line.below:
            claims.append(line.claim)
            line = line.below
        return claims


class _Blood(NamedTuple):
    tie: Generations
    scope: Scope
    premises: tuple[ClaimRecord, ...]
    """From the relative to the person."""


def _nearest_by_blood(
    links: StatedLinks, terms: KinTerms, person: str, relative: str
) -> _Blood | None:
    """Climb from both, a generation at a time, until the lines meet or a stated tie joins them."""
    upward = {r: tie for r, tie in terms.generations.items() if not tie.down}
    across = {r: tie for r, tie in terms.generations.items() if tie.up and tie.down}
    lines: list[defaultdict[str, list[_Descent]]] = [defaultdict(list), defaultdict(list)]
    waiting = defaultdict(
        list, {0: [(0, _Descent(person, 0, ALWAYS)), (1, _Descent(relative, 0, ALWAYS))]}
    )
    best: _Blood | None = None

    def meetings(side: int, line: _Descent) -> Iterator[_Blood]:
        bridges = [(line.ancestor, Generations(0, 0), ALWAYS, list[ClaimRecord]())]
        for relation, tie in across.items():
            bridges += [
                (f.entity, tie, f.scope, [f.claim]) for f in links.of(relation, line.ancestor)
            ]
        for entity, bridge, scope, claims in bridges:
            for met in lines[1 - side].get(entity, ()):
                both = line.scope.shared_with(met.scope)
                if shared := both and both.shared_with(scope):
                    tie = Generations(line.generations + bridge.up, met.generations + bridge.down)
                    premises = (*met.claims[::-1], *claims, *line.claims)
                    yield (
                        _Blood(Generations(*tie[::-1]), shared, premises[::-1])
                        if side
                        else _Blood(tie, shared, premises)
                    )

    def distance(blood: _Blood) -> tuple[int, bool, int]:
        return sum(blood.tie), blood.scope is not ALWAYS, len(blood.premises)

    while waiting and (best is None or min(waiting) <= sum(best.tie)):
        generation = min(waiting)
        reached = waiting.pop(generation)
        links.walk([(r, line.ancestor) for _, line in reached for r in (*upward, *across)])
        for side, line in reached:
            if any(other.scope.covers(line.scope) for other in lines[side][line.ancestor]):
                continue
            lines[side][line.ancestor].append(line)
            best = min(filter(None, [best, *meetings(side, line)]), key=distance, default=None)
            for relation, tie in upward.items():
                for link in links.of(relation, line.ancestor):
                    if scope := line.scope.shared_with(link.scope):
                        higher = _Descent(link.entity, generation + tie.up, scope, link.claim, line)
                        waiting[higher.generations].append((side, higher))
    return best


def _are_half(links: StatedLinks, terms: KinTerms, one: str, other: str, scope: Scope) -> bool:
    """Whether two siblings are each known to have a parent that the other is not."""
    relations = [relation for relation, tie in terms.generations.items() if tie == PARENT]
    ours, theirs = (
        {p.entity for r in relations for p in links.of(r, child) if p.scope.shared_with(scope)}
        for child in (one, other)
    )
    return len(ours & theirs) == 1 and bool(ours - theirs and theirs - ours)
