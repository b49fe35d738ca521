"""Read-only SPARQL over one world."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from loregraph.errors import BadQuery
from loregraph.store.sandbox import (
    GRAPH_TYPES,
    TABLE_TYPES,
    Extra,
    NotAcceptable,
    SerialisedResult,
)
from loregraph.store.sandbox.syntax import READ_ONLY
from loregraph.store.terms import PREFIXES, literal

__all__ = ["MEDIA_TYPES", "READ_ONLY", "NotAcceptable", "Row", "SerialisedResult", "Sparql"]

Run = Callable[[str, Sequence[str], Sequence[str], Sequence[str], Extra | None], SerialisedResult]
Expand = Callable[[str], tuple[str, Extra | None]]
"""Gives the query to run in a query's place, and the triples that it must also see."""
Value = str | int | float | bool
Row = dict[str, Value]

# Every media type that some result comes in. For each form of query, the best is first.
MEDIA_TYPES = (
    *(media_type for media_type in TABLE_TYPES if media_type not in GRAPH_TYPES),
    *GRAPH_TYPES,
)

# What rdflib's client sends when its user has named no graph.
_NO_GRAPH = {"urn:x-rdflib:default", ""}

_PARSERS: dict[str, Callable[[str], Value]] = {
    # Oxigraph returns every kind of integer as xsd:integer.
    PREFIXES["xsd"] + "integer": int,
    PREFIXES["xsd"] + "decimal": float,
    PREFIXES["xsd"] + "double": float,
    PREFIXES["xsd"] + "float": float,
    PREFIXES["xsd"] + "boolean": {"true": True, "false": False}.__getitem__,
}

_DESCRIPTION = """
PREFIX sd: <http://www.w3.org/ns/sparql-service-description#>
PREFIX format: <http://www.w3.org/ns/formats/>
CONSTRUCT {{
    [] a sd:Service ;
        sd:endpoint ?endpoint ;
        sd:supportedLanguage sd:SPARQL11Query ;
        sd:resultFormat format:SPARQL_Results_JSON, format:SPARQL_Results_XML,
            format:SPARQL_Results_CSV, format:SPARQL_Results_TSV,
            format:Turtle, format:N-Triples, format:RDF_XML, format:JSON-LD ;
        sd:defaultDataset [
            a sd:Dataset ;
            sd:defaultGraph _:world ;
            sd:namedGraph [ a sd:NamedGraph ; sd:name ?name ; sd:graph _:world ]
        ] .
    _:world a sd:Graph .
}} WHERE {{ BIND(IRI({endpoint}) AS ?endpoint) BIND(IRI({graph}) AS ?name) }}
"""


class Sparql:
    """The world is the default graph, and also the one named graph, whose IRI is `graph`."""

    def __init__(self, run: Run, graph: str, expand: Expand = lambda query: (query, None)) -> None:
        self._run, self._expand = run, expand
        self.graph = graph

    def query(self, text: str) -> list[Row] | bool | str:
        """Rows for SELECT, a bool for ASK, and Turtle for CONSTRUCT and DESCRIBE.

        A row has its variables in the order selected, less the unbound ones. Numbers and booleans
        are Python's own; IRIs and all other literals are strings.
        """
        answer = self.answer(text, ["application/sparql-results+json", "text/turtle"])
        if answer.media_type == "text/turtle":
            return answer.body.decode()
        result = json.loads(answer.body)
        if "boolean" in result:
            return bool(result["boolean"])
        names = result["head"]["vars"]
        return [
            {name: _value(row[name]) for name in names if name in row}
            for row in result["results"]["bindings"]
        ]

    def answer(
        self,
        text: str,
        accept: Sequence[str] = MEDIA_TYPES,
        default_graphs: Sequence[str] = (),
        named_graphs: Sequence[str] = (),
    ) -> SerialisedResult:
        """The serialised result, in the first of the accepted media types that suits the query.

        Naming any graph replaces the whole dataset, as in the SPARQL Protocol. Every graph but
        this world's is empty, whether or not the store has one of that name.
        """
        default, named = set(default_graphs) - _NO_GRAPH, set(named_graphs) - _NO_GRAPH
        if not default and not named:
            default = named = {self.graph}
        graphs = list(default & {self.graph}), list(named & {self.graph})
        query, extra = self._expand(text)
        try:
            return self._run(query, *graphs, accept, extra)
        except BadQuery:
            if query != text:
                # With no graph to read, this fails only for its syntax, at the user's own column.
                self._run(text, [], [], accept, None)
            raise

    def description(self, endpoint: str, accept: Sequence[str] = MEDIA_TYPES) -> SerialisedResult:
        """The SPARQL service description of the endpoint at this URL; Turtle if nothing suits."""
        url = quote(endpoint, safe=":/[]%")
        query = _DESCRIPTION.format(endpoint=literal(url), graph=literal(self.graph))
        return self._run(query, [], [], [*accept, "text/turtle"], None)


def _value(term: dict[str, Any]) -> Value:
    if term["type"] == "bnode":
        return f"_:{term['value']}"
    if term["type"] == "triple":
        parts = (str(_value(term["value"][part])) for part in ("subject", "predicate", "object"))
        return f"<<( {' '.join(parts)} )>>"
    text: str = term["value"]
    # A literal of another datatype stays text, and so does one that its datatype does not allow.
    with suppress(KeyError, ValueError):
        return _PARSERS[term["datatype"]](text)
    return text
