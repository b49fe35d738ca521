"""The character card that a PNG picture carries in a text chunk."""

import base64
import struct

from loregraph.exchange.readers.decoding import Undecodable, decode

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_KEYWORDS = (b"ccv3", b"chara")
_HEADER = struct.Struct(">I4s")
_CHECKSUM_SIZE = 4


def may_hold_card(data: bytes) -> bool:
    return b"tEXtc" in data or b"tEXtC" in data


def card_json(data: bytes) -> str:
    texts: dict[bytes, bytes] = {}
    offset = len(SIGNATURE)
    while offset + _HEADER.size <= len(data):
        length, kind = _HEADER.unpack_from(data, offset)
        start = offset + _HEADER.size
        if not kind.isalpha() or start + length > len(data):
            raise Undecodable(f"the picture is damaged at byte {offset}. Export the card again.")
        if kind == b"IEND":
            break
        if kind == b"tEXt":
            keyword, _, text = data[start : start + length].partition(b"\0")
            texts.setdefault(keyword.lower(), text)
        offset = start + length + _CHECKSUM_SIZE
    card = next((texts[keyword] for keyword in _KEYWORDS if keyword in texts), None)
    if card is None:
        raise Undecodable(
            "this picture holds no character card; editors and chat apps strip them. "
            "Export the card again, as PNG or JSON."
        )
    try:
        return decode(base64.b64decode(card + b"=="))
    except ValueError:
        raise Undecodable("the card in this picture is not base64. Export it again.") from None
