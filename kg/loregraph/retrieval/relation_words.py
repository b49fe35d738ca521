"""The words by which a question can name each relation. They all come from the ontology."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import dropwhile
from typing import NamedTuple

from loregraph.lore.claim import MENTIONED
from loregraph.lore.names import fold
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.retrieval.words import STOP_WORDS, sentence_terms

Key = tuple[str, ...]
"""The stems of a wording, less its articles, its "is" or "has" and its last preposition."""

ARTICLES = frozenset(["a", "an", "the"])
POSSESSIVES = frozenset(["his", "her", "its", "their"])
BE = frozenset(["is", "are", "was", "were", "be", "been", "being"])
PREPOSITIONS = frozenset(
    ["of", "to", "by", "in", "on", "at", "with", "over", "for", "from", "under", "into"]
)
PLACE_WORDS = frozenset(
    [
        "where",
        "whereabouts",
        "place",
        "location",
        "town",
        "city",
        "village",
        "country",
        "locality",
        "site",
        "spot",
    ]
)
DATE_WORDS = frozenset(["when", "date", "year", "month", "day", "century", "time"])
LOCATIVES = frozenset(["in", "at", "on"])
HAVE = frozenset(["has", "have", "had", "having"])

_DETERMINERS = ARTICLES | POSSESSIVES
_THIRD_PERSON = re.compile(r"\w+[^s]s")
_WORD = re.compile(r"[^\W_]+")
_AGENT_ENDING = re.compile(r"(?<=\w{3})[eo]rs?$")


class Relation(NamedTuple):
    """A predicate, followed from subject to object, or the other way if `inverse`."""

    predicate: str
    inverse: bool = False

    def reversed(self) -> "Relation":
        return Relation(self.predicate, not self.inverse)


class Sense(NamedTuple):
    """One meaning of some words."""

    relation: Relation
    """It leads to whom the noun names, or to who does what the verb says: the father, the ruler."""
    is_noun: bool
    preposition: str = ""
    gender: str | None = None
    """Of whom the noun names."""


class Match(NamedTuple):
    length: int
    """In words."""
    senses: tuple[Sense, ...]


class RelationWords:
    """An ontology's words, and those of the undeclared predicates that claims use."""

    def __init__(self, ontology: Ontology, used: Iterable[str]) -> None:
        self.ontology = ontology
        declared = [p for p in ontology.predicates.values() if p.name != MENTIONED]
        undeclared = [Predicate(name) for name in used if name not in ontology.predicates]
        self._senses: dict[Key, dict[Sense, None]] = defaultdict(dict)
        self.dates = {p.name for p in declared if p.takes == "date"}
        """The predicates that answer "when"."""
        self.places: set[str] = set()
        """Those that answer "where"."""
        for predicate in sorted([*declared, *undeclared], key=lambda p: p.name):
            for key, sense in _senses(predicate):
                self._senses[key][sense] = None
                if sense.preposition in LOCATIVES and predicate.takes in ("entity", "anything"):
                    self.places.add(predicate.name)
        # "Passed away" means all that "died" does, which is a place as well as a date.
        for predicate in declared:
            for key, _ in _senses_of(_words(predicate.reads or predicate.label), predicate, True):
                for keyword in sorted(predicate.keywords):
                    self._senses[_key(_core(_words(keyword)))] |= self._senses[key]
        self._longest: dict[str, int] = {}
        for key in filter(None, self._senses):
            self._longest[key[0]] = max(len(key), self._longest.get(key[0], 0))

    def match(self, words: Sequence[str], start: int, known: Callable[[str], bool]) -> Match | None:
        """The longest wording that starts at a word. An undeclared predicate must be `known`."""
        for length, key in self._keys(words, start):
            if key in self._senses and (senses := self._known(self._senses[key], known)):
                return Match(length, senses)
        return None

    def _known(self, senses: Iterable[Sense], known: Callable[[str], bool]) -> tuple[Sense, ...]:
        declared = self.ontology.predicates
        return tuple(s for s in senses if (p := s.relation.predicate) in declared or known(p))

    def _keys(self, words: Sequence[str], start: int) -> Iterator[tuple[int, Key]]:
        first = words[start]
        if first in STOP_WORDS:
            return
        if longest := self._longest.get(stem(first)):
            rest = range(start, min(start + 2 * longest, len(words)))
            places = [n for n in rest if words[n] not in _DETERMINERS]
            for size in range(min(longest, len(places)), 1, -1):
                yield places[size - 1] + 1 - start, tuple(stem(words[n]) for n in places[:size])
        # One word may be written as two: "grand mother", "work place".
        if (
            start + 1 < len(words)
            and words[start + 1].isalpha()
            and words[start + 1] not in STOP_WORDS
        ):
            yield 2, (stem(first + words[start + 1]),)
        yield 1, (stem(first),)
        if (verb := _AGENT_ENDING.sub("ed", first)) != first:
            yield 1, (stem(verb),)


