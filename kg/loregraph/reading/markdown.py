"""Markdown as plain text.

`blanked` and `without_markup` replace markup with spaces, so offsets still match the original.
The other functions remove it: wiki links, embeds, widgets and HTML.
"""

import html
import re

_NOT_PROSE = re.compile(
    r"""\A\ufeff?---[ \t]*\r?\n[\w-]+:.*?^---[ \t]*\r?$    # front matter
    | ^[ \t]*(?P<fence>```|~~~).*?(?:^[ \t]*(?P=fence)|\Z)
    | <!--.*?(?:-->|\Z) | %%.{0,5000}?%% | ~~[^\r\n]{1,1000}?~~ | `[^`\r\n]{1,1000}`
    | \]\([^()\s]{0,2000}\) | \[\^?\d{1,4}\](?!\()           # a link's address; a footnote
    | (?:\|[^\[\]|\r\n]{0,200})?\]\]                        # the words shown for a wikilink
    | </?[a-z]{1,10}> | ^[ \t]*\*(?=\S) | (?<=\S)\*+ | \*+(?=\S) | [_\[\]\ufeff]""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_THOUGHT = re.compile(r"(?<![*\w])([*_])(?!\s)([^*_]{1,500}[.!…])\1(?![*\w])")
_VISIBLE = re.compile(r"[^\r\n]")

REMOVED = "\x01"
"""Stands where something was taken out. Decoded text never holds it."""

LINK = re.compile(r"(!?)\[\[([^\[\]\n]{0,500})\]\]")

_OWN_NAME = re.compile(r"`=\s*this\.file\.(?:name|link)\s*`")
_WIDGET = re.compile(
    r"`(?:\$?=|dice(?:-mod|[+-])?:|button-|(?:INPUT|VIEW|BUTTON)\[)[^`\n]{0,2000}`"
    r"|\b(?:INPUT|VIEW|BUTTON)(?:\[(?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){0,500}\]){1,3}"
    r"|<%(?:[^%<]|%(?!>)|<(?!%)){0,5000}%>"
    r"|!\[\[[^\[\]\n]{0,500}\]\]|!\[[^\[\]\n]{0,500}\]\([^()\n]{0,2000}\)"
)
MARKDOWN_LINK = re.compile(r"\[([^\[\]\n]{0,500})\]\(((?:[^()\n]|\([^()\n]{0,99}\)){0,2000})\)")
_HALF_LINK = re.compile(r"\[([^\[\]\n]{1,500})\]\]+|\[\[+|\]\]+")
_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_HTML = re.compile(
    r"</?(?:a|b|i|u|s|p|em|strong|span|div|font|center|small|big|sub|sup|mark|img|iframe|audio"
    r"|video|details|summary|h[1-6]|hr|ul|ol|li|table|tr|td|th)(?: [\w-]+=[^<>]{0,1000}| ?/)?>"
)
_CHARACTER_REFERENCE = re.compile(r"&(?:[a-z]{2,8}|#\d{2,5});")


def blanked(text: str) -> str:
    """A whole sentence in italics is someone's thought, so it is put in quotation marks."""
    return without_markup(_THOUGHT.sub(r"“\2”", text))


def without_markup(text: str) -> str:
    return _NOT_PROSE.sub(lambda markup: _VISIBLE.sub(" ", markup[0]), text)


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


def inline_text(text: str, name: str) -> str:
    """A field's value, or a comment, as plain words."""
    return without_inline_markup(text, name).replace(REMOVED, "").strip()


def without_inline_markup(text: str, name: str) -> str:
    """Links become their text, and each widget or embed `REMOVED`. `name` is that of the note."""
    text = _WIDGET.sub(REMOVED, _OWN_NAME.sub(lambda _: name, text))
    text = MARKDOWN_LINK.sub(r"\1", without_links(text))
    # What a half-typed link leaves behind.
    text = (
        _HALF_LINK.sub(lambda found: found[1] or "", text) if "]]" in text or "[[" in text else text
    )
    text = _HTML.sub("", _BREAK.sub(" ", text))
    return _CHARACTER_REFERENCE.sub(lambda found: html.unescape(found[0]), text)
