"""`loregraph query`"""

import re
import sys
from itertools import islice
from pathlib import Path
from typing import Any

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import note, table, write, write_json
from loregraph_api.client.api import Api
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted, short

_RESULTS = "application/sparql-results+json"
_FORMATS = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xml": "application/sparql-results+xml, application/rdf+xml",
    "ntriples": "application/n-triples",
}
_THING = re.compile(r"urn:uuid:([0-9a-f-]{36})")
_NAMES_AT_ONCE = 2000
_NAMES = """
SELECT ?thing ?name {{
  {{ VALUES ?thing {{ {things} }} ?thing rdfs:label ?name }} UNION
  {{ VALUES ?thing {{ {things} }} ?thing dcterms:title ?name }}
}}"""
# Known here so that a query through a server need not load the library.
_PREFIXES = {
    "lg": "https://w3id.org/loregraph/core#",
    "lore": "https://w3id.org/loregraph/lore#",
    "ever": "https://w3id.org/loregraph/ever#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
}


@click.command("query")
@click.argument("name", metavar="WORLD")
@click.argument("query", metavar="SPARQL|FILE")
@click.option("--format", type=click.Choice(_FORMATS), help="Print a standard format, not a table.")
@common_options
def command(name: str, query: str, format: str | None, target: Target, as_json: bool) -> None:
    """Ask a world a question in SPARQL.

    Give the query itself, a file that holds it, or - to read it from standard input.
    """
    if as_json and format:
        raise click.UsageError("Give --json or --format, not both.")
    graph = "application/ld+json" if as_json else "text/turtle"
    headers = {
        "Content-Type": "application/sparql-query",
        "Accept": _FORMATS[format] if format else f"{_RESULTS}, {graph}",
    }
    body = _read(query)
    with target.world(name) as world:
        response = world.request("POST", "/sparql", content=body, headers=headers)
        if as_json:
            write_json(response.json())
        elif response.headers["Content-Type"].startswith(_RESULTS):
            _show(world, response.json())
        else:
            write(response.text)


def _read(query: str) -> bytes:
    if query == "-":
        return sys.stdin.buffer.read()
    try:
        return Path(query).read_bytes()
    except OSError:
        if query.endswith((".rq", ".sparql")) or not re.search(r"[\s{<]|^$", query):
            raise
        return query.encode()


def _show(world: Api, result: dict[str, Any]) -> None:
    if "boolean" in result:
        write("yes" if result["boolean"] else "no")
        return
    variables, rows = result["head"]["vars"], result["results"]["bindings"]
    iris = {term["value"] for row in rows for term in row.values() if term["type"] == "uri"}
    names = _names(world, iris)
    table(variables, ([_cell(row.get(variable), names) for variable in variables] for row in rows))
    note(counted(len(rows), "row"))


def _names(world: Api, iris: set[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    things = (f"<{iri}>" for iri in iris if _THING.fullmatch(iri))
    while batch := " ".join(islice(things, _NAMES_AT_ONCE)):
        names |= {row["thing"]: row["name"] for row in world.select(_NAMES.format(things=batch))}
    return names


def _cell(term: dict[str, Any] | None, names: dict[str, str]) -> str:
    if term is None:
        return ""
    value = str(term["value"])
    if term["type"] != "uri":
        return f"_:{value}" if term["type"] == "bnode" else value
    if thing := _THING.fullmatch(value):
        return f"{names[value]} ({short(thing[1])})" if value in names else thing[1]
    for prefix, namespace in _PREFIXES.items():
        if value.startswith(namespace):
            return f"{prefix}:{value.removeprefix(namespace)}"
    return f"<{value}>"
