"""The Markdown that notes and manuscripts share: wiki links, and comments."""

import re
from dataclasses import dataclass

LINK = re.compile(r"(!?)\[\[([^\[\]\n]{0,500})\]\]")

_COMMENT_OR_CODE = re.compile(r"%%|<!--|`{1,20}")
_CLOSERS = {"%%": "%%", "<!--": "-->"}


@dataclass(frozen=True)
class Commented:
    text: str
    """With its comments gone, and every line where it was."""
    comments: list[str]
    unclosed_line: int | None = None
    """Where a comment opens and never closes, which hides the rest, as it does in Obsidian."""


def link_target(inside: str) -> str:
    """`folder/Name`, from what stands between the brackets of `[[folder/Name#Heading|shown]]`."""
    return re.split(r"\\?\||#", inside, maxsplit=1)[0].strip().removesuffix(".md").strip("/")


def without_links(text: str) -> str:
    """Each link as the words that a reader sees. An embed shows none."""
    return LINK.sub(_shown, text) if "[[" in text else text


def _shown(link: re.Match[str]) -> str:
    if link[1]:
        return ""
    name = link_target(link[2]).rpartition("/")[2]
    return link[2].partition("|")[2].strip() or name or link[2].lstrip("#^")


def take_comments(text: str) -> Commented:
    """Part `%% comments %%` and `<!-- comments -->` from the text."""
    kept, comments = [], []
    start = position = 0
    while opener := _COMMENT_OR_CODE.search(text, position):
        position = opener.end()
        if opener[0] not in _CLOSERS:
            position = _past_code(text, opener)
            continue
        kept.append(text[start : opener.start()])
        end = text.find(_CLOSERS[opener[0]], position)
        comments.append(text[position : end if end >= 0 else None])
        if end < 0:
            return Commented("".join(kept), comments, text.count("\n", 0, position) + 1)
        kept.append("\n" * comments[-1].count("\n"))
        start = position = end + len(_CLOSERS[opener[0]])
    return Commented("".join([*kept, text[start:]]), comments)


def _past_code(text: str, opener: re.Match[str]) -> int:
    """A lone `%%` in code opens nothing. A whole comment there stays hidden, to be safe."""
    end = text.find(opener[0], opener.end(), opener.end() + 5000)
    code = text[opener.end() : max(end, 0)]
    if end < 0 or (len(opener[0]) < 3 and "\n" in code) or re.search("%%.*%%|-->", code):
        return opener.end()
    return end + len(opener[0])
