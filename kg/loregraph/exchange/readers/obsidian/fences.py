"""Code fences, which in a vault hold queries, maps and scripts, and no lore."""

import re
from collections.abc import Iterator

from loregraph.exchange.readers.markup import opens_secret_fence
from loregraph.reading.markdown import REMOVED

_FENCE = re.compile(r"([> \t]*)(`{3,}|~{3,})(?![`~])[ \t]*+([^`]*)")
_NEW_BLOCK = re.compile(r"\s*$|#|[> ]*\[!")
_QUERY_LANGUAGES = ("dataview", "meta-bind", "leaflet", "base", "query", "tasks", "button")


def remove_fences(text: str) -> tuple[str, list[tuple[int, str]]]:
    """The text with its lines in place, and the line and text of each fence that is no query."""
    if "```" not in text and "~~~" not in text:
        return text, []
    lines = text.split("\n")
    prose = []
    for start, end, opener, closed in _fences(lines):
        if opens_secret_fence(lines, start):
            continue
        language = opener[3].strip().lower()
        blank = opener[1][:20] + REMOVED
        inside = lines[start + 1 : end]
        # An admonition is a callout by other means; an unclosed fence is more likely a slip.
        if not language.startswith("ad-") and (closed or ">" in opener[1]):
            if not language.startswith(_QUERY_LANGUAGES) and "".join(inside).strip("> \t"):
                prose.append((start + 1, "\n".join(inside)))
            lines[start + 1 : end] = [blank] * len(inside)
        lines[start] = blank
        if closed:
            lines[end] = blank
    return "\n".join(lines), prose


def _fences(lines: list[str]) -> Iterator[tuple[int, int, re.Match[str], bool]]:
    start = 0
    while start < len(lines):
        if opener := _FENCE.fullmatch(lines[start]):
            end = start + 1
            while end < len(lines) and not _ends(lines[end], opener):
                end += 1
            closed = end < len(lines) and _closes(lines[end], opener)
            yield start, end, opener, closed
            start = end + closed
        else:
            start += 1


def _closes(line: str, opener: re.Match[str]) -> bool:
    bare = line.strip("> \t")
    return bare.startswith(opener[2]) and not bare.strip(opener[2][0])


def _ends(line: str, opener: re.Match[str]) -> bool:
    """A fence in a quotation also ends with the quotation."""
    return _closes(line, opener) or (">" in opener[1] and _NEW_BLOCK.match(line) is not None)
