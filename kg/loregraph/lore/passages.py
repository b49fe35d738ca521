"""Cutting a text into the passages that become its snippets."""

import re
from collections.abc import Iterator

from loregraph.errors import Invalid
from loregraph.lore.prose import Block, Span, blocks, sentences_of
from loregraph.lore.scripts import HAN_AND_KANA, UNSPACED, UNSPACED_ALPHABETS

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
