"""Doubts about a scene: a thing or place used after its end, someone who should be elsewhere, and
a secret spoken of too soon.
"""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from loregraph.lore.claim import ClaimRecord
from loregraph.lore.ontology import Predicate
from loregraph.lore.statements import bound
from loregraph.reading import english
from loregraph.reading.doubts.continuity import (
    Continuity,
    Fact,
    Scene,
    Suspicion,
    draft,
    is_recalled,
    verb_of,
)
from loregraph.reading.text import Sentence
from loregraph.retrieval.evidence import Terms, claim_words
from loregraph.retrieval.visibility import Reader
from loregraph.retrieval.words import sentence_terms

_REMAINS = english.words(
    "ruin ruins ruined wreck remains ashes rubble site shards fragments pieces loss lost gone "
    "missed mourned thought spoke talked heard asked longer burned burnt collapsed sank"
)
_THERE = english.words("in at through inside into across")
_ABSENT = english.words("thought spoke talked heard asked wished longed knew believed lived said")


def gone(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    for sentence, place, token in scene.tokens():
        if not token.name or not token.who or token.quote or token.sure < 1:
            continue
        ends = known.facts(token.who.id, lambda p: p.means_destroyed)
        over = [fact for fact in ends if known.is_over(fact, scene, token)]
        if not over or is_recalled(sentence, place):
            continue
        words = {each.word for each in sentence.tokens if not each.quote}
        before = sentence.word(place - 1 - (sentence.word(place - 1) in english.ARTICLES))
        is_ended = any(
            word.startswith(stem) for stem in known.vocabulary.destroying for word in words
        )
        if (
            words.isdisjoint(_REMAINS | english.NEGATIONS)
            and not is_ended
            and before not in ("of", "about", "for", "like", "from")
        ):
            when = f" in {date}" if (date := over[0].claim.object_text) else ""
            reason = f"{token.who.name} is there in this scene, but was destroyed{when}."
            yield Suspicion(sentence, token, reason, 0.7, over)


def elsewhere(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    for sentence, place, token in scene.tokens() if scene.date else ():
        who = token.who
        if not who or not who.known or not who.is_person or token.sure < 0.8:
            continue
        facts = [
            f
            for f in known.facts(who.id, known.vocabulary.says_where)
            if f.claim.object_entity_id and known.may_hold(f, scene)
        ]
        if not facts or facts[0].saying or is_recalled(sentence, place):
            continue
        verb = verb_of(sentence, place)
        is_there = sentence.word(place + 1) in ("is", "was") and sentence.word(place + 2) in _THERE
        if token.quote or not (is_there or (verb and verb.word not in _ABSENT)):
            continue
        predicate = known.rulebook.ontology.predicate(facts[0].claim.predicate)
        for there in (sentence.tokens[at].who for at in _settings(sentence, place)):
            if (
                there
                and there.known
                and not any(
                    _nest(known, predicate, there.id, f.claim.object_entity_id or "") for f in facts
                )
            ):
                reason = (
                    f"{who.name} is at {there.name} here, but elsewhere in {scene.at} in canon."
                )
                claim = draft(who, predicate, there).but(valid_from=scene.at)
                yield Suspicion(sentence, token, reason, 0.65 * token.sure, facts, claim)


def _settings(sentence: Sentence, subject: int) -> Iterator[int]:
    """The places in which a subject's clause is set: one that opens it, and any before the next."""
    for place, token in enumerate(sentence.tokens):
        if place > subject and (
            token.word in english.SUBJECT_PRONOUNS | {"who", "that", "when", "while"}
            or (token.name and token.who and token.who.is_person and sentence.is_subject(place))
        ):
            return
        before = sentence.word(place - 1 - (sentence.word(place - 1) == "the"))
        is_place = token.name and token.who and not token.who.is_person and not token.quote
        if is_place and before in _THERE and (place > subject or place < 3):
            yield place


def _nest(known: Continuity, predicate: Predicate, one: str, other: str) -> bool:
    """Whether two places are the same, or one is inside the other."""
    statements = [(one, predicate.name, other), (other, predicate.name, one)]
    return one == other or bool(known.derivation.proofs(statements))


def knows_too_soon(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    """A secret is a claim that is marked so, or one that somebody learns only after the scene."""
    secrets, rulebook = _secrets(known, scene), known.rulebook
    if not secrets:
        return
    entities, wordings = known.ledger.entities_in(secrets), {}
    keywords = {
        name: Terms(sentence_terms(" ".join(predicate.keywords)))
        for name, predicate in rulebook.ontology.predicates.items()
    }
    for claim in secrets:
        words = claim_words(claim, entities, rulebook)
        # A free-form "killed" borrows the synonyms of the predicate that knows the word.
        hints = [terms for name, terms in keywords.items() if name == claim.predicate]
        hints = hints or [terms for terms in keywords.values() if terms & words.verbs]
        wordings[claim.id] = words._replace(verbs=words.verbs.union(*hints))

    @cache
    def mind(id: str) -> Reader:
        return known.retrieval.reader(as_entity_id=id, at=scene.at)

    for sentence in scene.text.sentences:
        spoken = [token for token in sentence.tokens if token.quote]
        speaker = spoken[0].quote.speaker if spoken and spoken[0].quote else None
        said = {token.word for token in spoken}
        if not speaker or not speaker.known or "?" in said or not english.UNREAL.isdisjoint(said):
            continue
        named = {token.who.id for token in spoken if token.who and token.sure >= 0.7}
        described = {
            token.who.id
            for token, verb in pairwise(spoken)
            if token.who and verb.word in english.BE and english.NEGATIONS.isdisjoint(said)
        }
        terms = Terms(sentence_terms(" ".join(token.word for token in spoken)))
        for claim in (
            c for c in secrets if named.issuperset(c.entity_ids) and speaker.id not in c.entity_ids
        ):
            words = wordings[claim.id]
            has_value = any(value <= terms for value in words.values)
            # A value of several words is telling enough, whatever verb goes with it.
            is_telling = not claim.object_entity_id and any(
                len(v) > 1 and v <= terms for v in words.values
            )
            is_telling = is_telling or (has_value and claim.subject_entity_id in described)
            is_stated = is_telling or (
                bool(words.verbs & terms) and (claim.object_entity_id or has_value)
            )
            if is_stated and mind(speaker.id).hides(claim):
                by = f" by {scene.at}" if scene.at else ""
                reason = f"{speaker.name} speaks of this, and has not learned it{by}."
                yield Suspicion(sentence, spoken[0], reason, 0.7, [Fact(claim)])


def _secrets(known: Continuity, scene: Scene) -> list[ClaimRecord]:
    later = {
        belief.claim_id
        for belief in known.learned
        if scene.date and (bound(belief.learned_at, known.rulebook) or 0) > scene.date.last
    }
    return [c for c in known.claims if c.state == "active" and (c.secret or c.id in later)]
