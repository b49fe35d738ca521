"""How text goes into a spreadsheet's cell and comes back unchanged.

A leading apostrophe marks a cell as literal, but only before text that needs the mark, so `'Tis`
and a typed `-312` read as they stand. `cell_text(guard(text)) == text` for all trimmed text.
"""

import re

_PLACEHOLDERS = frozenset(
    ["none", "null", "unknown", "n/a", "#n/a", "nan", "tbd", "?", "??", "???", "-", "--", "–", "—"]
)
_PLACEHOLDERS |= {"#ref!", "#value!", "#name?", "#div/0!", "#num!", "#null!"}
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WHOLE_NUMBER = re.compile(r"(-?\d+)\.00?")


def guard(text: str) -> str:
    """A cell that no spreadsheet runs as a formula and no import takes for a placeholder."""
    return f"'{text}" if _needs_guard(text) else text


def cell_text(cell: str) -> str:
    """What a trimmed cell says: without its guard, and `1032` for a spreadsheet's `1032.0`."""
    if cell.startswith("'"):
        return cell[1:] if _needs_guard(cell) else cell
    if cell.endswith("0") and (number := _WHOLE_NUMBER.fullmatch(cell)):
        return number[1]
    return cell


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
