"""Finding a table of contents that was typed: a list of lines that the book goes on to repeat."""

import re
from collections.abc import Sequence

from loregraph.exchange.readers.manuscripts.headings import LONGEST, label_of, plain
from loregraph.lore.files import Paragraph

_HEADING = re.compile(
    r"(?:table of )?contents[.:]?|table des matières|inhalt|índice|目[录次]", re.I
)
_PAGE_NUMBER = re.compile(r"(?:\t|[.…·_ ]{2})[\t.…·_ ]*+(?:\d{1,4}|[ivx]{1,5})$")
_BULLET = re.compile(r"^[-*+•]\s+")
# A table may name a chapter otherwise than its heading does, but not this many in a row.
_MOST_STRAYS = 3


def in_contents(paragraphs: Sequence[Paragraph]) -> set[int]:
    """The indexes of the paragraphs that make up tables of contents, with their headings."""
    found = {at for at, paragraph in enumerate(paragraphs) if paragraph.contents}
    lines = [[] if p.contents else _lines(p.text) for p in paragraphs]
    last = {key: at for at, each in enumerate(lines) for keys in each for key in keys}
    at = 0
    while at < len(paragraphs):
        text = paragraphs[at].text
        headed = _HEADING.fullmatch(plain(text.partition("\n")[0])) is not None
        if headed and at + 1 in found:
            found.add(at)
        elif headed or (lines[at] and any(key[0] == "#" for key in lines[at][0])):
            first = at + (headed and len(lines[at]) < 3)
            end = _end(paragraphs, lines, last, first, headed)
            if end > first:
                found.update(range(at, end))
                at = end - 1
        at += 1
    return found


def _end(
    paragraphs: Sequence[Paragraph],
    lines: Sequence[list[set[str]]],
    last: dict[str, int],
    first: int,
    headed: bool,
) -> int:
    """The index after the last entry of a table that starts at `first`, if one does."""
    end, entries, opening = first, list[set[str]](), set[str]()
    for at in range(first, len(paragraphs)):
        if not lines[at] or paragraphs[at].level or lines[at][0] & opening:
            break
        repeated = [keys for keys in lines[at] if any(last[key] > at for key in keys)]
        if 2 * len(repeated) >= len(lines[at]):
            end, opening = at + 1, opening or repeated[0]
            entries += repeated
        elif not headed or at - end >= _MOST_STRAYS or len(paragraphs[at].text) > LONGEST:
            break
    numbers = {key for keys in entries for key in keys if key.startswith("#chapter")}
    return end if len(entries if headed else numbers) >= 2 else first


def _lines(text: str) -> list[set[str]]:
    """For each line, the keys that an entry and its heading would share. Prose has no lines."""
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    return [] if any(len(line) > LONGEST for line in lines) else [_keys(line) for line in lines]


def _keys(line: str) -> set[str]:
    line = plain(_PAGE_NUMBER.sub("", _BULLET.sub("", line)))
    label = label_of(line)
    titles = (line, re.sub(r" \d+$", "", line), label.title if label else "")
    keys = {" ".join(re.findall(r"\w+", title.casefold())) for title in titles} - {""}
    if label and not label.doubtful:
        kind = "chapter" if label.kind == "numeral" else label.kind
        keys.add(f"#{kind} {label.number or line.casefold().partition(' ')[0]}")
        keys -= {kind}
    return keys
