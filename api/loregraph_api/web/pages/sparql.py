"""The SPARQL editor."""

import csv
import io
import json
from typing import Any, NamedTuple

from fastapi import Response

from loregraph import BadQuery, Entity, World
from loregraph.exchange.cells import escape_formula
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.conflict import ConflictRecord
from loregraph.lore.document import DocumentRecord
from loregraph.lore.model import MAX_NAME, Record, short_id
from loregraph.store.terms import PREFIXES, THING, id_of
from loregraph.views import Label
from loregraph_api.cookbook import recipes
from loregraph_api.web.context import WorldPage, download, page_router

router = page_router()

_ROWS, _CHARACTERS = 100, 100_000
_NUMBERS = {PREFIXES["xsd"] + name for name in ("integer", "decimal", "double", "float")}
_FOLDERS: dict[type[Record], str] = {
    Entity: "entities",
    ClaimRecord: "claims",
    DocumentRecord: "documents",
    ConflictRecord: "conflicts",
}

Binding = dict[str, Any]


class ResultTable(NamedTuple):
    columns: list[str]
    rows: list[list[Binding]]


class Cell(NamedTuple):
    text: str
    path: str | None = None


@router.api_route("/sparql", methods=["GET", "POST"])
def editor(ctx: WorldPage) -> Response:
    """It only reads. The form posts a query that is too long for a URL."""
    table, cells, text = None, None, None
    if query := ctx.typed("query"):
        with ctx.attempt():
            if isinstance(result := _run(ctx.world, query), ResultTable):
                table, cells = result, _cells(ctx.world, result.rows[:_ROWS])
            else:
                text = result if len(result) <= _CHARACTERS else result[:_CHARACTERS] + "\n…"
    return ctx.show("sparql.html", recipes=recipes(), table=table, cells=cells, text=text)


@router.api_route("/sparql.csv", methods=["GET", "POST"])
def spreadsheet(ctx: WorldPage) -> Response:
    with ctx.attempt():
        table = _run(ctx.world, ctx.form.get("query", ""))
        if not isinstance(table, ResultTable):
            raise BadQuery("Only a SELECT query makes a table. Run this one to see its answer.")
        named, out = _named(ctx.world, table.rows), io.StringIO()
        rows = ([_guarded(term, _cell(term, named).text) for term in row] for row in table.rows)
        csv.writer(out).writerows([table.columns, *rows])
        # Without the byte order mark, Excel reads UTF-8 as a local code page.
        return download(out.getvalue().encode("utf-8-sig"), "text/csv", "results.csv")
    return ctx.show("sparql.html", recipes=recipes())


def _run(world: World, query: str) -> ResultTable | str:
    answer = world.sparql.answer(query, ["application/sparql-results+json", "text/turtle"])
    if answer.media_type == "text/turtle":
        return answer.body.decode() or "No triples."
    result = json.loads(answer.body)
    if "boolean" in result:
        return "Yes." if result["boolean"] else "No."
    columns, rows = result["head"]["vars"], result["results"]["bindings"]
    return ResultTable(
        columns, [[row.get(name, {"value": ""}) for name in columns] for row in rows]
    )


def _guarded(term: Binding, text: str) -> str:
    is_number = term.get("datatype") in _NUMBERS and text.removeprefix("-").isdecimal()
    return text if is_number else escape_formula(text)


def _cells(world: World, rows: list[list[Binding]]) -> list[list[Cell]]:
    """A name that one entity bears links to it, as a stored thing does."""
    named = _named(world, rows)
    texts = {t["value"] for row in rows for t in row if t.get("type") == "literal"}
    bearers = world.views.entities.bearers([text for text in texts if len(text) <= MAX_NAME])
    for name, entities in bearers.items():
        if len(entities) == 1:
            named["literal", name] = Cell(name, f"/entities/{entities[0].id}")
    return [[_cell(term, named) for term in row] for row in rows]


def _named(world: World, rows: list[list[Binding]]) -> dict[tuple[str | None, str], Cell]:
    """The stored things in some rows, each by its name."""
    iris = {term["value"] for row in rows for term in row if term.get("type") == "uri"}
    labels = world.views.labels(id_of(iri) for iri in iris if iri.startswith(THING))
    return {("uri", THING + id): Cell(label.text, _path(label)) for id, label in labels.items()}


def _path(label: Label) -> str | None:
    folder = _FOLDERS.get(type(label.home))
    return f"/{folder}/{label.home.id}" if folder and not label.home.gone else None


def _cell(term: Binding, named: dict[tuple[str | None, str], Cell]) -> Cell:
    kind, text = term.get("type"), str(term["value"])
    return named.get((kind, text)) or Cell(_shortened(text) if kind == "uri" else text)


def _shortened(iri: str) -> str:
    if iri.startswith(THING):
        return f"[{short_id(id_of(iri))}]"
    for prefix, namespace in PREFIXES.items():
        if iri.startswith(namespace):
            return f"{prefix}:{iri.removeprefix(namespace)}"
    return iri
