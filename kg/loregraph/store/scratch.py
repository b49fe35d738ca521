"""A small graph in memory, for pySHACL and its queries to run on."""

import threading
from typing import cast

import pyoxigraph as ox
from pyshacl.graph_abstraction import DataGraph

from loregraph.store.terms import PREFIXES

_kept = threading.local()


class Scratch:
    def __init__(self, ntriples: str) -> None:
        self._database = ox.Store()
        self._database.load(ntriples, ox.RdfFormat.N_TRIPLES, lenient=True)

    def solutions(self, query: str) -> list[dict[str, str]]:
        """Each solution of a SELECT query, by variable name."""
        solutions = cast(ox.QuerySolutions, self._database.query(query, prefixes=PREFIXES))
        names = [variable.value for variable in solutions.variables]
        return [
            {name: term.value for name, term in zip(names, row, strict=True) if term}
            for row in solutions
        ]

    def data_graph(self) -> DataGraph:
        """The same triples as pySHACL takes them, until this thread next asks for some."""
        # Making the wrapper takes as long as a validation, so each thread keeps one.
        if not hasattr(_kept, "graph"):
            _kept.graph = DataGraph.from_oxigraph_store(ox.Store())
        graph: DataGraph = _kept.graph
        graph.impl = self._database
        return graph
