"""Users' text, made safe to print."""

import re

# Control characters but tab and newline, and the overrides that reorder a line.
_COMMANDING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """The text with whatever a terminal would obey spelled out, as in `\\x1b`."""
    return _COMMANDING.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))
