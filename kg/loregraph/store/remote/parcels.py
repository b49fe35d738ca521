"""Text of any length as short literals.

Virtuoso takes seconds to read a literal of one megabyte, and crashes on one of four.
"""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable

from loregraph.errors import Unavailable
from loregraph.store.terms import Term

_CHARACTERS = 16_000


def pack(text: str) -> list[Term]:
    """Numbered parts, which may be stored and fetched in any order."""
    packed = b64encode(zlib.compress(text.encode(), level=1)).decode()
    starts = range(0, len(packed), _CHARACTERS)
    return [Term(f'"{start} {packed[start : start + _CHARACTERS]}"') for start in starts]


def unpack(parts: Iterable[str]) -> str:
    try:
        numbered = sorted((int(start), part) for start, part in map(str.split, parts))
        return zlib.decompress(b64decode("".join(part for _, part in numbered))).decode()
    except (ValueError, zlib.error):
        raise Unavailable(
            "Part of a long text is missing from the store. "
            "Try again; if it goes on, restore the world from a backup."
        ) from None
