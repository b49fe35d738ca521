"""Where the engines differ.

Virtuoso 7.2 gets some queries wrong without reporting an error, so ours are reworded for it.
"""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from loregraph.store.remote.endpoint import Rejected, SparqlEndpoint

_VALUES_AT_ONCE = 300

_IRI_STRING_OR_COMMENT = re.compile(r'(<[^<>"\s]*>)|("(?:[^"\\]|\\.)*")|#.*')
_VALUES = re.compile(r"VALUES (\?\w+) \{([^{}]*)\}")
_LONE_VALUE = re.compile(r"VALUES (\?\w+) \{ (\S+) \}")
_KEPT_IF_EXISTS = re.compile(r"(VALUES (\?\w+) \{[^{}]*\})\s*FILTER EXISTS (?=\{)")
_FLAGGED = re.compile(r"FILTER EXISTS \{ (GRAPH \S+ \{ \?\w+ \S+ true \}) \}")
_FLAG = r"EXISTS (\{ GRAPH \S+ \{ \?\w+ \S+ true \} \})"
_FLAGGED_IN_EITHER = re.compile(rf"FILTER \({_FLAG}\s+\|\| {_FLAG}\)")
_WALK = re.compile(r"\{ (<[^>]*> \S+)\* (\?\w+) \}")
_LINK_AFTER_WALK = re.compile(r"(\* (\?\w+) \}) (\2 \S+) (\?\w+)")
_SELECTED_TEST = re.compile(r"\((EXISTS \{.*?\}) AS (\?\w+)\)")
_SUMMARY = re.compile(r"\b(?:COUNT|SUM|MIN|MAX|AVG|SAMPLE|GROUP_CONCAT|LIMIT|ORDER BY)\b")


def reword(query: str) -> list[str]:
    """One or more queries, whose rows together are this one's."""
    strings: list[str] = []

    def hide(token: re.Match[str]) -> str:
        if token[2]:
            strings.append(token[2])
            return f'"{len(strings) - 1}"'
        return token[1] or ""

    # An author's words must not be taken for syntax.
    bare = _IRI_STRING_OR_COMMENT.sub(hide, query)
    return [
        re.sub(r'"(\d+)"', lambda hidden: strings[int(hidden[1])], _with_workarounds(part))
        for part in _slices(bare)
    ]


def _with_workarounds(query: str) -> str:
    # It drops a filter that is nested in EXISTS, or that follows a path with alternatives.
    for match in reversed(list(_KEPT_IF_EXISTS.finditer(query))):
        end = _end_of_group(query, match.end())
        kept = f"{{ SELECT DISTINCT {match[2]} {{ {match[1]} {query[match.end() : end]} }} }}"
        query = query[: match.start()] + kept + query[end:]
    query = _FLAGGED_IN_EITHER.sub(r"\1 UNION \2", _FLAGGED.sub(r"\1", query))
    if "FILTER" in query or "BIND" in query:
        # A lone value is turned into one more filter, on which its compiler can trip.
        query = _LONE_VALUE.sub(lambda m: f"VALUES ({m[1]} ?_{m.start()}) {{ ({m[2]} 1) }}", query)
    # With few statistics it starts from the link that follows a walk, and loses rows. An outer
    # join fixes the order.
    query = _LINK_AFTER_WALK.sub(
        r"\1 OPTIONAL { \3 \4 } FILTER (COALESCE(STR(\4), '') != '')", query
    )
    # Joined to another pattern, a walk takes only one step. Alone, it tries every route.
    walk = r"\1 \2 OPTION (TRANSITIVE, t_distinct, t_min(0))"
    query = _WALK.sub(rf"{{ SELECT \2 {{ {walk} }} GROUP BY \2 }}", query)
    # The result of a test comes back as an integer.
    return _SELECTED_TEST.sub(r"(xsd:boolean(\1) AS \2)", query)


def _slices(query: str) -> list[str]:
    """Long lists of VALUES compile slowly or not at all, so they are sent a slice at a time."""
    long = [block for block in _VALUES.finditer(query) if len(block[2].split()) > _VALUES_AT_ONCE]
    if not long or (_SUMMARY.search(query) and not query.endswith(f"GROUP BY {long[0][1]}")):
        return [query]
    # Lists that are joined to one another cannot be sliced in step.
    for one, other in pairwise(long):
        if one[2] != other[2] and "UNION" not in query[one.end() : other.start()]:
            return [query]
    lists = {block[2]: block[2].split() for block in long}
    slices = []
    for start in range(0, max(map(len, lists.values())), _VALUES_AT_ONCE):
        part = query
        for text, terms in lists.items():
            some = terms[start : start + _VALUES_AT_ONCE] or terms[:1]
            part = part.replace(f"{{{text}}}", f"{{ {' '.join(some)} }}")
        slices.append(part)
    return slices


def _end_of_group(query: str, start: int) -> int:
    depth = 0
    for brace in re.finditer(r"[{}]", query[start:]):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return start + brace.end()
    return len(query)


# The dialects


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
VIRTUOSO = Dialect("DEFINE sql:big-data-const 1 DROP GRAPH {0} ; CREATE GRAPH {0}", 1500, reword)


def dialect_of(endpoint: SparqlEndpoint) -> Dialect:
    """Told by a pragma that only Virtuoso parses, since a proxy may hide the Server header."""
    try:
        endpoint.query("DEFINE sql:signal-void-variables 0 SELECT (1 AS ?one) {}")
    except Rejected as error:
        if error.status != 400:
            raise
        return STANDARD
    return VIRTUOSO
