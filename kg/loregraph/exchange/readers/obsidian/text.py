"""A note's body as prose: without widgets, embeds and link syntax, or the frames left empty."""

import re
from collections.abc import Collection

from loregraph.reading.markdown import REMOVED, without_inline_markup

_BLOCK_ID = re.compile(r"(?:^| )\^[A-Za-z0-9-]+$")
_QUOTE = re.compile(r"(?: {0,3}> ?)*")
_CALLOUT = re.compile(r"\s*\[![^\]]*\][-+]?")
_HEADING = re.compile(r"(#{1,6})(?: |$)")
_LABEL = re.compile(r"[-*\s]{0,9}(?:[\w ]{1,40}:[*_\s]{0,9}|\*\*[\w ]{1,40}\*\*[:\s]{0,9})")
_WORD = re.compile(r"[^\W_]")
_TABLE_RULE = re.compile(r"[-:|\s]*")


def body_text(body: str, name: str, samples: Collection[str] = ()) -> str:
    """`body` has lost its fences and comments already. Lines among the `samples` are left out."""
    body = without_inline_markup(body, name)
    # Only a note built from a template has headings that say nothing. An outline keeps its own.
    framed = REMOVED in body or bool(samples)
    kept: list[str] = []
    waiting: list[tuple[tuple[int, int], str]] = []
    header: list[str] = []
    for line in body.split("\n"):
        quote = _QUOTE.match(line)[0]  # type: ignore[index]
        depth, line = quote.count(">"), _BLOCK_ID.sub("", line[len(quote) :].rstrip())
        callout, heading = _CALLOUT.match(line), _HEADING.match(line)
        if not line.startswith("|"):
            header = []
        if not depth:
            while waiting and waiting[-1][0][0]:
                waiting.pop()
        if callout:
            line = line[callout.end() :].strip()
        is_table_rule = "|" in line and _TABLE_RULE.fullmatch(line)
        is_frame = heading or (callout and not line.endswith((".", "!", "?")))
        if framed and is_frame:
            rank = (depth, len(heading[1]) if heading else 0)
            while waiting and waiting[-1][0] >= rank:
                waiting.pop()
            waiting.append((rank, _without_gaps(line)))
        elif (line := _what_remains(line)) in samples:
            # A table's first row waits, as a heading does, for a row of the author's own.
            if line.startswith("|") and not header and not (kept and kept[-1].startswith("|")):
                header = [line]
        elif line:
            for _, title in waiting:
                kept += ["", title]
            waiting.clear()
            kept += [*header, line]
            header = []
        elif kept and kept[-1] and not is_table_rule:
            kept.append("")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip()


def _what_remains(line: str) -> str:
    """Nothing, if the line only labelled a widget or ruled a table."""
    if _TABLE_RULE.fullmatch(line):
        return ""
    if REMOVED not in line:
        return line
    cells = [cell for cell in line.split("|") if _WORD.search(cell)]
    line = _without_gaps(line)
    if not cells or _LABEL.fullmatch(line):
        return ""
    is_label = "|" in line and len(cells) == 1 and len(cells[0].split()) <= 5
    return "" if is_label and REMOVED not in cells[0] else line


def _without_gaps(line: str) -> str:
    return line.replace(f'"{REMOVED}"', "").replace(REMOVED, "").rstrip()
