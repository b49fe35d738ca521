"""What is said of a subject: "was not born in Ravenmoor", "married Mira in 1010"."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from loregraph.exchange.prose import english
from loregraph.exchange.prose.phrasebook import Form, Head
from loregraph.exchange.prose.saying import Tense
from loregraph.exchange.prose.terms import Dated, Terms
from loregraph.exchange.prose.tokens import NAME
from loregraph.lore.ontology import Predicate


class Part(NamedTuple):
    """An object, and the predicates that it could be the object of."""

    predicates: list[Predicate]
    name: int | None = None
    text: str | None = None


@dataclass
class Predication:
    end: int
    tense: Tense = "past"
    negated: bool = False
    copular: bool = False
    parts: list[Part] = field(default_factory=list)
    valid_from: str | None = None
    valid_until: str | None = None


def predication(terms: Terms, place: int, when: Dated | None = None) -> Predication | None:
    """The verb phrase that starts here. `when` is a date that came before its subject."""
    place = terms.past(place, english.ADVERBS)
    word = terms.word(place)
    auxiliary = english.BE.get(word) or english.DO.get(word) or english.HAVE.get(word)
    found = auxiliary and _after_auxiliary(terms, place, auxiliary, when)
    if found:
        return found
    never = word == "never"
    for head, size in terms.phrasebook.find("verb", terms.following(place + never)):
        start = Predication(place + never + size, "always" if never else head.tense, never)
        if found := _completed(terms, head, start, when):
            return found
    return None


def complement(
    terms: Terms, place: int, tense: Tense, negated: bool = False, when: Dated | None = None
) -> Predication | None:
    """What follows "was", or stands in apposition: "born in 990", "Aldren's daughter"."""
    place = terms.past(place, english.ADVERBS)
    if relation := terms.relation(place):
        head, owner, end = relation
        if terms.word(end) not in english.AFTER_OBJECTS:
            return None
        found = Predication(end, tense, negated, True, [Part(head.senses["of"], owner)])
        found.end = _more_names(terms, found, end) if end == owner + 1 else end
        return _completed(terms, Head(()), found, when)
    for head, end in _heads(terms, "complement", place):
        if said := _completed(terms, head, Predication(end, tense, negated, True), when):
            return said
    return None if negated else _described(terms, place, tense)


def _described(terms: Terms, place: int, tense: Tense) -> Predication | None:
    """The end of "is a small port located in Varn"."""
    if terms.word(place) not in ("a", "an"):
        return None
    for start in range(place + 2, place + 7):
        last = terms.word(start - 1)
        if last != "," and (not last[0].isalpha() or last in english.NOT_IN_A_NOUN_PHRASE):
            return None
        for head, size in terms.phrasebook.find("complement", terms.following(start)):
            if not head.value and terms.word(start + size) in head.senses:
                return _completed(terms, head, Predication(start + size, tense, False, True), None)
    return None


def _after_auxiliary(
    terms: Terms, place: int, tense: Tense, when: Dated | None
) -> Predication | None:
    auxiliary = terms.word(place)
    place = terms.past(place + 1, english.ADVERBS)
    negation = terms.word(place)
    if negated := negation in ("not", "never"):
        place += 1
        tense = "always" if negation == "never" else tense
        if terms.word(place) in english.ADVERBS:
            return None
    if auxiliary in english.BE:
        return complement(terms, place, tense, negated, when)
    if auxiliary in english.HAVE:
        # "In 1040 he had died" does not say when he died.
        when = None
        if terms.word(place) == "been":
            return complement(terms, place + 1, tense, negated)
    for head, size in terms.phrasebook.find(
        "verb", terms.following(place), auxiliary in english.DO
    ):
        if found := _completed(terms, head, Predication(place + size, tense, negated), when):
            return found
    return None


def _heads(terms: Terms, form: Form, place: int) -> Iterator[tuple[Head, int]]:
    for head, size in terms.phrasebook.find(form, terms.following(place)):
        yield head, place + size
    if terms.word(place + 1) == "and" and terms.word(place).isalpha():
        for head, size in terms.phrasebook.find(form, terms.following(place + 2)):
            if head.value:
                yield head, place + 2 + size
    if terms.word(place) in ("a", "an"):
        for head, size in terms.phrasebook.find(form, terms.following(place + 1)):
            if head.value and terms.word(place + 1 + size) in english.TITLES | {"man", "woman"}:
                yield head, place + size + 2


def _completed(
    terms: Terms, head: Head, found: Predication, when: Dated | None
) -> Predication | None:
    """The predication with each object and date that follows its head, if it then has any."""
    bare = found.end
    place: int | None = bare
    while place is not None:
        found.end = place
        place = _object(terms, head, found, place == bare) or _time(terms, head, found)
        place = place or _aside(terms, head, found)
    closed = terms.word(found.end) in english.AFTER_VALUES
    if head.value:
        found.parts = [Part(head.senses[""], text=head.value)] if closed else []
    elif (
        not found.parts
        and closed
        and (states := head.taking("nothing", "anything", preposition=""))
    ):
        found.parts = [Part(states)]
    if when and (closed or found.parts) and not found.valid_from:
        _date(terms, head, found, when)
    # Of "not born in Ravenmoor in 990", either half may be what is denied.
    said = len(found.parts) + bool(found.valid_from or found.valid_until)
    return found if found.parts and not (found.negated and said > 1) else None


def _object(terms: Terms, head: Head, found: Predication, adjacent: bool) -> int | None:
    place = found.end
    preposition = terms.word(place) if terms.word(place) in head.senses else ""
    if not preposition and not adjacent:
        return None
    place += bool(preposition)
    linking = head.taking("entity", "anything", preposition=preposition)
    if linking and (name := terms.object(place)) is not None:
        found.parts.append(Part(linking, name))
        return _more_names(terms, found, name + 1)
    texts = head.taking("text", "anything", preposition=preposition)
    if texts and not head.value and (end := _proper_noun(terms, place)):
        found.parts.append(Part(texts, text=terms.written(place, end)))
        return end
    return None


def _more_names(terms: Terms, found: Predication, place: int) -> int:
    """The second name of "daughter of Aldren and Isolde", but not of "… and Isolde wept"."""
    name = terms.name(place + 1) if terms.word(place) == "and" else None
    predicates = [p for p in found.parts[-1].predicates if not p.single_valued]
    if name is None or not predicates or terms.word(name + 1) not in (".", ",", ";", ")"):
        return place
    # "Aldren married Isolde and Mira, his sister, wept."
    if terms.word(name + 1) == "," and not found.copular:
        return place
    found.parts.append(Part(predicates, name))
    return name + 1


def _proper_noun(terms: Terms, place: int) -> int | None:
    end = place
    for index in range(place, min(place + 10, len(terms.tokens))):
        if terms.word(index) == NAME or terms.written(index, index + 1)[:1].isupper():
            end = index + 1
        elif index == place or terms.word(index) not in ("of", "the"):
            break
    return end if end > place and terms.word(end) in english.AFTER_OBJECTS else None


def _time(terms: Terms, head: Head, found: Predication) -> int | None:
    place = found.end + (terms.word(found.end) == "," and terms.word(found.end + 1) in ("in", "on"))
    word = terms.word(place)
    # As in "(born 990)".
    is_terse = not found.parts and head.taking("date") and word[-1].isdigit()
    if when := terms.date(place) if is_terse else terms.when(place):
        # In "…, in 1040, Mira fled" the date may belong to what follows.
        if place > found.end and terms.word(when.end) != ".":
            return None
        return when.end if _date(terms, head, found, when) else None
    ends = word in ("until", "till") or (word == "to" and found.valid_from is not None)
    if not ends and word not in ("from", "since"):
        return None
    date = _exact_date(terms, place + 1)
    if date and ends:
        found.valid_until = date.text
    elif date:
        found.valid_from = date.text
    return date.end if date else None


def _exact_date(terms: Terms, place: int) -> Dated | None:
    """The first date of "1010 to 1032", which whole would read as one vague date."""
    date = terms.date(place)
    for end in range(date.end if date else place, place, -1):
        day = terms.rulebook.date(terms.written(place, end))
        if day and not day.vague and terms.word(end - 1) not in english.PREPOSITIONS:
            return Dated(terms.written(place, end), end)
    return None


def _date(terms: Terms, head: Head, found: Predication, when: Dated) -> bool:
    """Make a date the head's object, or else the time at which the rest holds."""
    if events := head.taking("date"):
        if any(part.predicates == events for part in found.parts):
            return False
        found.parts.append(Part(events, text=when.text))
        return True
    date = terms.rulebook.date(when.text)
    if date is None or date.vague:
        return False
    found.valid_from = when.text
    return True


def _aside(terms: Terms, head: Head, found: Predication) -> int | None:
    """Pass "peacefully" or "of a fever", if an event's date or place may still follow."""
    place = found.end
    if terms.word(place) in english.MANNERS:
        return place + 1
    if not head.taking("date") or terms.word(place) not in ("of", "in", "at", "by"):
        return None
    noun = place + 1 + (terms.word(place + 1) in english.DETERMINERS)
    is_plain = terms.word(noun).isalpha() and terms.word(noun + 1) in ("in", "on", "at")
    return noun + 1 if is_plain and not found.negated else None
