"""Where the engines differ."""

from collections.abc import Callable
from typing import NamedTuple

from loregraph.store.remote import virtuoso
from loregraph.store.remote.endpoint import Endpoint, Rejected


class Dialect(NamedTuple):
    fence: str
    """An update that changes nothing, and fails unless the empty graph `{0}` exists."""
    triples_at_once: int
    """How many triples one request adds or removes."""
    reword: Callable[[str], list[str]]
    """A query as one or more that the engine gets right."""


STANDARD = Dialect("CLEAR GRAPH {0}", 5000, lambda query: [query])

# Virtuoso clears a graph that does not exist without complaint. Without the pragma, the time to
# compile an update grows with the square of its length, and one of 3,000 triples is refused.
VIRTUOSO = Dialect(
    "DEFINE sql:big-data-const 1 DROP GRAPH {0} ; CREATE GRAPH {0}", 1500, virtuoso.reword
)


def dialect_of(endpoint: Endpoint) -> Dialect:
    """Told by a pragma that only Virtuoso parses, since a proxy may hide the Server header."""
    try:
        endpoint.query("DEFINE sql:signal-void-variables 0 SELECT (1 AS ?one) {}")
    except Rejected as error:
        if error.status != 400:
            raise
        return STANDARD
    return VIRTUOSO
