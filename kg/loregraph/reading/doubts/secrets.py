"""A character who speaks of a secret before they learn it."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from loregraph.lore.claim import ClaimRecord
from loregraph.lore.statements import bound
from loregraph.reading import english
from loregraph.reading.doubts.continuity import Continuity, Fact, Scene, Suspicion
from loregraph.retrieval.evidence import Terms, claim_words
from loregraph.retrieval.visibility import Reader
from loregraph.retrieval.words import sentence_terms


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
