"""Policies: SPARQL queries that say which entities, snippets and claims a retrieval may return.

Each `.rq` file here is a built-in policy. It is asked about each record as that is indexed, and
again when the record's entities, its snippet, that snippet's document or a snippet's claims change,
so those are what it may look at. A world's own policy may look at anything. It is a user's query,
so it runs in the sandbox, on the whole world, at the first retrieval after each write.
"""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import get_args
from uuid import UUID, uuid5

from loregraph.canon.concurrency import check_unchanged
from loregraph.canon.writing import writing
from loregraph.errors import BadQuery, Invalid, NotFound
from loregraph.ledger.encoding import project
from loregraph.ledger.index import Index, Mask
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
from loregraph.lore.model import Page, Record
from loregraph.lore.policy import BuiltInPolicy, Policy, PolicyDraft, PolicyRecord, policy_name
from loregraph.sparql import NotAcceptable, Sparql
from loregraph.store.scratch import Scratch
from loregraph.store.terms import THING, id_of, ntriples, thing

BUILT_IN: tuple[str, ...] = get_args(BuiltInPolicy)
FILES = [Path(__file__).with_name(f"{name}.rq") for name in BUILT_IN]
_AMONG = "VALUES ?r { $among }"
_AT_ONCE = 500
_TABLE = "text/tab-separated-values"
_IDS = UUID("00000000-0000-4000-8000-000000000004")


# The built-in policies. The index has a column with a bit for each.


def judge(ledger: Ledger, ids: list[str]) -> list[int]:
    """For each stored record, the bits of the policies that admit it."""
    query = _all_at_once().replace("$world", ledger.graphs.world)
    parts = [map(thing, ids[start : start + _AT_ONCE]) for start in range(0, len(ids), _AT_ONCE)]
    if len(parts) == 1:
        return _bits(ledger.select_among(query, parts[0]), ids)
    with ThreadPoolExecutor(max_workers=2) as pool:
        return _bits(chain.from_iterable(pool.map(partial(ledger.select_among, query), parts)), ids)


def judge_among(records: Iterable[Record], view: View, ids: list[str]) -> list[int]:
    """The same in a world of these records alone."""
    graph = Scratch(ntriples(t for record in records for t in project(record, view.rulebook).own))
    query = _all_at_once().replace("GRAPH $world", "").replace("$among", " ".join(map(thing, ids)))
    return _bits(((each["r"], each["bits"]) for each in graph.solutions(query)), ids)


def _bits(admitted: Iterable[tuple[str, ...]], ids: list[str]) -> list[int]:
    bits = {id_of(iri): int(total) for iri, total in admitted if iri}
    return [bits.get(id, 0) for id in ids]


@cache
def _all_at_once() -> str:
    queries = enumerate(file.read_text(encoding="utf-8") for file in FILES)
    arms = (f"{{ {{ {query} }} BIND ({1 << place} AS ?bit) }}" for place, query in queries)
    return f"SELECT ?r (SUM(DISTINCT ?bit) AS ?bits) {{ {' UNION '.join(arms)} }} GROUP BY ?r"


class Policies:
    """The six built-in policies, and those that a world adds."""

    def __init__(self, ledger: Ledger, sparql: Sparql) -> None:
        self._ledger, self._sparql = ledger, sparql
        self._admitted_at = lru_cache(maxsize=4)(lambda query, clock: self._run(query))

    def page(self, *, skip: int = 0, limit: int = 100) -> Page[Policy]:
        """The built-in ones, then the world's own, oldest first."""
        own = (record.as_read() for record in self._ledger.every(PolicyRecord))
        return Page.of([*map(self.get, BUILT_IN), *own], skip, limit)

    def get(self, name: str) -> Policy:
        """A built-in one is given as a query that could be a world's own."""
        if _normal(name) not in BUILT_IN:
            return self._stored(self._ledger, name).as_read()
        text = FILES[BUILT_IN.index(_normal(name))].read_text(encoding="utf-8")
        return Policy(name=_normal(name), query=self._on_the_whole_world(text), built_in=True)

    def put(self, name: str, query: str, *, if_match: str | None = None) -> Policy:
        """Add a policy or replace one: a SELECT query for all the records that it admits.

        It is run once, so that one that fails or passes a limit is refused now.
        """
        _check_is_own(policy_name(name))
        self._run(query)
        draft = PolicyDraft(name=name, query=query)
        with writing(self._ledger) as change:
            old = change.get(PolicyRecord, [_id(name)]).get(_id(name))
            living = old if old and not old.gone else None
            check_unchanged(living, if_match, "This policy", vars(draft))
            if living and (living.name, living.query) == (draft.name, draft.query):
                return living.as_read()
            change.describe("policy", f"{'Changed' if living else 'Added'} the policy {name}")
            if old:
                return change.put(old.but(**vars(draft), deleted=False)).as_read()
            return change.create(PolicyRecord, _id(name), **vars(draft)).as_read()

    def delete(self, name: str) -> None:
        """History can undo this."""
        _check_is_own(name)
        with writing(self._ledger) as change:
            record = change.put(self._stored(change, name).but(deleted=True))
            change.describe("policy", f"Deleted the policy {record.name}")

    def test_for(self, name: str) -> tuple[object, Callable[[Index], Mask]]:
        """A policy as a mask, and a key that is equal for as long as the policy is the same."""
        if name in BUILT_IN:
            bit = 1 << BUILT_IN.index(name)
            return name, lambda index: index["policies"] & bit > 0
        clock = self._ledger.clock
        try:
            query = self._stored(self._ledger, name).query
        except NotFound as error:
            raise Invalid(f"policy: {error}") from None
        ids: list[str] = self._admitted_at(query, clock)
        return (query, clock), lambda index: index.mask(index.rows(ids))

    def _stored(self, view: View, name: str) -> PolicyRecord:
        record = view.get(PolicyRecord, [_id(name)]).get(_id(name))
        if record is None or record.gone:
            names = ", ".join(policy.name for policy in self.page())
            raise NotFound(f"This world has no policy named {name[:100]!r}. It has {names}.")
        return record

    def _run(self, query: str) -> list[str]:
        """The ids of the records that a user's query gives as `?r`, or as its only variable."""
        header, lines = "", list[str]()
        with suppress(NotAcceptable):
            if query.strip():
                answer = self._sparql.answer(self._on_the_whole_world(query), [_TABLE])
                header, *lines = answer.body.decode().split("\n")
        variables = header.split("\t")
        if "?r" not in variables and (len(variables) > 1 or not header.startswith("?")):
            raise BadQuery(
                "A policy is a SELECT query with the variable ?r, which gives each entity, snippet "
                "and claim to admit. For example: SELECT ?r { ?r lg:truth lg:CANON_TRUE }"
            )
        place = variables.index("?r") if "?r" in variables else 0
        terms = (line.split("\t")[place] for line in lines if line)
        return [id_of(term[1:-1]) for term in terms if term.startswith(f"<{THING}")]

    def _on_the_whole_world(self, query: str) -> str:
        if _AMONG not in query:
            return query
        return query.replace(_AMONG, "?r lg:sequence [] .").replace("GRAPH $world ", "")


def _normal(name: str) -> str:
    return name.upper().replace("-", "_")


def _id(name: str) -> str:
    """Names that differ only in case, or in - for _, are one policy."""
    return str(uuid5(_IDS, ascii(_normal(name))))


def _check_is_own(name: str) -> None:
    if _normal(name) in BUILT_IN:
        raise Invalid(f"{_normal(name)} is built in, and cannot be changed. Choose another name.")
