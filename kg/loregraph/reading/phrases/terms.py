"""A text as sentences of tokens, and the names, dates and ontology phrases among them.

A name is one token, and a place is a token's index.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from loregraph.lore.claim import MENTIONED
from loregraph.lore.entity import Entity
from loregraph.lore.linking import Link
from loregraph.lore.names import fold
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.lore.prose import Block, Span, blocks, sentences_of
from loregraph.lore.rulebook import Rulebook
from loregraph.reading.phrases import english
from loregraph.reading.saying import Tense

NAME = "<name>"
POSSESSIVE = "'s"

_TOKEN = re.compile(
    r"\w+?(?=n['’]t\b)|n['’]t\b|['’]s\b|(?<!\w)[-−]\d+|\d{1,3}(?:,\d{3})+\b|\w+(?:[-/]\w+)*|--+|\S",
    re.IGNORECASE,
)
_SPELLINGS = {"n't": "not", "--": "—", "---": "—", "-": "—", "within": "in"}
_QUOTATION = re.compile(
    r"""[“„«][^”“»]*[”“»]? | "[^"]*"?
    | (?<!\w)[‘'](?![Tt]is\b|[Tt]was\b|s\b)(?=\w)(?:[^’']|[’'](?=\w)|(?<=s)[’'](?=\ \w))*[’']?
    | ^[ \t]*[>—―].*""",
    re.VERBOSE | re.MULTILINE,
)
_ITEM = re.compile(r"[-*+•] |\d+[.)] ")
_TAKEN_BACK = re.compile(
    r"\s*(?:or so\b|so (?:\w+ ){1,3}(?:say|said|says|goes|went|claim|believe|thought)"
    r"|(?:that|this|it|such),? (?:at least,? )?(?:is|was) (?:what|(?:not|never) true|false|untrue"
    r"|(?:\w+ ){1,2}(?:lie|story|tale|rumou?r|legend|myth|dream))|at least,? (?:that|so)\b)",
    re.IGNORECASE,
)

Form = Literal["verb", "complement", "noun"]
"""As in "died in", "(was) born in" and "daughter of"."""
Words = tuple[str, ...]

END = "."
_NO_END_OF_A_DATE = english.STOPS | english.PREPOSITIONS
_LONGEST_DATE = 12
_LONGEST_PHRASE = 12


class PhraseToken(NamedTuple):
    word: str
    """Folded; `NAME` for a name."""
    start: int
    end: int
    entity_ids: tuple[str, ...] = ()
    quoted: bool = False


class PhraseSentence(NamedTuple):
    span: Span
    tokens: list[PhraseToken]
    hearsay: bool


def words(text: str) -> tuple[str, ...]:
    return tuple(token.word for token in _plain(text, 0, len(text)))


def sentences(text: str, links: Sequence[Link], nameless: bool) -> Iterator[PhraseSentence]:
    """The sentences that state something, and that have a name in them unless `nameless`."""
    starts = [link.start for link in links]
    under_rumours = announced = False
    for block in blocks(text):
        if block.is_heading:
            heading = {word for word in words(text[block.start : block.end]) if word.isalpha()}
            under_rumours = bool(heading) and heading - {"and"} <= english.RUMOUR_HEADINGS
            continue
        quotations = _quotations(text, block)
        for start, end in sentences_of(text, block):
            told = under_rumours or announced or bool(_TAKEN_BACK.match(text, end))
            if text[end - 1] == ":":
                announced = not english.HEARSAY.isdisjoint(words(text[start:end]))
            elif not _ITEM.match(text, start):
                announced = False
            named = links[bisect_left(starts, start) : bisect_left(starts, end)]
            if not named and not nameless:
                continue
            tokens = [
                token._replace(quoted=True) if quotations[token.start - block.start] else token
                for token in _tokens(text, start, end, named)
            ]
            if "?" in (token.word for token in tokens):
                continue
            for part in _clauses_apart(tokens):
                used = [token.word for token in part]
                if english.UNREAL.isdisjoint(used):
                    hedged = not english.HEARSAY.isdisjoint(used) or ("or", "so") in pairwise(used)
                    yield PhraseSentence((start, end), part, told or hedged)


def _clauses_apart(tokens: list[PhraseToken]) -> list[list[PhraseToken]]:
    """A sentence, cut before a later clause whose "if" or "wrote" bears only on itself."""
    used, hedges = [token.word for token in tokens], english.UNREAL | english.HEARSAY
    first = next((place for place, word in enumerate(used) if word in hedges), 0)
    for cut in reversed(range(1, first)):
        if used[cut] == ";" or (used[cut] == "," and used[cut + 1] in ("and", "but")):
            is_taken_back = not english.TAKING_BACK.isdisjoint(used[cut:])
            is_about_it = not {"that", "this", "it", "so", "which"}.isdisjoint(
                used[cut : first + 2]
            )
            return [tokens] if is_taken_back or is_about_it else [tokens[: cut + 1], tokens[cut:]]
    return [tokens]


def _quotations(text: str, block: Block) -> bytearray:
    """For each character of a paragraph, whether someone speaks it."""
    spoken = bytearray(block.end - block.start)
    for match in _QUOTATION.finditer(text[block.start : block.end]):
        spoken[match.start() : match.end()] = b"\1" * len(match[0])
    return spoken


def _tokens(text: str, start: int, end: int, links: Sequence[Link]) -> Iterator[PhraseToken]:
    for link in links:
        yield from _plain(text, start, link.start)
        yield PhraseToken(NAME, link.start, link.end, link.entity_ids)
        start = link.end
        if text.startswith(("s' ", "s’ "), start - 1):
            yield PhraseToken(POSSESSIVE, start, start + 1)
            start += 1
    yield from _plain(text, start, end)


def _plain(text: str, start: int, end: int) -> Iterator[PhraseToken]:
    for match in _TOKEN.finditer(text, start, end):
        word = match[0].lower() if match[0].isascii() else fold(match[0])
        # A hyphen that joins a name to a word, as in "Ravenmoor-born", is no dash.
        joins = word == "-" and text[match.end() : match.end() + 1].isalpha()
        yield PhraseToken(word if joins else _SPELLINGS.get(word, word), *match.span())


@dataclass
class Head:
    """A phrase less its preposition. "Born" is the head of "born in", "born at" and "born to"."""

    words: Words
    tense: Tense = "past"
    senses: dict[str, list[Predicate]] = field(default_factory=dict)
    """The predicates that it means with each preposition, or with none."""
    value: str | None = None
    """Set if the words are themselves the object, as "cruel" is."""

    def taking(self, *kinds: str, preposition: str | None = None) -> list[Predicate]:
        found = {
            predicate.name: predicate
            for word, predicates in self.senses.items()
            for predicate in predicates
            if predicate.takes in kinds and preposition in (None, word)
        }
        return list(found.values())


class Phrasebook:
    def __init__(self, predicates: Iterable[Predicate]) -> None:
        self._heads: dict[tuple[Form, Words], Head] = {}
        self._bare: dict[Words, Head] = {}
        self._longest: defaultdict[str, int] = defaultdict(int)
        for predicate in predicates:
            for phrase in sorted(predicate.phrases | {predicate.reads or predicate.label}):
                self._add(words(phrase), predicate)
            for value in {value for pair in predicate.opposites for value in pair}:
                self._enter("complement", words(value), "", predicate).value = value

    def find(self, form: Form, following: Words, bare: bool = False) -> Iterator[tuple[Head, int]]:
        """The heads that these words begin with, longest first, each with its length.

        A `bare` verb is one that follows "did not".
        """
        places = _telling(following)[: self._longest.get(form, 0)]
        for size in range(len(places), 0, -1):
            start = tuple(following[place] for place in places[:size])
            if head := self._bare.get(start) if bare else self._heads.get((form, start)):
                yield head, places[size - 1] + 1

    def _add(self, phrase: Words, predicate: Predicate) -> None:
        copular = phrase[:1] != () and phrase[0] in english.BE
        phrase = phrase[copular:]
        while phrase and phrase[0] in english.ARTICLES | english.ADVERBS:
            phrase = phrase[1:]
        phrase, preposition = tuple(phrase[place] for place in _telling(phrase)), ""
        if len(phrase) > 1 and phrase[-1] in english.PREPOSITIONS:
            phrase, preposition = phrase[:-1], phrase[-1]
        if not phrase:
            return
        if preposition == "of" and not phrase[-1].endswith("ed"):
            self._enter("noun", phrase, preposition, predicate)
        elif copular:
            self._enter("complement", phrase, preposition, predicate)
        else:
            head = self._enter("verb", phrase, preposition, predicate)
            head.tense = "present" if phrase[0].endswith("s") else "past"
            for stem in _stems(phrase[0]):
                bare = self._bare.setdefault((stem, *phrase[1:]), Head(phrase))
                _mean(bare, preposition, predicate)

    def _enter(self, form: Form, phrase: Words, preposition: str, predicate: Predicate) -> Head:
        head = self._heads.setdefault((form, phrase), Head(phrase))
        _mean(head, preposition, predicate)
        self._longest[form] = max(self._longest[form], len(phrase))
        return head


def phrasebook_of(ontology: Ontology, in_use: Iterable[str]) -> Phrasebook:
    """An undeclared predicate that is in use is its own phrase, if it is more than one word."""
    declared = [p for name, p in sorted(ontology.predicates.items()) if name != MENTIONED]
    own = sorted(name for name in in_use if "_" in name and name not in ontology.predicates)
    return _compiled((*declared, *(Predicate(name, name.replace("_", " ")) for name in own)))


_compiled = lru_cache(maxsize=16)(Phrasebook)


def _telling(phrase: Words) -> list[int]:
    """The places of the words that must match: "rules from beneath (the) lake"."""
    return [place for place, word in enumerate(phrase) if not place or word not in english.ARTICLES]


def _mean(head: Head, preposition: str, predicate: Predicate) -> None:
    senses = head.senses.setdefault(preposition, [])
    if predicate not in senses:
        senses.append(predicate)


def _stems(verb: str) -> set[str]:
    """What a regular verb's infinitive could be. The wrong guesses are not words."""
    if verb.endswith("ed"):
        return {verb[:-1], verb[:-2], verb[:-3] + "y"}
    return {verb[:-1], verb[:-3] + "y"} if verb.endswith("s") else set()


class Dated(NamedTuple):
    text: str
    end: int


@dataclass(frozen=True)
class Terms:
    text: str
    tokens: list[PhraseToken]
    entities: Mapping[str, Entity]
    phrasebook: Phrasebook
    rulebook: Rulebook

    def word(self, place: int) -> str:
        """Before the first token and after the last, there is a full stop."""
        return self.tokens[place].word if 0 <= place < len(self.tokens) else END

    def following(self, place: int) -> Words:
        return tuple(token.word for token in self.tokens[place : place + _LONGEST_PHRASE])

    def past(self, place: int, words: Collection[str]) -> int:
        """The first place from this one that holds none of these words."""
        while place < len(self.tokens) and self.word(place) in words:
            place += 1
        return place

    def written(self, start: int, end: int) -> str:
        return " ".join(self.text[self.tokens[start].start : self.tokens[end - 1].end].split())

    def name(self, place: int) -> int | None:
        """The place of the name that starts here, after any article, title or "town of"."""
        place += self.word(place) == "the"
        if self.word(place + 1) == "of" and self._is_a(place + 2, self.word(place)):
            return place + 2
        place += self.word(place) in english.TITLES
        return place if self.word(place) == NAME and not self._is_retitled(place) else None

    def name_start(self, place: int) -> int:
        starts = range(max(0, place - 3), place)
        return next((start for start in starts if self.name(start) == place), place)

    def object(self, place: int) -> int | None:
        """As `name`, for a name that is not the start of something longer."""
        name = self.name(place)
        return name if name is not None and self.word(name + 1) in english.AFTER_OBJECTS else None

    def noun(self, place: int) -> tuple[Head, int] | None:
        """A noun of relation such as "eldest daughter", and the place after it."""
        for start in dict.fromkeys((place, self.past(place, english.EPITHETS))):
            for head, size in self.phrasebook.find("noun", self.following(start)):
                return head, start + size
        return None

    def relation(self, place: int) -> tuple[Head, int, int] | None:
        """The noun, the name and the end of "the daughter of Aldren" or "Aldren's daughter"."""
        owner = self.name(place)
        if owner is not None and self.word(owner + 1) == POSSESSIVE:
            noun = self.noun(owner + 2)
            return (noun[0], owner, noun[1]) if noun else None
        noun = self.noun(place + (self.word(place) in english.ARTICLES))
        if noun and self.word(noun[1]) == "of" and (owner := self.name(noun[1] + 1)) is not None:
            return noun[0], owner, owner + 1
        return None

    def date(self, place: int, subject_follows: bool = False) -> Dated | None:
        """The longest date that starts here and is not a count, as in "300 battles"."""
        season = place + (self.word(place) == "the")
        if self.word(season) in english.SEASONS and self.word(season + 1) == "of":
            place = season + 2
        for end in range(min(len(self.tokens), place + _LONGEST_DATE), place, -1):
            closed = self.word(end) in english.AFTER_OBJECTS or self.word(end) == "to"
            opens = subject_follows and self.name(end) is not None
            last = self.word(end - 1)
            if (closed or opens) and last not in _NO_END_OF_A_DATE:
                written = self.written(place, end)
                if self.rulebook.date(written):
                    return Dated(written, end)
        return None

    def when(self, place: int, subject_follows: bool = False) -> Dated | None:
        """A date with the word that brings it in: "in 990", "before 1032"."""
        word = self.word(place)
        if word in ("in", "on", "during"):
            return self.date(place + 1, subject_follows)
        return self.date(place, subject_follows) if word in english.BEFORE_DATES else None

    def _is_a(self, place: int, kind: str) -> bool:
        """Whether a name is of a type that this word is a name for."""
        if self.word(place) != NAME:
            return False
        ontology = self.rulebook.ontology
        types = {
            ontology.class_name(self.entities[id].type) for id in self.tokens[place].entity_ids
        }
        return not types.isdisjoint(ontology.lineage(ontology.class_name(kind)))

    def _is_retitled(self, place: int) -> bool:
        """Whether a name has a title other than its own: Prince Aldren is not King Aldren."""
        title = self.word(place - 1)
        names = [name for id in self.tokens[place].entity_ids for name in self.entities[id].names]
        own = {name.split()[0].lower() for name in names} & english.TITLES
        return title in english.TITLES and bool(own) and title not in own
