"""How text goes into a spreadsheet's cell and comes back unchanged.

A leading apostrophe marks a cell as literal, but only before text that needs the mark, so `'Tis`
and a typed `-312` read as they stand. `cell_text(guard(text)) == text` for all trimmed text.
A character that a text file cannot carry is written as Excel writes it: `_x0000_`.
"""

import re

_PLACEHOLDERS = frozenset(
    ["none", "null", "unknown", "n/a", "#n/a", "nan", "tbd", "?", "??", "???", "-", "--", "–", "—"]
)
_PLACEHOLDERS |= {"#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.00?")

_CODE = "x(?:000[0-8B-F]|001[0-9A-F]|0085|FEFF|FFF[EF]|005F)"
_TO_ESCAPE = re.compile(f"[\x00-\x08\x0b-\x1f\x85\ufeff\ufffe\uffff]|_(?={_CODE})")
_ESCAPED = re.compile(f"_({_CODE})_")


def escape(text: str) -> str:
    """Text with no control character but tabs and line feeds, which `unescape` gives back."""
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1][1:], 16)), text) if "_x" in text else text


def escape_formula(text: str) -> str:
    """A cell that no spreadsheet runs as a formula and no import takes for a placeholder."""
    text = escape(text).strip()
    return f"'{text}" if _needs_guard(text) else text


def cell_text(cell: str) -> str:
    """What a trimmed cell says: without its guard, and `1032` for a spreadsheet's `1032.0`."""
    if cell.startswith("'"):
        return unescape(cell[1:] if _needs_guard(cell) else cell)
    if cell.endswith("0") and (number := _WHOLE_NUMBER.fullmatch(cell)):
        return number[1]
    return unescape(cell)


def is_placeholder(cell: str) -> bool:
    """Whether a trimmed cell only says that nobody knows."""
    return cell.lower() in _PLACEHOLDERS


def split_list(cell: str) -> list[str]:
    """A cell's items. Commas part them only if nothing else does, so `Kib, the Sender;` is one."""
    items = re.split(r"[;|\n]" if re.search(r"[;|\n]", cell) else ",", cell)
    return list(dict.fromkeys(filter(None, map(str.strip, items))))


def join_list(items: list[str]) -> str:
    """The cell that `split_list` reads as these items."""
    return "; ".join(items) + (";" if len(items) == 1 and "," in items[0] else "")


def _needs_guard(text: str) -> bool:
    bare = text.lstrip("'")
    return (
        bare.startswith(_FORMULA_STARTS)
        or is_placeholder(bare)
        or _WHOLE_NUMBER.fullmatch(bare) is not None
    )
