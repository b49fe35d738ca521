"""Read-only SPARQL."""

from typing import Annotated

from pydantic import Field, StringConstraints
from rdflib import Graph, URIRef

from loregraph.generation.quoting import plain, quoted
from loregraph.store.terms import PREFIXES
from loregraph_api.client.api import Api
from loregraph_api.mcp.naming import Cast
from loregraph_api.mcp.tools.tool import WorldTool
from loregraph_api.mcp.wording import SENTENCE, Json, section

_FORMATS = "application/sparql-results+json, application/n-triples;q=0.5"
_TRIPLE = ("subject", "predicate", "object")


class SparqlQuery(WorldTool):
    """Run a read-only SPARQL 1.1 query, for counts, complete lists and chains such as ancestry,
    which search cannot give. An entity is `?e a lg:Entity ; rdfs:label ?name`. What is canon now
    is plain triples, as in `?e lore:has_parent+ ?ancestor`; `ever:` in place of `lore:` takes in
    what has ended, as in `?e ever:ruler_of ?realm`. Any claim, myths too, is `?c a lg:Claim ;
    rdf:subject ?s ; rdf:predicate ?p ; rdf:object ?o ; lg:truth ?t ; lg:state lg:active`. These
    prefixes need no PREFIX line. Rows carry no caveats: see list_conflicts."""

    query: Annotated[str, StringConstraints(min_length=1, max_length=20_000)]
    """The query. Select labels, since ids say nothing."""
    limit: Annotated[int, Field(ge=1, le=200)] = 50
    """The most rows to show."""

    def run_in(self, world: Api, cast: Cast) -> list[str]:
        response = world.request(
            "POST", "/sparql", data={"query": self.query}, headers={"Accept": _FORMATS}
        )
        if "json" in response.headers["Content-Type"]:
            result = response.json()
            if "boolean" in result:
                return ["Yes." if result["boolean"] else "No."]
            names, rows = result["head"]["vars"], result["results"]["bindings"]
        else:
            names, rows = _TRIPLE, _as_rows(response.text)
        lines = [" | ".join(_cell(row.get(name)) for name in names) for row in rows[: self.limit]]
        return section(f"Rows of {' | '.join(names)}", lines, len(rows)) or ["No rows."]


def _as_rows(triples: str) -> list[Json]:
    return [
        {
            name: {"type": "uri" if isinstance(term, URIRef) else "literal", "value": term}
            for name, term in zip(_TRIPLE, triple, strict=True)
        }
        for triple in sorted(Graph().parse(data=triples, format="nt"))
    ]


def _cell(term: Json | None) -> str:
    if term is None:
        return "unbound"
    value = str(term["value"])
    if term["type"] != "uri":
        return quoted(value, SENTENCE)
    for prefix, namespace in PREFIXES.items():
        if value.startswith(namespace):
            return plain(f"{prefix}:{value.removeprefix(namespace)}"[:SENTENCE])
    # Quoting would take the colon out of `urn:uuid:…`, and an IRI can hold no space or quote.
    return f"<{value[:SENTENCE]}>"
