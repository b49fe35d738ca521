"""Quoting lore safely in a prompt.

A prompt's structure is made of line breaks, double quotes and square brackets. These, and their
look-alikes, are removed from what an author wrote.
"""

import re
import unicodedata
from functools import lru_cache

from loregraph.reading.markdown import inline_text

LONGEST_LABEL = 120

_LOOK_ALIKES = (
    dict.fromkeys('"“”„‟«»″‶ʺ˝ˮ״〃＂〝〞〟⹂❝❞🙶🙷🙸「」『』｢｣', "'")
    | dict.fromkeys("⎡⎢⎣⊏", "(")
    | dict.fromkeys("⎤⎥⎦⊐", ")")
    # Chat templates read <|im_start|> and </s> as the start or the end of a turn.
    | {"<": "‹", ">": "›", "`": ""}
)
# Persian and Indic spelling needs these two. Other invisible characters can hide or reorder text.
_JOINERS = "\u200c\u200d"
_UNUSUAL = re.compile(r"[^A-Za-z0-9 .,]")
_SIMPLE = re.compile(r"[\w ,'’/-]+(?:\.\w[\w ,]*)?")
_MARKDOWN = re.compile(r"(?<!\S)#+(?= )|\*{2,}|={2,}|~{2,}")
_TAG_COLON = re.compile(r"(?<=\w)[:：](?=[0-9a-f]{8})", re.IGNORECASE)


def plain(text: str) -> str:
    """A text on one line, with no link, widget, bracket or double quote."""
    text = _UNUSUAL.sub(lambda found: _harmless(found[0]), inline_text(text, ""))
    text = _TAG_COLON.sub(" ", _MARKDOWN.sub("", text))
    return re.sub("'{2,}", "'", " ".join(text.split()))


def quoted(text: str, longest: int = LONGEST_LABEL) -> str:
    # Links and widgets shrink as they are cleaned, so more is read than can be shown.
    shown = plain(text[: longest * 10])
    return f'"{shown[:longest].rstrip()}…"' if len(shown) > longest else f'"{shown}"'


def aside(text: str) -> str:
    """Words to stand between parentheses: bare, unless they could seem to end them."""
    shown = quoted(text)
    return shown[1:-1] if _SIMPLE.fullmatch(shown[1:-1]) else shown


@lru_cache(maxsize=4096)
def _harmless(char: str) -> str:
    if char in _LOOK_ALIKES:
        return _LOOK_ALIKES[char]
    if char.isspace():
        return " "
    category = unicodedata.category(char)
    if category in ("Cc", "Cf", "Cs"):
        return char if char in _JOINERS else ""
    return {"Ps": "(", "Pe": ")"}.get(category, char)
