"""Slips of the pen: a misspelt name, and a pronoun or a title of the wrong gender."""

from collections.abc import Iterator

from loregraph.lore.names import fold
from loregraph.reading import english
from loregraph.reading.doubts.continuity import Continuity, Scene, Suspicion
from loregraph.reading.story import USUAL
from loregraph.reading.text import NOTHING, Sentence, Token

_OTHER = {"male": "female", "female": "male"}
_BEHIND, _AHEAD = 12, 4
"""How many sentences around a pronoun are searched for someone else whom it could mean. In a scene
for two, one of them may go unmentioned for a page."""
_GESTURES = english.words(
    "shook nodded tossed bowed hung raised shrugged folded clasped wrung rubbed closed shut opened "
    "narrowed rolled bit pursed licked cleared gritted clenched knit crossed had"
)
_BODY = english.words(
    "head shoulders arms hands eye eyes eyebrows brows lip lips throat teeth fists legs"
)


def names(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    spellings = known.story.spellings
    for sentence, place, token in scene.tokens():
        words = (
            token.name.words
            if token.name
            and not (token.who and token.who.known and known.story.usages[token.name].entity_ids)
            else ()
        )
        for word in words:
            right = spellings.meant_by(word)
            is_family = (
                right
                and word in (f"{right}s", f"{right}es")
                and not _is_one_person(sentence, place)
            )
            is_derived = right and len(word) == len(right) + 2 and word.startswith(right[:-1])
            if (
                right
                and not is_family
                and not is_derived
                and spellings.go_together(right, set(words) - {word})
            ):
                written, times = spellings.written[right], spellings.counts[right]
                where = (
                    f"the text has “{written}” {times:,} times"
                    if times >= USUAL
                    else f"canon has “{written}”"
                )
                reason = f"“{token.text}” may be misspelt: {where}."
                yield Suspicion(sentence, token, reason, 0.85, other=spellings.first.get(right))


def _is_one_person(sentence: Sentence, place: int) -> bool:
    """ "The Musgroves" are a family, but "Summerhayes was" is one man."""
    before = {sentence.word(place - 1), sentence.word(place - 2)}
    is_singular = (
        sentence.word(place + 1) in ("was", "is", "has")
        or sentence.word(place - 1) in english.SPEECH_VERBS
    )
    return is_singular and "the" not in before


def pronouns(known: Continuity, scene: Scene) -> Iterator[Suspicion]:
    sentences = list(scene.text.sentences)
    hints = [[_gender(known, token) for token in sentence.tokens] for sentence in sentences]
    for number, sentence in enumerate(sentences):
        for place, token in enumerate(sentence.tokens):
            if token.name:
                yield from _title(known, sentence, token)
            if not (gender := english.THIRD_PERSON.get(token.word)):
                continue
            subject, reach = _goes_with(sentences, number, place)
            who = subject.who
            if not who or who.gender != _OTHER[gender] or subject.sure < 0.8:
                continue
            around = hints[number][:place] + hints[number][place + 1 :]
            around += [each for row in hints[max(0, number - reach) : number] for each in row]
            ahead = hints[number + 1 : number + 1 + _AHEAD] if reach > 1 else []
            around += [each for row in ahead for each in row]
            if reach < 0 or (gender not in around and "" not in hints[number][:place]):
                reason = f"“{token.text}” seems to mean {who.name}, who is {who.gender}."
                facts = known.facts(who.id, lambda p: p.gives_gender)
                other = None if facts else known.story.spellings.first_of(who)
                yield Suspicion(sentence, token, reason, 0.6, facts, other=other)


def _gender(known: Continuity, token: Token) -> str | None:
    """Of whoever a word could bring to mind. Empty if it could be anyone, and None if no one."""
    if token.word in english.THIRD_PERSON:
        return english.THIRD_PERSON[token.word]
    if token.name:
        if token.who:
            return token.who.gender if token.who.is_person else None
        return known.vocabulary.titles.get(token.name.title, "")
    return "" if token.word in english.SOMEONE else known.vocabulary.gender_of(token.word)


def _goes_with(sentences: list[Sentence], number: int, place: int) -> tuple[Token, int]:
    """The subject that a pronoun would mean, and how many sentences back to look for anyone else.

    For "shook her head", which can only be her own, that is less than none.
    """
    sentence, token = sentences[number], sentences[number].tokens[place]
    if sentence.owns(place) or token.word.endswith("self"):
        subject = _subject_before(sentence, place)
        is_own = sentence.word(place - 1) in _GESTURES and sentence.word(place + 1) in _BODY
        if subject.name and (is_own or token.word.endswith("self")):
            return subject, -1 if is_own else 0
        is_held = sentence.word(place - 1) == "with" and not token.quote
        return (
            (NOTHING, 0) if token.quote else (subject, 0 if is_held and subject.name else _BEHIND)
        )
    for each in (
        ()
        if token.quote or token.word not in ("he", "she")
        else reversed(sentences[max(0, number - 2) : number + 1])
    ):
        for at in reversed(range(place if each is sentence else len(each.tokens))):
            other = each.tokens[at]
            if other.who and other.who.is_person and not other.quote and each.is_subject(at):
                return (
                    (other, _BEHIND) if other.name or other.word in ("he", "she") else (NOTHING, 0)
                )
    return NOTHING, 0


def _subject_before(sentence: Sentence, place: int) -> Token:
    """Of the clause that a word is in."""
    token = sentence.tokens[place]
    head = token.head
    while head:
        for subject in sentence.children(head, "nsubj", "nsubjpass"):
            is_alone = subject.start < token.start and not sentence.children(subject, "conj")
            return subject if is_alone and subject.word not in ("i", "you") else NOTHING
        head = head.head
    near = range(place - 1, max(-1, place - 5), -1) if not sentence.parsed else ()
    return next(
        (sentence.at(at) for at in near if sentence.at(at).name and sentence.is_subject(at)),
        NOTHING,
    )


def _title(known: Continuity, sentence: Sentence, token: Token) -> Iterator[Suspicion]:
    """ "Mr. Stacy" once, beside Miss Stacy throughout. A Mrs. may well have a husband."""
    assert token.name
    title, words = token.name
    usage, gender = known.story.usages[token.name], known.vocabulary.titles.get(title)
    if (
        not gender
        or not words
        or usage.count > 1
        or usage.entity_ids
        or title in known.vocabulary.kin_titles
    ):
        return
    bearers = [
        m
        for m in known.story.cast.members
        if m.is_person
        and any(
            words[-1] in fold(n).split()
            for n in (m.known.names if m.known else m.names)
            if n != token.text
        )
    ]
    if len(bearers) != 1 or bearers[0].gender != _OTHER.get(gender):
        return
    (who,) = bearers
    titles = {each.name.title for each in who.usages} | {
        fold(name).split()[0].rstrip(".") for name in who.entity.names
    }
    is_given_name = any(
        fold(name).split()[0] == words[0] and " " in name for name in who.entity.names
    )
    is_single = not titles.isdisjoint(("miss", "mademoiselle")) or (
        is_given_name and title not in ("mrs", "lady")
    )
    if is_single and (who.known or who.count >= USUAL):
        facts = known.facts(who.id, lambda p: p.gives_gender)
        reason = f"“{token.text}” comes only here, and {who.name} is {who.gender}."
        yield Suspicion(
            sentence, token, reason, 0.65, facts, other=known.story.spellings.first_of(who)
        )
