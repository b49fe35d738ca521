"""Reading prose by the ontology's phrases, with no model."""

from collections.abc import Iterator, Mapping, Sequence

from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimDraft
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Link, Linker
from loregraph.lore.statements import span_of
from loregraph.reading.markdown import blanked
from loregraph.reading.phrases.grammar import ObjectPhrase, Predication, clauses, of_topic
from loregraph.reading.phrases.terms import PhraseSentence, Terms, phrasebook_of, sentences
from loregraph.reading.repeats import filled_slots
from loregraph.reading.saying import Saying, names_in, suits

Ids = tuple[str, ...]


def read(ledger: Ledger, linker: Linker, text: str, topic: Entity | None = None) -> list[Saying]:
    """What a text says. In the description of a `topic`, "she" and "born in 990" are about it."""
    links = names_in(linker, blanked(text))
    entities = ledger.get(Entity, {id for link in links for id in link.entity_ids})
    return read_linked(ledger, text, links, entities | ({topic.id: topic} if topic else {}), topic)


def read_linked(
    ledger: Ledger,
    text: str,
    links: Sequence[Link],
    entities: Mapping[str, Entity],
    topic: Entity | None = None,
) -> list[Saying]:
    """The same, where it is known already which words mean whom."""
    plain = blanked(text)
    in_use = {predicate for _, predicate in filled_slots(ledger, entities)}
    phrasebook = phrasebook_of(ledger.rulebook.ontology, in_use)
    sayings: list[Saying] = []
    for sentence in sentences(plain, links, nameless=topic is not None):
        terms = Terms(plain, sentence.tokens, entities, phrasebook, ledger.rulebook)
        for start, subject, said, reported in clauses(terms):
            ids, quoted = terms.tokens[subject].entity_ids, terms.tokens[subject].quoted
            sayings += _sayings(terms, sentence, start, ids, said, reported or quoted)
        if topic:
            about = of_topic(terms)
            for said in about:
                sayings += _sayings(terms, sentence, 0, (topic.id,), said, terms.tokens[0].quoted)
            if not about and not _keeps_to(terms, topic):
                topic = None
    return sayings


def _keeps_to(terms: Terms, topic: Entity) -> bool:
    """Whether a later "he" can still only be the topic: this sentence is about it too."""
    name = terms.name(0)
    if name is not None:
        return topic.id in terms.tokens[name].entity_ids and terms.word(name + 1) != "'s"
    return terms.word(0) in ("he", "she", "it", "a", "an") and not any(
        token.entity_ids for token in terms.tokens
    )


def _sayings(
    terms: Terms,
    sentence: PhraseSentence,
    start: int,
    subjects: Ids,
    said: Predication,
    hearsay: bool,
) -> Iterator[Saying]:
    words = terms.tokens[start].start, terms.tokens[said.end - 1].end
    for part in said.parts:
        claims = list(_claims(terms, subjects, part, said))
        if len(claims) == 1:
            yield Saying(words, sentence.span, claims[0], said.tense, hearsay or sentence.hearsay)


def _claims(
    terms: Terms, subjects: Ids, part: ObjectPhrase, said: Predication
) -> Iterator[ClaimDraft]:
    """Each claim that the words could mean."""
    rulebook, entities = terms.rulebook, terms.entities
    objects = () if part.name is None else terms.tokens[part.name].entity_ids
    for predicate in part.predicates:
        doers = [id for id in subjects if suits(entities[id], predicate, rulebook, False)]
        others = [id for id in objects if suits(entities[id], predicate, rulebook, True)]
        if len(doers) != 1 or len(others) != bool(objects):
            continue
        bounded = predicate.takes != "date" and not rulebook.is_timeless(predicate.name)
        claim = ClaimDraft(
            subject_entity_id=doers[0],
            predicate=predicate.name,
            object_entity_id=others[0] if others else None,
            object_text=part.text,
            truth_status="CANON_FALSE" if said.negated else "CANON_TRUE",
            valid_from=said.valid_from if bounded else None,
            valid_until=said.valid_until if bounded else None,
        )
        if span_of(claim, rulebook):
            yield claim
