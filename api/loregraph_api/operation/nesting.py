"""Measuring JSON before it is parsed, when `[{},{},…]` would take thirty times its size."""

import json
from itertools import accumulate

from loregraph import TooLarge
from loregraph_api.operation.limits import JSON_DEPTH, JSON_VALUES

_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1, ord(","): 0}
_OTHER_BYTES = bytes(byte for byte in range(256) if byte not in _STEPS and byte != ord('"'))
_TOO_MANY = f"The JSON holds over {JSON_VALUES:,} values. Send fewer at a time, or import a file."


def check_json(body: bytes) -> None:
    """Refuse JSON that is too deep or too wide. Whether it is well formed is left to the parser."""
    if len(body) <= JSON_VALUES and body.count(b"[") + body.count(b"{") <= JSON_DEPTH:
        return
    punctuation = _punctuation(body)
    # Each comma adds a value, and so does each list or object.
    if len(punctuation) - punctuation.count(b"]") - punctuation.count(b"}") > JSON_VALUES:
        raise TooLarge(_TOO_MANY)
    # What passes the count above and is longer than this closes more than it opens.
    steps = map(_STEPS.__getitem__, punctuation[: 2 * JSON_VALUES])
    if max(accumulate(steps), default=0) > JSON_DEPTH:
        raise TooLarge(f"The JSON is nested over {JSON_DEPTH} levels deep. Flatten it.")


def _punctuation(body: bytes) -> bytes:
    """The brackets and commas that stand outside strings."""
    encoding = json.detect_encoding(body)
    if not encoding.startswith("utf-8"):
        body = body.decode(encoding, "replace").encode()
    marks = body.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _OTHER_BYTES)
    # A value and its key have at most four quotes.
    if marks.count(b'"') > 4 * JSON_VALUES:
        raise TooLarge(_TOO_MANY)
    return b"".join(marks.split(b'"')[::2])
