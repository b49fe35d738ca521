"""The SPARQL editor."""

import csv
import io
import json
from typing import Any, NamedTuple

from fastapi import Response

from loregraph import BadQuery, Entity, World
from loregraph.exchange.cells import guard
from loregraph.lore.claim import ClaimRecord
from loregraph.store.terms import PREFIXES, THING, id_of
from loregraph_api.cookbook import recipes
from loregraph_api.web.routing import download, page_router
from loregraph_api.web.visit import Inside

router = page_router()

_ROWS, _CHARACTERS = 100, 100_000
_NUMBERS = {PREFIXES["xsd"] + name for name in ("integer", "decimal", "double", "float")}

Binding = dict[str, Any]


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Binding]]


class Cell(NamedTuple):
    text: str
    path: str | None = None


@router.api_route("/sparql", methods=["GET", "POST"])
def editor(visit: Inside) -> Response:
    """It only reads. The form posts a query that is too long for a URL."""
    table, cells, text = None, None, None
    if query := visit.typed("query"):
        with visit.attempt():
            if isinstance(result := _run(visit.world, query), Table):
                table, cells = result, _cells(visit.world, result.rows[:_ROWS])
            else:
                text = result if len(result) <= _CHARACTERS else result[:_CHARACTERS] + "\n…"
    return visit.show("sparql.html", recipes=recipes(), table=table, cells=cells, text=text)


@router.api_route("/sparql.csv", methods=["GET", "POST"])
def spreadsheet(visit: Inside) -> Response:
    with visit.attempt():
        table = _run(visit.world, visit.form.get("query", ""))
        if not isinstance(table, Table):
            raise BadQuery("Only a SELECT query makes a table. Run this one to see its answer.")
        out = io.StringIO()
        csv.writer(out).writerows([table.columns, *(map(_guarded, row) for row in table.rows)])
        # Without the byte order mark, Excel reads UTF-8 as a local code page.
        return download(out.getvalue().encode("utf-8-sig"), "text/csv", "results.csv")
    return visit.show("sparql.html", recipes=recipes())


def _run(world: World, query: str) -> Table | str:
    answer = world.sparql.answer(query, ["application/sparql-results+json", "text/turtle"])
    if answer.media_type == "text/turtle":
        return answer.body.decode() or "No triples."
    result = json.loads(answer.body)
    if "boolean" in result:
        return "Yes." if result["boolean"] else "No."
    columns, rows = result["head"]["vars"], result["results"]["bindings"]
    return Table(columns, [[row.get(name, {"value": ""}) for name in columns] for row in rows])


def _guarded(term: Binding) -> str:
    text = str(term["value"])
    is_number = term.get("datatype") in _NUMBERS and text.removeprefix("-").isdecimal()
    return text if is_number else guard(text)


def _cells(world: World, rows: list[list[Binding]]) -> list[list[Cell]]:
    """A stored thing is shown by its name, and a name that one entity bears links to it."""
    terms = [(term.get("type"), str(term["value"])) for row in rows for term in row]
    cells = {term: Cell(_shortened(term[1]) if term[0] == "uri" else term[1]) for term in terms}
    ids = [id_of(text) for kind, text in cells if kind == "uri" and text.startswith(THING)]
    for id, (record, label) in world.views.labels(ids).items():
        folder = {Entity: "entities", ClaimRecord: "claims"}.get(type(record), "documents")
        cells["uri", THING + id] = Cell(label, f"/{folder}/{id}")
    texts = [text for kind, text in cells if kind == "literal" and len(text) <= 1000]
    for name, bearers in world.views.directory.bearers(texts).items():
        if len(bearers) == 1:
            cells["literal", name] = Cell(name, f"/entities/{bearers[0].id}")
    return [[cells[term.get("type"), str(term["value"])] for term in row] for row in rows]


def _shortened(iri: str) -> str:
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return f"{prefix}:{iri.removeprefix(namespace)}"
    return iri
