"""One note, taken apart."""

import re
from dataclasses import dataclass

from loregraph.exchange.readers import front_matter, prose
from loregraph.exchange.readers.front_matter import FrontMatter
from loregraph.exchange.readers.markup import Commented, take_comments, take_secrets
from loregraph.exchange.readers.obsidian.fences import remove_fences
from loregraph.exchange.readers.source import Source
from loregraph.exchange.readers.words import marks_a_secret, yes_or_no
from loregraph.lore.names import predicate_key
from loregraph.reading.markdown import REMOVED

_KEY = r"[*_]{0,2}([^\W_][\w /-]{0,60}?)[*_]{0,2}::(?:[*_]{2}(?= ))?"
_VALUE = r"((?:\[\[[^\[\]\n]{0,500}\]\]|[^\[\]()\n]|\([^()\n]{0,200}\)){0,1000})"
_LINE_FIELD = re.compile(rf"^([> \t]{{0,40}}(?:[-*+] )?){_KEY}(.*)", re.MULTILINE)
_BRACKETED_FIELD = re.compile(rf"([\[(]){_KEY}{_VALUE}[\])]")
_CODE = re.compile(r"`[^`\n]*`")
_MANUSCRIPT_NAME = re.compile(
    r"[\d\W_]*(?:(?:chapter|scene|session|ch)[\W_]*(?:\d+|[ivxl]+\b)|(?:prologue|epilogue)$)",
    re.IGNORECASE,
)
_MANUSCRIPT_TYPES = ("chapter", "scene", "manuscript")


@dataclass(frozen=True)
class Field:
    name: str
    value: str
    secret: bool = False
    """It stands in a comment or a secret block."""


@dataclass(frozen=True)
class Note:
    source: Source
    path: str
    """From the vault's root."""
    matter: FrontMatter
    commented: Commented
    fenced_prose: list[tuple[int, str]]
    body: str
    """Without fences and comments, and with inline fields as a reader sees them."""
    fields: list[Field]
    values: dict[str, list[str]]
    """Its fields outside comments, by their normal forms."""
    tags: list[str]
    hidden_tags: list[str]

    @property
    def name(self) -> str:
        return self.source.stem.strip() or "Untitled"

    @property
    def is_manuscript(self) -> bool:
        """A chapter is a document, and nothing that lives in the world."""
        if written := prose.first(self.values, "type"):
            return written.lower() in _MANUSCRIPT_TYPES
        return _MANUSCRIPT_NAME.match(self.name) is not None


def parse(source: Source, path: str) -> Note:
    matter = front_matter.split(prose.text_of(source))
    unfenced, fenced_prose = remove_fences(matter.body)
    commented = take_secrets(unfenced)
    fields = []
    for name, written in matter.fields.items():
        for value in map(take_comments, written):
            commented.comments.extend(value.comments)
            if value.text.strip():
                fields.append(Field(name, value.text.strip()))
    comments = list(commented.comments)
    body = _take_fields(commented.text, fields, commented.comments)
    for comment in comments:
        _take_fields(comment, fields, None)
    values: dict[str, list[str]] = {}
    for found in fields:
        if not found.secret:
            values.setdefault(predicate_key(found.name), []).append(found.value)
    tags = prose.tags_of(values, _CODE.sub("", body))
    hidden_tags = prose.tags_of({}, "\n".join(commented.comments))
    return Note(
        source, path, matter, commented, fenced_prose, body, fields, values, tags, hidden_tags
    )


def _take_fields(text: str, fields: list[Field], secrets: list[str] | None) -> str:
    """Collect Dataview's `key:: value` fields, and give the text as it is shown.

    A field such as `secret:: …` moves to `secrets`, which is `None` if all the text is secret.
    """

    def take(found: re.Match[str]) -> str:
        opening, name, value = found[1], found[2].strip(), found[3].strip()
        if not value:
            return REMOVED
        fields.append(Field(name, value, secret=secrets is None))
        if secrets is not None and marks_a_secret(name) and yes_or_no(value) is None:
            secrets.append(f"{name}: {value}")
            return REMOVED
        return value if opening == "(" else f"{opening.removeprefix('[')}{name}: {value}"

    if "::" not in text:
        return text
    return _LINE_FIELD.sub(take, _BRACKETED_FIELD.sub(take, text))
