"""A long text, sentence by sentence, from the one that best answers a question."""

import textwrap
from collections import Counter
from collections.abc import Collection

from loregraph.generation.quoting import plain
from loregraph.lore.prose import sentences
from loregraph.retrieval.search.words import name_terms

GAP = "…"

_MOST_READ = 30_000
_LONGEST_SENTENCE_BYTES = 400
_SHARE_OF_NEIGHBOUR = 0.4


class Excerpt:
    def __init__(self, text: str, terms: Collection[str]) -> None:
        self.is_clipped = len(text) > _MOST_READ
        self.sentences = _sentences(text[:_MOST_READ])
        scores = _scores(self.sentences, set(terms))
        self.ranking = sorted(range(len(scores)), key=lambda place: -scores[place])
        """The places of its sentences, best first."""

    def text(self, places: Collection[int]) -> str:
        """These sentences in reading order, with a sign wherever some are left out."""
        parts = []
        for place in sorted(places):
            if place and place - 1 not in places:
                parts.append(GAP)
            parts.append(self.sentences[place])
        if places and (self.is_clipped or max(places) < len(self.sentences) - 1):
            parts.append(GAP)
        return " ".join(parts)


def _sentences(text: str) -> list[str]:
    found: list[str] = []
    last = len(text.rstrip())
    for start, end in sentences(text):
        sentence = plain(text[start:end])
        if any(map(str.isalnum, sentence)):
            width = _LONGEST_SENTENCE_BYTES * len(sentence) // len(sentence.encode())
            # A heading has no stop, and would run into the sentence after it.
            if sentence[-1].isalnum() and end < last:
                sentence += "."
            found += textwrap.wrap(sentence, width) if len(sentence) > width else [sentence]
    return found


def _scores(texts: list[str], terms: set[str]) -> list[float]:
    """A term is worth more the fewer sentences have it. An answer often stands beside its cue."""
    matches = [sorted(terms.intersection(name_terms(text))) for text in texts]
    spread = Counter(term for match in matches for term in match)
    own = [0.0, *(sum(spread[term] ** -0.5 for term in match) for match in matches), 0.0]
    return [
        score + _SHARE_OF_NEIGHBOUR * max(before, after)
        for before, score, after in zip(own, own[1:], own[2:], strict=False)
    ]
