"""SillyTavern lorebooks and character cards: a document for each entry, and one for a card.

A document's provenance is `{"sillytavern": {...}}`, from which the file can be written again:

- `entry`: the entry as written, less its `content` where that is the document's text;
- `form`: `world_info`, with the entry's `uid` as well, or `character_book`;
- `book`: on the first entry, whatever else the book holds;
- `card`: on a card's own document, the whole card less its book's entries.
"""

import re
from collections.abc import Iterator
from typing import Any

from loregraph.exchange.readers import png
from loregraph.exchange.readers.decoding import Undecodable, parse_json
from loregraph.exchange.readers.source import Source
from loregraph.exchange.rows import DocumentRow, EntityRow, Ref, Row

Json = dict[str, Any]

_MARKERS = re.compile(r'"(entries|first_mes|mes_example|character_book)"\s*:|"chara_card_v')
_CHARACTER_MACRO = re.compile(r"\{\{char\}\}|<BOT>", re.IGNORECASE)
_LORE_FIELDS = ("description", "personality", "scenario")


def recognises(source: Source) -> bool:
    return _MARKERS.search(source.text) is not None


def read(source: Source) -> Iterator[Row]:
    try:
        is_picture = source.data.startswith(png.SIGNATURE)
        whole = parse_json(png.card_json(source.data) if is_picture else source.text)
    except Undecodable as error:
        raise source.invalid(str(error)) from None
    if not isinstance(whole, dict):
        whole = {}
    body = whole["data"] if isinstance(whole.get("data"), dict) else whole
    if "entries" in body:
        yield from _book(source, body, character="")
    elif _text(body, "name"):
        yield from _card(source, whole, body)
    else:
        raise source.invalid(
            "it has neither a lorebook's `entries` nor a card's `name`. Export it again."
        )


def _card(source: Source, whole: Json, body: Json) -> Iterator[Row]:
    name = _text(body, "name")
    book = body.get("character_book")
    kept = body
    if isinstance(book, dict):
        kept = body | {"character_book": _without(book, "entries")}
    ref = Ref(name, type="Character")
    tags = tuple(_strings(body.get("tags")))
    secret = source.secrecy.covers(tags=tags) or None
    aliases = tuple(filter(None, [_text(body, "nickname")]))
    yield EntityRow(source.name, "card", ref, aliases, tags=tags, secret=secret)
    text = "\n\n".join(filter(None, (_text(body, field) for field in _LORE_FIELDS)))
    yield DocumentRow(
        source.name,
        "card",
        key="card",
        title=name,
        text=_prose(text, name) or name,
        kind=source.options.kind or "CHARACTER_CARD",
        author=_text(body, "creator") or None,
        secret=secret,
        provenance={"sillytavern": {"card": kept if body is whole else whole | {"data": kept}}},
        note_of=ref,
    )
    if isinstance(book, dict) and book.get("entries"):
        yield from _book(source, book, name, secret)


def _book(source: Source, book: Json, character: str, secret: bool | None = None) -> Iterator[Row]:
    entries = book["entries"]
    if not isinstance(entries, dict | list) or not entries:
        raise source.invalid("its `entries` holds no entries. Export the lorebook again.")
    rest = {"book": _without(book, "entries")}
    for uid, entry in _by_uid(entries).items():
        place = f"entry {uid}"
        if not isinstance(entry, dict) or not isinstance(entry.get("content") or "", str):
            yield source.skipped(place, "This is not an entry with text for its `content`.")
            continue
        keys = _strings(entry.get("key") or entry.get("keys"))
        label = _text(entry, "comment") or _text(entry, "name")
        title = (label or next(iter(keys), f"Entry {uid}")).partition("\n")[0][:200]
        # An entry that is switched off must stay out of prompts, and must not be lost.
        disabled = entry.get("disable") is True or entry.get("enabled") is False
        withheld = disabled or entry.get("loregraph_secret") is True
        hidden = True if withheld else secret
        # Keys are triggers. Only a title that is also a capitalised key is evidently a name.
        ref = Ref(title) if label in keys and not label[0].islower() and not withheld else None
        if ref:
            yield EntityRow(source.name, place, ref, secret=secret)
        text = _prose(entry.get("content") or "", character) or title
        kept = _without(entry, "content") if entry.get("content") == text else entry
        form = {"form": "world_info", "uid": uid}
        if isinstance(entries, list):
            form = {"form": "character_book"}
        yield DocumentRow(
            source.name,
            place,
            key=place,
            title=title,
            text=text,
            kind=source.options.kind or "LOREBOOK",
            secret=hidden,
            provenance={"sillytavern": {"entry": kept, **form, **rest}},
            note_of=ref,
        )
        rest = {}


def _by_uid(entries: Json | list[Any]) -> Json:
    """An array's entries go by their ids, which outlast reordering, if each has its own."""
    if isinstance(entries, dict):
        return entries
    by_id = {str(e["id"]): e for e in entries if isinstance(e, dict) and "id" in e}
    return by_id if len(by_id) == len(entries) else {str(n): e for n, e in enumerate(entries)}


def _prose(text: str, character: str) -> str:
    if character:
        text = _CHARACTER_MACRO.sub(lambda _: character[:200], text)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _text(fields: Json, name: str) -> str:
    value = fields.get(name)
    return value.strip() if isinstance(value, str) else ""


def _strings(value: Any) -> list[str]:
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def _without(fields: Json, name: str) -> Json:
    return {key: value for key, value in fields.items() if key != name}
