"""What one request may cost the server. The library's own limits stand beside what they guard."""

from loregraph.exchange.readers import MAX_BYTES
from loregraph.rules.owl import MOST_BYTES
from loregraph.store.sandbox.worker import MEGABYTE

HEAD_BYTES = 1 * MEGABYTE
SMALL_BYTES = 64_000
"""A body up to this size is taken however much is held."""
JSON_BYTES = 64 * MEGABYTE
FILE_BYTES = {
    "import": MAX_BYTES,
    "ontology": MOST_BYTES,
    "shapes": MOST_BYTES,
    "sparql": 8 * MEGABYTE,
    # Anyone may send this one.
    "/ui/sign-in": SMALL_BYTES,
}
"""For the routes whose body is not JSON."""

JSON_DEPTH = 64
JSON_VALUES = 250_000

HELD_BYTES = 400 * MEGABYTE
"""For the bodies of all requests in hand."""
SILENT_SECONDS = 60

QUEUE_LENGTH = 64
REQUESTS_IN_HAND = 1000


def in_words(size: int) -> str:
    return f"{size // MEGABYTE} MB" if size >= MEGABYTE else f"{size // 1000} KB"
