"""Cutting a document into snippets, and finding where their sentences went after an edit."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from loregraph.errors import Invalid
from loregraph.lore import prose
from loregraph.lore.document import Snippet
from loregraph.lore.names import HAN_AND_KANA, UNSPACED, UNSPACED_ALPHABETS, fold
from loregraph.lore.prose import Block, Span, blocks, sentences_of

# A Chinese or Japanese character is a word, as in a word processor's count, and so are five
# letters of Thai. The cap on other words keeps a blob of base64 from making one huge passage.
_WORD = re.compile(
    rf"[^\s{UNSPACED}]{{1,100}}"
    rf"|[{HAN_AND_KANA}][^\w\s]{{0,3}}"
    rf"|[{UNSPACED_ALPHABETS}]{{1,5}}[^\w\s]{{0,3}}"
)
_MOST_OVERLAP = 0.5

# What a word begins.
_NOTHING, _SENTENCE, _PARAGRAPH = range(3)


def split(text: str, smallest: int = 300, largest: int = 800, overlap: float = 0.15) -> list[Span]:
    """The character spans of a text's passages, in order. Sizes are in words.

    Each section is cut on its own, so an edit never changes another section's passages, and a
    short section is a short passage. `smallest` is an aim and `largest` a limit. A passage repeats
    up to `overlap` of the one before it, and never more than half.
    """
    if largest < 1 or smallest < 0 or not 0 <= overlap <= 1:
        raise Invalid(
            f"Passages of {smallest} to {largest} words that overlap by {overlap} cannot be cut: "
            "give sizes of at least 1 and an overlap from 0 to 1."
        )
    if smallest > largest:
        smallest = largest // 2
    overlap = min(overlap, _MOST_OVERLAP)
    return [
        span
        for section in _sections(text)
        for span in _passages(text, section, smallest, largest, overlap)
    ]


def _sections(text: str) -> Iterator[list[Block]]:
    """Headings with the paragraphs under them. A heading with none joins the next heading."""
    section: list[Block] = []
    for block in blocks(text):
        if block.is_heading and section and not section[-1].is_heading:
            yield section
            section = []
        section.append(block)
    if section:
        yield section


def _passages(
    text: str, section: list[Block], smallest: int, largest: int, overlap: float
) -> Iterator[Span]:
    words, begins = _words(text, section)
    start = cut = 0
    while len(words) - start > largest:
        earliest = max(start + smallest, cut + 1)
        latest = start + largest
        # Where it can, a cut leaves enough behind for the last passage.
        if len(words) - smallest >= earliest:
            latest = min(latest, len(words) - smallest)
        cut = _best_cut(begins, earliest, latest)
        yield words[start][0], words[cut - 1][1]
        start = _next_start(begins, cut - int((cut - start) * overlap), cut)
    yield words[start][0], words[-1][1]


def _words(text: str, section: list[Block]) -> tuple[list[Span], bytearray]:
    """A section's words, and what each of them begins."""
    words: list[Span] = []
    begins = bytearray()
    under_heading = False
    for block in section:
        # No break is marked after a heading, so that it stays with its text.
        opening = _NOTHING if under_heading else _PARAGRAPH
        for start, end in sentences_of(text, block):
            found = [word.span() for word in _WORD.finditer(text, start, end)]
            words += found
            begins += bytes([opening]) + bytes(len(found) - 1)
            opening = _SENTENCE
        under_heading = block.is_heading
    return words, begins


def _best_cut(begins: bytearray, earliest: int, latest: int) -> int:
    for boundary in (_PARAGRAPH, _SENTENCE):
        if (cut := begins.rfind(boundary, earliest, latest + 1)) >= 0:
            return cut
    return latest


def _next_start(begins: bytearray, earliest: int, cut: int) -> int:
    """The overlap is whole sentences, where any fit in it."""
    return next((word for word in range(earliest, cut) if begins[word]), earliest)


