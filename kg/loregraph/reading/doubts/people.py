"""Doubts about people: their looks, their relatives, their ages, and acting when dead or unborn."""

import re
from collections.abc import Iterator

from loregraph.lore.claim import ClaimDraft
from loregraph.lore.entity import Entity
from loregraph.reading import english
from loregraph.reading.cast import Member
from loregraph.reading.doubts.continuity import (
    Continuity,
    Fact,
    Scene,
    Suspicion,
    draft,
    is_recalled,
    verb_of,
)
from loregraph.reading.statements import age_at, both_of, is_real, looks_at, owner_of, relative_of
from loregraph.reading.text import Sentence, Token
from loregraph.rules import kinship
from loregraph.rules.derivation import Derived, canon

_GREYING = {"grey", "white"}
_NEARBY = 1200
"""In characters."""
_OF_THE_DEAD = english.words("lay lies lying left rested slept lived loved died passed fell")
"""They can be said of a body, or of a whole life."""
_MOST_CHAPTERS = 2
"""A death that only the book tells of may be misread, or be followed by a long flashback. So it
raises one doubt in a chapter, in this many chapters."""
_YEAR = re.compile(r"[0-9]{4}")


def colours(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    vocabulary, meant = known.vocabulary, known.rulebook.ontology.values_meant
    dyers = {who for each in known.scenes[: scene.number + 1] for who in each.dyers}
    for sentence, place, token in scene.tokens():
        if not (token.word in vocabulary.bearers or vocabulary.bearer_in(token.word)):
            continue
        said = list(looks_at(sentence, place, vocabulary)) if is_real(sentence, place) else []
        if not said:
            continue
        predicate, owner, colour = said[-1]
        if not owner.who or owner.sure < 0.5:
            continue
        values = frozenset[str]().union(*(meant(predicate.name, word) for *_, word in said))
        # "Dark" and "fair" are too loose to hold against someone who may not be meant.
        if len(values) > 1 and len(said) == 1 and owner.sure < 0.8:
            continue
        facts = known.facts(owner.who.id, predicate.__eq__)
        facts = [fact for fact in facts if known.may_hold(fact, scene)]
        if facts and facts[0].saying:
            # Two readings of the book must both be sure, and hair may go grey as it goes on.
            facts = [fact for fact in facts if fact.place < (scene.number, sentence.start)]
            if owner.sure < 0.8 or (values <= _GREYING and not vocabulary.is_lasting(predicate)):
                continue
        if not vocabulary.is_lasting(predicate) and owner.who in dyers:
            continue
        given = [fact.claim.object_text or "" for fact in facts]
        before = [meant(predicate.name, text) for text in given]
        if facts and all(before) and not any(values & each for each in before):
            where = "before" if facts[0].saying else "in canon"
            reason = f"{owner.who.name}'s {predicate.label} is {colour} here, but "
            reason += f"{' or '.join(dict.fromkeys(given))} {where}."
            claim = draft(owner.who, predicate, colour)
            yield Suspicion(sentence, token, reason, 0.85 * owner.sure, facts, claim)


def kin_of(known: Continuity, who: Member, noun: str) -> list[Derived]:
    """All whom canon makes someone's "aunt", stated or derived."""
    found = known.derivation.forward(known.vocabulary.nouns[noun].predicate, [who.id])
    return kinship.worded_as(known.derivation, noun, found)


def kin(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    terms = known.vocabulary.kin
    for sentence, place, token in scene.tokens():
        noun = token.word if token.word in terms else token.word.removesuffix("s")
        if token.name or noun not in terms or not is_real(sentence, place):
            continue
        if noun == token.word:
            owner, start, end = owner_of(sentence, place)
            relative, _ = relative_of(sentence, place, start, end)
        else:
            owner, relative = both_of(sentence, place)
        if not owner.who or owner.sure < 0.6 or owner.who is relative.who:
            continue
        if relative.who and relative.who.is_person:
            gender = known.vocabulary.nouns[noun].gender
            if relative.sure >= 0.8 and (not gender or relative.who.gender in (gender, "")):
                yield from _named(known, scene, sentence, token, noun, owner.who, relative.who)
        elif noun == token.word and not relative.name and owner.who.known:
            yield from _unnamed(known, scene, sentence, token, owner)


def _named(
    known: Continuity,
    scene: Scene,
    sentence: Sentence,
    token: Token,
    noun: str,
    who: Member,
    relative: Member,
) -> Iterator[Suspicion]:
    predicate = known.vocabulary.narrowest(*known.vocabulary.nouns[noun])
    claim, said = draft(who, predicate, relative), f"{relative.name} is {who.name}'s {noun} here"
    fitting = [
        t for t in (kin_of(known, who, noun) if who.known else ()) if t.object == relative.id
    ]
    # A tie that was accepted from a passage may be the slip itself.
    if any(not premise.snippet_id for tie in fitting for premise in tie.premises):
        return
    if who.known and relative.known and not fitting:
        ties = kinship.ties_between(known.ledger, canon, relative.id, who.id)
        if ties and not _may_be_called(known, noun, ties):
            facts = [Fact(premise) for premise in ties[0].premises]
            yield Suspicion(
                sentence, token, f"{said}, but their {ties[0].noun} in canon.", 0.8, facts, claim
            )
        elif not ties and (parents := _other_parents(known, claim)):
            yield Suspicion(
                sentence, token, f"{said}, but canon gives other parents.", 0.7, parents, claim
            )
        if ties or parents:
            return
    ours = _tie(known, claim)
    for member, other in ((who, relative), (relative, who)):
        for fact in known.stated(member.id, lambda p: p.takes == "entity"):
            is_earlier = fact.place < (scene.number, sentence.start)
            if is_earlier and fact.claim.object_entity_id == other.id:
                theirs = _tie(known, fact.claim)
                if ours and theirs and ours.isdisjoint(theirs):
                    before = known.rulebook.ontology.predicate(fact.claim.predicate)
                    was = before.noun(other.gender) if other is relative else ""
                    reason = f"{said}, but {was or 'other kin'} before."
                    yield Suspicion(sentence, token, reason, 0.7, [fact], claim)
                    return


def _tie(known: Continuity, claim: ClaimDraft) -> set[tuple[str, str | None]]:
    """The blood ties that a claim counts as, each with its subject. Cousins may also marry."""
    ends = claim.subject_entity_id, claim.object_entity_id
    readings = known.rulebook.readings(claim.predicate, true=True)
    return {
        (r.predicate.name, ends[r.flipped])
        for r in readings
        if r.predicate.name in known.vocabulary.blood
    }


def _may_be_called(known: Continuity, noun: str, ties: list[kinship.Tie]) -> bool:
    """A great-aunt is called aunt, a sister-in-law sister, and any distant relative cousin."""
    predicate, gender = known.vocabulary.nouns[noun]
    usual = known.rulebook.ontology.predicate(predicate).noun(gender)
    # A stepmother's in-laws, and a second marriage, are beyond what a tie tells.
    return any(usual in tie.noun or len(tie.premises) > 4 for tie in ties)


def _other_parents(known: Continuity, claim: ClaimDraft) -> list[Fact]:
    """The parents of the child in a claim, if it has two already."""
    for predicate, flipped in known.rulebook.readings(claim.predicate, true=True):
        if predicate.object_is_parent:
            found = known.derivation.forward(predicate.name, [claim.entity_ids[flipped]])
            if len({tie.object for tie in found}) > 1:
                return [Fact(premise) for tie in found for premise in tie.premises]
    return []


def _unnamed(
    known: Continuity, scene: Scene, sentence: Sentence, token: Token, owner: Token
) -> Iterator[Suspicion]:
    """ "He turned to his cousin", where he has none that is known, and his brother is at hand.

    Canon is never complete, so the word must also be one that the chapter does not otherwise use.
    """
    who, vocabulary, noun = owner.who, known.vocabulary, token.word
    assert who
    predicate, gender = vocabulary.nouns[noun]
    if known.rulebook.ontology.predicate(predicate).name in vocabulary.immediate or kin_of(
        known, who, noun
    ):
        return
    stem = noun.partition("-")[0]
    nearby = [each for _, _, each in scene.tokens() if each is not token and stem in each.word]
    if any(each.word.removesuffix("s") == noun or each.name for each in nearby):
        return
    around = {
        each.who: abs(each.start - token.start)
        for _, _, each in sorted(
            scene.tokens(), key=lambda found: -abs(found[2].start - token.start)
        )
        if each.name and each.who and each.who.known and each.who.is_person and each.who is not who
        if abs(each.start - token.start) < _NEARBY and (not gender or each.who.gender == gender)
    }
    for other in sorted(around, key=around.__getitem__):
        ties = kinship.ties_between(known.ledger, canon, other.id, who.id)
        if ties and _may_be_called(known, noun, ties):
            return
        if ties and len(ties[0].premises) <= 3 and owner.word not in english.FIRST_PERSON:
            reason = f"Canon knows no {noun} of {who.name}. "
            reason += f"{other.name}, who is named nearby, is their {ties[0].noun}."
            yield Suspicion(
                sentence, token, reason, 0.5 * owner.sure, [Fact(p) for p in ties[0].premises]
            )
            return


def dead_acts(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    for sentence, place, token in scene.tokens():
        meant = _meant(known, sentence, place)
        absences = [_absence(known, scene, id, token) for id, _ in meant]
        if not absences or not all(absences):
            continue
        verb = _act(known, sentence, place)
        if verb and verb.word not in _OF_THE_DEAD and not is_recalled(sentence, place):
            facts, state = absences[0] or ([], "")
            if facts[0].saying:
                raised = known.chapters_after_death[meant[0][0]]
                if scene.number in raised or len(raised) == _MOST_CHAPTERS:
                    continue
                raised.add(scene.number)
            speaks = verb.word in english.SPEECH_VERBS
            reason = (
                f"{meant[0][1]} {'speaks' if speaks else 'acts'} here (“{verb.text}”), but {state}."
            )
            yield Suspicion(sentence, token, reason, 0.9 if speaks else 0.75, facts)


def _meant(known: Continuity, sentence: Sentence, place: int) -> list[tuple[str, str]]:
    """The id and the name of whoever a name means, or may be meant by "her mother"."""
    token = sentence.tokens[place]
    if token.name:
        return (
            [(token.who.id, token.who.name)]
            if token.who and token.who.is_person and token.sure == 1
            else []
        )
    if token.quote or token.word not in known.vocabulary.nouns:
        return []
    owner, _, _ = owner_of(sentence, place)
    if not owner.who or not owner.who.known or owner.sure < 0.6:
        return []
    ids = [tie.object for tie in kin_of(known, owner.who, token.word)]
    for id in ids:
        known.add_facts_of(id)
    return [(id, entity.canonical_name) for id, entity in known.ledger.get(Entity, ids).items()]


def _act(known: Continuity, sentence: Sentence, place: int) -> Token | None:
    token = sentence.tokens[place]
    if token.name and not token.quote and sentence.owns(place):
        # As in "on Fanny's giving it as her opinion".
        doing = sentence.at(place + 2)
        is_deed = doing.word.endswith("ing") and sentence.word(place + 3) in english.ARTICLES | {
            "it",
            "him",
            "them",
        }
        return doing if is_deed else None
    if not token.name:
        _, start, _ = owner_of(sentence, place)
        if (
            sentence.word(start - 1) in english.SPEECH_VERBS
            and not sentence.word(start - 2).isalpha()
        ):
            return sentence.at(start - 1)
    return verb_of(sentence, place)


def _absence(
    known: Continuity, scene: Scene, id: str, token: Token
) -> tuple[list[Fact], str] | None:
    deaths = known.events(id, lambda p: p.means_dead)
    if over := [fact for fact in deaths if known.is_over(fact, scene, token)]:
        when = over[0].claim.object_text if known.date_of(over[0]) else None
        return over, f"has died ({when})" if when else "has died by then"
    for birth in known.facts(id, lambda p: p.starts_life):
        if scene.date and (date := known.date_of(birth)) and date.first > scene.date.last:
            return [birth], f"is not born until {birth.claim.object_text}"
    return None


def ages(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    for sentence, place, token in scene.tokens():
        if _YEAR.fullmatch(token.word):
            yield from _yet_to_come(known, scene, sentence, place)
        elif (
            token.word[0].isalnum()
            and (found := age_at(sentence, place))
            and is_real(sentence, place)
        ):
            owner, years = found
            if (
                owner.who
                and owner.sure >= 0.5
                and "had" not in [t.word for t in sentence.tokens[max(0, place - 4) : place]]
            ):
                for facts, reason in _miscount(known, scene, sentence, owner.who, years):
                    age = known.vocabulary.age
                    dated = (
                        draft(owner.who, age, str(years)).but(valid_from=scene.at) if age else None
                    )
                    yield Suspicion(sentence, token, reason, 0.8 * owner.sure, facts, dated)


def _miscount(
    known: Continuity, scene: Scene, sentence: Sentence, who: Member, years: int
) -> Iterator[tuple[list[Fact], str]]:
    """A year either way is allowed, as birthdays fall within years."""
    said = f"{who.name} is {years} here"
    for birth in known.facts(who.id, lambda p: p.starts_life)[:1]:
        if scene.date and (date := known.date_of(birth)) and not date.vague:
            reckoned = scene.date.year - date.year
            if not reckoned - 2 < years <= reckoned + 1:
                born = f"was born in {birth.claim.object_text}"
                yield [birth], f"{said}, but {born}, and so is about {reckoned} in {scene.at}."
            return
    for fact in known.events(who.id, lambda p: p.gives_age):
        earlier = english.number(fact.claim.object_text or "")
        date = known.date_of(fact) if fact.chapter is None else known.scenes[fact.chapter].date
        if earlier is None or (fact.saying and fact.place >= (scene.number, sentence.start)):
            continue
        if date and scene.date:
            is_wrong = abs(earlier + scene.date.year - date.year - years) > 1
        else:
            is_wrong = bool(fact.saying) and years < earlier - 1
        if is_wrong:
            yield [fact], f"{said}, which does not follow from being {earlier} before."
            return


def _yet_to_come(
    known: Continuity, scene: Scene, sentence: Sentence, place: int
) -> Iterator[Suspicion]:
    """Someone who recalls a year that has not come. A narrator may know of it."""
    token = sentence.tokens[place]
    words = {each.word for each in sentence.tokens if each.quote is token.quote}
    is_past = (
        sentence.word(place - 1) == "in" and "was" in words and words.isdisjoint(english.MODALS)
    )
    date = known.rulebook.date(token.word)
    if token.quote and is_past and scene.date and date and date.first > scene.date.last:
        yield Suspicion(
            sentence,
            token,
            f"{token.text} is spoken of as past, but the scene is in {scene.at}.",
            0.7,
        )
