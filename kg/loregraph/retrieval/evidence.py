"""Which sentences of a text say a claim. It goes by words alone, so it can be unsure."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from loregraph.lore import prose
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.entity import Entity
from loregraph.lore.ontology import Predicate
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import object_text_of
from loregraph.retrieval.words import name_terms, sentence_terms

Terms = frozenset[str]

_WORD = re.compile(r"\w+")


class SentenceTerms(NamedTuple):
    text: str
    """On one line."""
    terms: Terms
    capitalised: Terms
    """The terms that may be names."""


class Evidence(NamedTuple):
    sentences: frozenset[str]
    sure: bool


class ClaimWords(NamedTuple):
    """The words by which a text could give each part of a claim."""

    subjects: tuple[Terms, ...]
    verbs: Terms
    values: tuple[Terms, ...]

    def said_in(self, text: str, on_topic: bool) -> frozenset[str]:
        """The sentences that plainly say it. In a text `on_topic`, "he" is its subject."""
        known = self.verbs.union(*self.subjects, *self.values)
        return frozenset(
            sentence.text
            for sentence in sentences_in(text)
            if self._share_of_value(sentence) == 1 and self._has_verb(sentence)
            if any(name <= sentence.terms for name in self.subjects)
            or (sentence.capitalised <= known and (on_topic or self._has_subject(sentence)))
        )

    def suggested_in(self, text: str) -> frozenset[str]:
        """The sentences with its verb and its value, whoever they may be about."""
        return frozenset(s.text for s in sentences_in(text) if self._fit(s)[1:] == (True, 2))

    def is_about(self, title: str) -> bool:
        return _name(title) in self.subjects

    def has_value_within(self, other: "ClaimWords") -> bool:
        return any(mine <= theirs for mine in self.values for theirs in other.values)

    def evidence_in(self, source: str) -> Evidence:
        """The sentences of its own source that say it, or else those that come nearest."""
        fits = {sentence.text: self._fit(sentence) for sentence in sentences_in(source)}
        best = max(map(sum, fits.values()), default=0)
        nearest = {
            text
            for text, (subject, verb, value) in fits.items()
            if subject + verb + value == best and (verb or value)
        }
        plain = self.said_in(source, on_topic=True)
        sure = (True, True, 2) in fits.values()
        return Evidence(plain | nearest if sure else plain or frozenset(nearest), sure)

    def _fit(self, sentence: SentenceTerms) -> tuple[bool, bool, float]:
        """The value counts double: it is what a correction changes."""
        value = 2 * self._share_of_value(sentence)
        return self._has_subject(sentence), self._has_verb(sentence), value

    def _has_subject(self, sentence: SentenceTerms) -> bool:
        return not self.subjects or any(name & sentence.terms for name in self.subjects)

    def _has_verb(self, sentence: SentenceTerms) -> bool:
        return not self.verbs or not self.verbs.isdisjoint(sentence.terms)

    def _share_of_value(self, sentence: SentenceTerms) -> float:
        return max((len(name & sentence.terms) / len(name) for name in self.values), default=0)


def claim_words(
    claim: ClaimRecord, entities: Mapping[str, Entity], rulebook: Rulebook
) -> ClaimWords:
    predicates = [reading.predicate for reading in rulebook.readings(claim.predicate, true=False)]
    subject = entities[claim.subject_entity_id].names if claim.subject_entity_id else ()
    if claim.object_entity_id:
        values = _names(entities[claim.object_entity_id].names)
    elif text := object_text_of(claim, predicates[0]):
        values = _names([text])
    else:
        values = _wordings(predicates[0])
    verbs = Terms().union(*(terms for each in predicates for terms in _wordings(each)))
    return ClaimWords(_names(subject), verbs, values)


@lru_cache(maxsize=512)
def sentences_in(text: str) -> tuple[SentenceTerms, ...]:
    lines = (one_line(text[start:end]) for start, end in prose.sentences(text))
    return tuple(
        SentenceTerms(line, Terms(name_terms(line)), _lower_terms(" ".join(_capitalised(line))))
        for line in lines
    )


@lru_cache(maxsize=4096)
def lines_in(text: str) -> frozenset[str]:
    """Its sentences' texts alone, which cost far less than their terms."""
    return frozenset(one_line(text[start:end]) for start, end in prose.sentences(text))


def one_line(text: str) -> str:
    return " ".join(text.split())


def _capitalised(line: str) -> list[str]:
    return [word for word in _WORD.findall(line) if word[0].isupper()]


def _names(names: Iterable[str]) -> tuple[Terms, ...]:
    return tuple(filter(None, map(_name, names)))


@lru_cache(maxsize=16384)
def _name(name: str) -> Terms:
    return _lower_terms(name) or Terms(name_terms(name))


@lru_cache(maxsize=1024)
def _wordings(predicate: Predicate) -> tuple[Terms, ...]:
    p = predicate
    wordings = (p.name, p.label, p.reads, *p.aliases, *p.phrases)
    return tuple(filter(None, {_lower_terms(words.replace("_", " ")) for words in wordings}))


def _lower_terms(words: str) -> Terms:
    """In lower case, "The" and "He" are stop words and give no term."""
    return Terms(sentence_terms(words.lower()))
