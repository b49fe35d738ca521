"""The paragraphs of plain text and Markdown."""

import re
from collections.abc import Iterator
from itertools import pairwise

from loregraph.exchange.readers.manuscripts.book import Book
from loregraph.exchange.readers.manuscripts.headings import is_sentence, label_of
from loregraph.lore import prose
from loregraph.lore.files import Paragraph

_MARKS = re.compile(r"(#{1,6})[ \t]+\S")
_UNDERLINE = re.compile(r"\n[ \t]*(?:(={3,})|-{3,})\Z")
_BOLD = re.compile(r"\*\*[^*]+\*\*")
_WIDEST_WRAP = 120


def read(text: str, first_line: int = 1) -> Book:
    lines = [line for line in text.split("\n") if line.strip()]
    # Word processors save a paragraph as one long line, often with no blank line after it.
    wrapped = 10 * sum(len(line) > _WIDEST_WRAP for line in lines) < len(lines)
    book, number, counted = Book(unit="line"), first_line, 0
    for block in prose.blocks(text):
        number += text.count("\n", counted, block.start)
        counted, words = block.start, text[block.start : block.end]
        if level := _level(words) if block.is_heading else 0:
            book.paragraphs.append(Paragraph(words, number, level))
        else:
            book.paragraphs += _paragraphs(words.split("\n"), number, wrapped or block.is_heading)
    return book


def _level(heading: str) -> int:
    if marks := _MARKS.match(heading):
        return len(marks[1])
    underline = _UNDERLINE.search(heading)
    return 0 if underline is None else 1 if underline[1] else 2


def _paragraphs(lines: list[str], number: int, wrapped: bool) -> Iterator[Paragraph]:
    """A block of lines, parted where a "Chapter …" line stands in it with no blank line around."""
    cuts = {0, len(lines)} if wrapped else set(range(len(lines) + 1))
    is_heading = len(lines) <= 3 and " ".join(lines).isupper()
    for at, line in enumerate(lines if len(lines) > 1 and not is_heading else ()):
        label = label_of(line)
        if not label or label.doubtful or (label.kind == "numeral" and (at or label.title)):
            continue
        if at in cuts or is_sentence(lines[at - 1]) or (not lines[at - 1].islower() and at == 1):
            cuts |= {at, at + 1}
    edges = sorted(cuts)
    for start, end in pairwise(edges):
        words = "\n".join(lines[start:end]).strip()
        yield Paragraph(words, number + start, prominent=_BOLD.fullmatch(words) is not None)
