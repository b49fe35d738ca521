"""Every row of a query's result, whatever the engine's cap, with its literals made whole."""

import re
from collections import defaultdict
from collections.abc import Collection

from loregraph.errors import Unavailable
from loregraph.store.interface import Row
from loregraph.store.remote.dialect import Dialect
from loregraph.store.remote.endpoint import Binding, ResultSet, SparqlEndpoint
from loregraph.store.remote.layout import LONG_TEXT, PART, restored, unpack
from loregraph.store.terms import PREFIXES

Solution = dict[str, Binding]

_PROLOGUE = "".join(f"PREFIX {prefix}: <{iri}> " for prefix, iri in PREFIXES.items())
_HASHES = 16**8
_TEXTS_AT_ONCE = 20


class RemoteReader:
    def __init__(self, endpoint: SparqlEndpoint, dialect: Dialect) -> None:
        self._endpoint = endpoint
        self._dialect = dialect

    def select(self, query: str) -> list[Row]:
        parts = self._dialect.reword(query)
        rows = [
            tuple([solution[name]["value"] if name in solution else "" for name in names])
            for names, solutions in map(self.solutions, parts)
            for solution in solutions
        ]
        return rows if len(parts) == 1 else list(dict.fromkeys(rows))

    def solutions(self, query: str) -> tuple[list[str], list[Solution]]:
        """The variables and rows of a query that needs no rewording."""
        table = self._ask(query)
        rows = self._past_the_cap(query, table) if table.capped else table.rows
        placeholders = []
        for row in rows:
            for name, binding in row.items():
                if binding.get("datatype") == LONG_TEXT[1:-1]:
                    placeholders.append((row, name, binding["value"]))
                elif "datatype" in binding:
                    row[name] = restored(binding)
        texts = self._texts({iri for _, _, iri in placeholders})
        for row, name, iri in placeholders:
            row[name] = {"type": "literal", "value": texts[iri]}
        return table.names, rows

    def count(self, pattern: str) -> int:
        (row,) = self._ask(f"SELECT (COUNT(*) AS ?total) {{ {pattern} }}").rows
        return int(row["total"]["value"])

    def _ask(self, query: str) -> ResultSet:
        return self._endpoint.query(_PROLOGUE + query)

    def _past_the_cap(self, query: str, first: ResultSet) -> list[Solution]:
        """Fetch the result in shares, by a hash of each row.

        With OFFSET, a write between two pages would skip or repeat a row that it never touched.
        """
        if re.search(r"\bORDER\s+BY\b[^}]*$", query):
            raise self._too_many(first)
        inner = f"{{ {query}\n}}"
        cells = ", ".join(f'COALESCE(STR(?{name}), "")' for name in first.names)
        digest = f"MD5(CONCAT({cells}))"
        columns = " ".join(f"?{name}" for name in first.names)
        before = self.count(inner)
        shares = _divide(range(_HASHES), 1 + before * 5 // (len(first.rows) * 4))
        rows: list[Solution] = []
        while shares:
            share = shares.pop()
            end = f"{share.stop:08x}" if share.stop < _HASHES else "g"
            within = f'{digest} >= "{share.start:08x}" && {digest} < "{end}"'
            table = self._ask(f"SELECT {columns} {{ {inner} FILTER ({within}) }}")
            if not table.capped:
                rows += table.rows
            elif len(share) > 1:
                shares += _divide(share, 2)
            else:
                raise self._too_many(first)
        if len(rows) != before:
            after = self.count(inner)
            if not min(before, after) <= len(rows) <= max(before, after):
                raise self._too_many(first)
        return rows

    def _too_many(self, first: ResultSet) -> Unavailable:
        return Unavailable(
            f"The store at {self._endpoint.name} gives {len(first.rows):,} rows at most, and a "
            "longer result could not be fetched in parts. Try again, or raise ResultSetMaxRows."
        )

    def _texts(self, iris: Collection[str]) -> dict[str, str]:
        parts = defaultdict(list)
        nodes = [f"<{iri}>" for iri in iris]
        for start in range(0, len(nodes), _TEXTS_AT_ONCE):
            among = " ".join(nodes[start : start + _TEXTS_AT_ONCE])
            query = f"SELECT ?t ?part {{ VALUES ?t {{ {among} }} GRAPH ?g {{ ?t {PART} ?part }} }}"
            for iri, part in self.select(query):
                parts[iri].append(part)
        return {iri: unpack(parts[iri]) for iri in iris}


def _divide(whole: range, count: int) -> list[range]:
    size = -(-len(whole) // count)
    return [whole[start : start + size] for start in range(0, len(whole), size)]
