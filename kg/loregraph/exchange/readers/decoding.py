"""The one place where bytes become text."""

import json
import math
import re
import unicodedata
from typing import Any

from loregraph.lore.document import MAX_JSON_DEPTH
from loregraph.lore.files import WIDE_MARKS

MAX_LINES = 10_000_000
MAX_JSON_VALUES = 10_000_000

_STRAY_BYTES = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
# Western text has an accent here and there. Whole words of them are some other alphabet.
_FOREIGN_WORD = re.compile("[\udc80-\udcff]{5}")
_JSON = json.JSONDecoder(strict=False)
_CONTROL = re.compile("[\0-\x08]")
# Files that were joined have one on each first line, and a script may put it inside a quote.
_BYTE_ORDER_MARKS = re.compile('^("?)\ufeff+', re.MULTILINE)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Undecodable(Exception):
    """The bytes are not what they should be. The caller knows which file to blame."""


def decode(data: bytes, declared: str | None = None) -> str:
    """Text with line feeds, from UTF-8, UTF-16, UTF-32, a declared encoding, or Windows-1252."""
    text = _characters(data, declared).rstrip("\x1a\0")
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if "\ufeff" in text:
        text = _BYTE_ORDER_MARKS.sub(r"\1", text)
    if control := _CONTROL.search(text):
        raise Undecodable(
            f"line {_line(text, control)} holds binary data, so this is damaged or is not text. "
            "Save it again as UTF-8 text."
        )
    if text.count("\n") > MAX_LINES:
        raise Undecodable(f"it has over {MAX_LINES:,} lines. Import it in smaller parts.")
    return text


def parse_json(text: str) -> Any:
    """JSON that can be stored and written out again: shallow, finite and valid Unicode."""
    if text.count(",") + text.count("[") > MAX_JSON_VALUES:
        raise Undecodable(f"the JSON has over {MAX_JSON_VALUES:,} values. Import it in parts.")
    try:
        return _storable(_JSON.decode(text), MAX_JSON_DEPTH)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text else ""
        raise Undecodable(
            f"the JSON breaks at {line}column {error.colno} ({error.msg}). Mend it there."
        ) from None
    except RecursionError:
        raise Undecodable(f"the JSON is nested over {MAX_JSON_DEPTH} deep. Flatten it.") from None
    except ValueError:
        raise Undecodable("the JSON holds a number that is too long. Put it in quotes.") from None


def _characters(data: bytes, declared: str | None) -> str:
    if wide := _wide_encoding(data):
        try:
            return data.decode(wide)
        except UnicodeDecodeError as error:
            raise Undecodable(
                f"its {wide.upper()} text is damaged at byte {error.start}. Save it again as UTF-8."
            ) from None
    # UTF-8 comes first: valid UTF-8 is never an accident, and declarations go stale.
    for encoding in filter(None, ["utf-8", declared]):
        try:
            return _ansel(data) if encoding == "ansel" else data.decode(encoding)
        except UnicodeDecodeError:
            continue
    # Byte by byte, so that a Windows line pasted into a UTF-8 file spoils neither.
    text = data.decode("utf-8", "surrogateescape")
    if (word := _FOREIGN_WORD.search(text)) and not _CONTROL.search(text):
        raise Undecodable(
            f"line {_line(text, word)} is neither UTF-8 nor Windows-1252. Save it again as UTF-8."
        )
    return text.translate(_STRAY_BYTES)


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in WIDE_MARKS.items():
        if data.startswith(mark):
            return encoding
    even, odd = data[0:400:2], data[1:400:2]
    if odd.count(0) > len(odd) / 2 and even.count(0) < len(even) / 10:
        return "utf-16-le"
    if even.count(0) > len(even) / 2 and odd.count(0) < len(odd) / 10:
        return "utf-16-be"
    return None


def _ansel(data: bytes) -> str:
    from ansel.encodings import gedcom  # type: ignore[import-untyped]

    # An accent comes before its letter, and a CONC line may have parted the two.
    data = re.sub(rb"([\xe0-\xfe]{1,3})([\r\n]+\d+ CONC )", rb"\2\1", data)
    return unicodedata.normalize("NFC", gedcom.Codec().decode(data)[0])


def _line(text: str, found: re.Match[str]) -> int:
    return text.count("\n", 0, found.start()) + 1


def _storable(value: Any, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    if isinstance(value, str):
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {_storable(key, 0): _storable(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_storable(item, depth - 1) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