# Matching old snippets to new ones

Parts = Sequence[Sequence[str]]
"""For each thing that a claim is about, the words that name it."""

# A Chinese or Japanese character counts as a word.
_WORD_OR_IDEOGRAPH = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
# The share of its words that another sentence needs to count as a rewording, or as similar.
_REWORDED, _RECALLED = 0.75, 0.5


class SnippetTracker:
    """Finds the new snippets that hold the sentences of old ones."""

    def __init__(self, old: Sequence[Snippet], new: Sequence[Snippet]) -> None:
        self._snippets_with: defaultdict[str, list[Snippet]] = defaultdict(list)
        for snippet in new:
            for sentence in _sentences(snippet):
                self._snippets_with[sentence].append(snippet)
        self._sentences = {snippet.id: _sentences(snippet) for snippet in old}
        known = {sentence for sentences in self._sentences.values() for sentence in sentences}
        newest = max(snippet.created_at for snippet in (*old, *new))
        self._new_sentences = {
            sentence: set(_WORD_OR_IDEOGRAPH.findall(sentence))
            for sentence, holders in self._snippets_with.items()
            if sentence not in known and all(s.created_at == newest for s in holders)
        }
        """The sentences that the edit wrote, with their words."""

    def heir(self, old: Snippet, parts: Parts) -> Snippet | None:
        """The new snippet with most of a claim's evidence, if all of it is kept or reworded."""
        candidates: list[Snippet] = []
        for sentence in self._evidence(old, parts):
            named = [names for names in parts if _mentions(sentence, names)]
            forms = self._forms(sentence, _REWORDED)
            forms = [form for form in forms if all(_mentions(form, names) for names in named)]
            if not forms:
                return None
            candidates += self._snippets_with[forms[0]]
        return _most_often(candidates)

    def like(self, old: Snippet, parts: Parts) -> list[Snippet]:
        """Every snippet that holds some of a claim's evidence, or something like it."""
        forms = [form for s in self._evidence(old, parts) for form in self._forms(s, _RECALLED)]
        return [snippet for form in forms for snippet in self._snippets_with[form]]

    def naming(self, old: Snippet, names: Sequence[str]) -> Snippet | None:
        """The new snippet that takes over an old one's mention of these names."""
        sentences = [sentence for sentence in self._sentences[old.id] if _mentions(sentence, names)]
        forms = [form for sentence in sentences for form in self._forms(sentence, _RECALLED)]
        return _most_often(
            [s for form in forms if _mentions(form, names) for s in self._snippets_with[form]]
        )

    def _evidence(self, old: Snippet, parts: Parts) -> list[str]:
        """The sentences that a claim may rest on: those that name the most of its parts."""
        named = {s: sum(_mentions(s, names) for names in parts) for s in self._sentences[old.id]}
        most = max(named.values(), default=0)
        return [sentence for sentence, count in named.items() if count == most]

    def _forms(self, sentence: str, least: float) -> list[str]:
        """The sentence if it was kept, else the new ones with enough of its words, best first."""
        if sentence in self._snippets_with:
            return [sentence]
        words = set(_WORD_OR_IDEOGRAPH.findall(sentence))
        shared = {other: len(words & theirs) for other, theirs in self._new_sentences.items()}
        enough = [other for other, count in shared.items() if count >= max(1, least * len(words))]
        return sorted(enough, key=lambda other: -shared[other])


def _sentences(snippet: Snippet) -> list[str]:
    return [fold(snippet.text[start:end]) for start, end in prose.sentences(snippet.text)]


def _mentions(sentence: str, names: Sequence[str]) -> bool:
    return any(fold(name) in sentence for name in names if name.strip())


def _most_often(snippets: list[Snippet]) -> Snippet | None:
    counts = Counter(snippet.id for snippet in snippets)
    return max(snippets, key=lambda snippet: counts[snippet.id], default=None)
