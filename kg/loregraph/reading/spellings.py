"""The words of a book's names and of canon's, and which of them are nearly the same."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from loregraph.lore.names import fold
from loregraph.reading.cast import Member
from loregraph.reading.text import Sentence, Text

_RARE, USUAL = 2, 4


class Spellings:
    def __init__(self, texts: Sequence[Text], canon_names: Iterable[str]) -> None:
        self.counts = Counter[str]()
        self.in_canon: dict[str, bool] = {}
        self.written: dict[str, str] = {}
        self.first: dict[str, tuple[int, Sentence]] = {}
        """The chapter and the sentence in which each word first stands in a name."""
        self._partners: defaultdict[str, set[str]] = defaultdict(set)
        self._ordinary = set[str]()
        for name in canon_names:
            self.in_canon |= dict.fromkeys(self._take(name), True)
        for chapter, text in enumerate(texts):
            for sentence in text.sentences:
                for token in sentence.tokens:
                    if token.name:
                        for word in self._take(token.text).intersection(token.name.words):
                            self.counts[word] += 1
                            self.first.setdefault(word, (chapter, sentence))
                    elif token.text.islower():
                        self._ordinary.add(token.word)
        self._by_length = defaultdict(list)
        for word in self.written:
            self._by_length[len(word)].append(word)

    def meant_by(self, word: str) -> str | None:
        """For a rare word: one of canon's, or a much more common one, that is a slip away."""
        if len(word) < 4 or word in self.in_canon or self.counts[word] > _RARE:
            return None
        at_least = max(USUAL, 4 * self.counts[word])
        near = [
            other
            for length in range(max(4, len(word) - 2), len(word) + 3)
            for other in self._by_length[length]
            if self.counts[other] >= at_least or other in self.in_canon
            if word not in self._ordinary and _is_a_slip(word, other)
        ]
        return min(near, key=lambda other: (-self.counts[other], other), default=None)

    def go_together(self, word: str, others: set[str]) -> bool:
        """Whether these words are ever in a name with that one: Minnie Bell is no Winnie Blair."""
        return others <= self._partners[word]

    def first_of(self, member: Member) -> tuple[int, Sentence] | None:
        words = (word for usage in member.usages for word in usage.name.words)
        return next(filter(None, map(self.first.get, words)), None)

    def _take(self, name: str) -> set[str]:
        words = {fold(word.rstrip(".")): word for word in name.split() if fold(word.rstrip("."))}
        for key, word in words.items():
            self.written.setdefault(key, word)
            self._partners[key].update(words)
        return set(words)


def _is_a_slip(word: str, other: str) -> bool:
    """A long name may be two letters out, or have another initial: Catherine for Katherine."""
    is_long = min(len(word), len(other)) >= 7
    if word[0] != other[0]:
        return is_long and word[1:] == other[1:]
    return 0 < _slips(word, other) <= 1 + is_long


def _slips(one: str, other: str) -> int:
    """How many letters must be added, dropped, changed or swapped with their neighbour."""
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        row = [i]
        for j, theirs in enumerate(other, 1):
            row.append(min(row[-1] + 1, rows[-1][j] + 1, rows[-1][j - 1] + (letter != theirs)))
            if i > 1 and j > 1 and (letter, one[i - 2]) == (other[j - 2], theirs):
                row[-1] = min(row[-1], rows[-2][j - 2] + 1)
        rows.append(row)
    return rows[-1][-1]
