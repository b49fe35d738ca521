"""A note's YAML front matter, with every scalar as the string that was typed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

MAX_LENGTH = 200_000
MAX_VALUES = 10_000
MAX_DEPTH = 20

_BLOCK = re.compile(r"\A\n*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_UNCLOSED_BLOCK = re.compile(r"\n*---[ \t]*\n((?:(?:[a-z_]+:|[ -]+ ).*\n?)++)")
_FIELD = re.compile(r"^[^\s#:][^:\n]{0,80}:(?=\s|$)", re.MULTILINE)
_FIELD_START = re.compile(r"^(?=[^\s#\]}-])", re.MULTILINE)
_LIST = re.compile(r"^(\w+):\s*+(?:- |\[(?!\[))", re.MULTILINE)
_LINK = re.compile(r"!?\[\[[^\[\]\n]{1,500}\]\]")
_BARE_TAGS = re.compile(r"^tags?:.*(?:\n[ \t]*- .*)*", re.MULTILINE | re.IGNORECASE)
_ONE_LINE = re.compile(r"([^\s:][^:\n]*):[ \t]+([^\s\[{*&].*)\s*")
# YAML's punctuation is hidden from it inside links and tags, as Unicode noncharacters.
_PUNCTUATION = "[]{},#:!"
_HIDE = {ord(char): 0xFDD0 + index for index, char in enumerate(_PUNCTUATION)}
_SHOW = {hidden: shown for shown, hidden in _HIDE.items()}
_NULLS = ("", "~", "null", "Null", "NULL")

_Values = list[tuple[str, str]]
"""Scalars, each after the keys that lead to it."""


@dataclass
class FrontMatter:
    body: str
    body_line: int = 1
    fields: dict[str, list[str]] = field(default_factory=dict)
    """A nested field goes by its keys together: `stats strength`."""
    lists: set[str] = field(default_factory=set)
    """The fields that are written as lists, in lower case."""
    broken: list[tuple[int, str]] = field(default_factory=list)
    """The line and the text of each field that cannot be read."""


class _Broken(Exception):
    pass


def split(text: str) -> FrontMatter:
    block = _BLOCK.match(text) or _UNCLOSED_BLOCK.match(text)
    # Prose between two horizontal rules is not front matter.
    if block is None or not (_FIELD.search(block[1]) or not block[1].strip()):
        return FrontMatter(text)
    matter = FrontMatter(text[block.end() :], block[0].count("\n") + 1)
    line = text.count("\n", 0, block.start(1)) + 1
    if len(block[1]) > MAX_LENGTH:
        matter.broken.append((line, block[1].strip()))
        return matter
    try:
        values = _parse(block[1])
    except _Broken:
        values = _salvage(block[1], line, matter.broken)
    matter.lists = {name.lower() for name in _LIST.findall(block[1])}
    for name, value in values:
        matter.fields.setdefault(name, []).append(value)
    return matter


def _salvage(block: str, line: int, broken: list[tuple[int, str]]) -> _Values:
    """Field by field, so that one slip does not cost the note its `secret` tag."""
    values: _Values = []
    for chunk in _FIELD_START.split(block):
        try:
            values += _parse(chunk, MAX_VALUES - len(values))
        except _Broken:
            if plain := _ONE_LINE.fullmatch(chunk):
                values.append((plain[1].strip(), plain[2].strip()))
            else:
                broken.append((line, chunk.strip()))
        line += chunk.count("\n")
    return values


def _parse(text: str, allowed: int = MAX_VALUES) -> _Values:
    import yaml

    text = _LINK.sub(lambda link: link[0].translate(_HIDE), text)
    text = _BARE_TAGS.sub(lambda tags: re.sub(r"#(?=\w)", "#".translate(_HIDE), tags[0]), text)
    loader: Any = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        values = _Flattener(yaml.parse(text, loader), allowed).document()
    except (yaml.YAMLError, UnicodeError):
        raise _Broken from None
    if not all(name for name, _ in values):
        raise _Broken
    return values


class _Flattener:
    """Reads the parser's events and builds no tree, so aliases and nesting stay within bounds."""

    def __init__(self, events: Iterator[Any], allowed: int) -> None:
        self._events = events
        self._anchors: dict[str, _Values] = {}
        self._values_left = allowed
        self._characters_left = 20 * MAX_LENGTH

    def document(self) -> _Values:
        values = []
        for event in self._events:
            if hasattr(event, "anchor"):
                values += self._node(event, 0)
        return values

    def _node(self, event: Any, depth: int) -> _Values:
        kind = type(event).__name__
        if depth > MAX_DEPTH or (kind == "AliasEvent" and event.anchor not in self._anchors):
            raise _Broken
        if kind == "AliasEvent":
            return self._counted(self._anchors[event.anchor])
        values: _Values = []
        if kind == "ScalarEvent":
            text = event.value.translate(_SHOW).replace("\0", "").strip()
            if text and (event.style or text not in _NULLS):
                values = self._counted([("", text)])
        else:
            while hasattr(child := next(self._events), "anchor"):
                found = self._node(child, depth + 1)
                values += found if kind == "SequenceStartEvent" else self._entry(found, depth)
        if event.anchor:
            self._anchors[event.anchor] = values
        return values

    def _entry(self, key: _Values, depth: int) -> _Values:
        name = " ".join(text for _, text in key if text != "<<")[:200]
        values = self._node(next(self._events), depth + 1)
        return [(f"{name} {inner}".strip(), text) for inner, text in values]

    def _counted(self, values: _Values) -> _Values:
        self._values_left -= len(values)
        self._characters_left -= sum(len(text) for _, text in values)
        if self._values_left < 0 or self._characters_left < 0:
            raise _Broken
        return values
