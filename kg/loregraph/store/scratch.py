"""A small graph in memory, for shapes and queries to run on."""

from typing import cast

import pyoxigraph as ox

from loregraph.store.terms import PREFIXES


class Scratch:
    def __init__(self, ntriples: str) -> None:
        self.database = ox.Store()
        self.database.load(ntriples, ox.RdfFormat.N_TRIPLES, lenient=True)

    def solutions(self, query: str) -> list[dict[str, str]]:
        """Each solution of a SELECT query, by variable name."""
        solutions = cast(ox.QuerySolutions, self.database.query(query, prefixes=PREFIXES))
        names = [variable.value for variable in solutions.variables]
        return [
            {name: term.value for name, term in zip(names, row, strict=True) if term}
            for row in solutions
        ]