def vocabulary_of(ontology: Ontology, used: Iterable[str]) -> RelationWords:
    return ontology.compiled(_vocabularies)(frozenset(used).difference(ontology.predicates))


def _vocabularies(ontology: Ontology) -> Callable[[frozenset[str]], RelationWords]:
    return lru_cache(maxsize=64)(partial(RelationWords, ontology))


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    return "".join(sentence_terms(word)) or word


def _senses(predicate: Predicate) -> Iterator[tuple[Key, Sense]]:
    forward = Relation(predicate.name)
    for nouns in sorted(predicate.nouns):
        for noun in nouns.words:
            yield _key(_words(noun)), Sense(forward, True, gender=nouns.key or None)
    for noun in sorted(predicate.borne_by):
        yield _key(_words(noun)), Sense(forward, True)
    phrases = [_words(phrase) for phrase in (predicate.reads, *sorted(predicate.phrases))]
    verbs = {stem(words[0]) for words in phrases if words and words[0] not in STOP_WORDS}
    # With no other wording, `mentors` is taken for a verb and `mentor` for a noun.
    if _THIRD_PERSON.fullmatch(first := "".join(_words(predicate.name)[:1])):
        verbs.add(stem(first))
    names = map(_words, (predicate.name, predicate.label, *sorted(predicate.aliases)))
    for words in filter(None, (*phrases, *names)):
        is_verb = stem(words[0]) in verbs or words[0].endswith("ed") or words == ["born"]
        yield from _senses_of(words, predicate, is_verb)


def _senses_of(
    words: list[str], predicate: Predicate, is_verb: bool
) -> Iterator[tuple[Key, Sense]]:
    """What a wording means that stands between subject and object, or that heads a column."""
    forward, core = Relation(predicate.name), _core(words)
    if not core:
        return
    preposition = words[-1] if words[-1] in PREPOSITIONS else ""
    if preposition == "by":
        yield _key(core), Sense(forward, False, "by")
    elif words[0] in HAVE:
        yield _key(core), Sense(forward, True)
    elif preposition == "of":
        yield _key(core), Sense(forward.reversed(), True)
    elif preposition or is_verb:
        yield _key(core), Sense(forward.reversed(), False, preposition)
    else:
        yield _key(core), Sense(forward, True)
        # "The place of her birth" parts the words of "place of birth".
        bare = [w for w in core if w != "of" and w not in PLACE_WORDS and w not in DATE_WORDS]
        if len(bare) == 1:
            yield _key(bare), Sense(forward, True)


def _words(wording: str) -> list[str]:
    return _WORD.findall(fold(wording))


def _core(words: list[str]) -> list[str]:
    core = list(dropwhile(STOP_WORDS.__contains__, words))
    return core[:-1] if core and core[-1] in PREPOSITIONS else core


def _key(words: Iterable[str]) -> Key:
    return tuple(stem(word) for word in words if word not in _DETERMINERS)
