"""Parsing an RDF file, and telling a whole world's export from other triples."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

from loregraph.errors import Invalid
from loregraph.exchange.readers.decoding import Undecodable, parse_json
from loregraph.exchange.readers.rdf.nodes import LG, Nodes
from loregraph.exchange.readers.rdf.triples import rows_of
from loregraph.exchange.readers.source import Source
from loregraph.exchange.rows import CopyRow, Row
from loregraph.rules.owl.syntax import expand
from loregraph.store.syntax import DatasetSyntax, RdfLiteral, Statement, statements_in

COPY_VERSION = 1
"""Of the records in a whole world's export."""

_VERSION, _COUNT = LG + "exportVersion", LG + "revisionCount"
_REVISIONS = (LG + "record", LG + "earlierRecord")
_OPENINGS: dict[DatasetSyntax, re.Pattern[str]] = {
    "rdfxml": re.compile(r"(?=<[?!\w])[^{]*?<(\w+:)?RDF\b"),
    "jsonld": re.compile(r'[\[\s]*{\s*"@(context|graph|id|type)"'),
    "nquads": re.compile(r"<\w+:[^\s>]*>\s+<\w+:[^\s>]*>\s[^\n]*\.\s*\n"),
    "trig": re.compile(r"(#[^\n]*\n\s*)*(@prefix|@base|PREFIX|BASE)\s+(\S*:\s*)?<"),
}


def syntax_suggested(source: Source) -> DatasetSyntax | None:
    return next((name for name, start in _OPENINGS.items() if start.match(source.opening)), None)


def reader(syntax: DatasetSyntax) -> Callable[[Source], Iterable[Row]]:
    return lambda source: _read(source, syntax)


def _read(source: Source, syntax: DatasetSyntax) -> Iterator[Row]:
    statements = _statements(source, syntax)
    first = list(islice(statements, 1))
    if not first:
        raise source.invalid("it holds no triples. Check that it was saved.")
    # An export says so first, which spares keeping its world's graph. Other tools reorder it.
    if first[0][1] == _VERSION:
        yield _copy(source, chain(first, statements))
        return
    listed = [*first, *statements]
    if any(predicate in (_VERSION, *_REVISIONS) for _, predicate, _ in listed):
        yield _copy(source, listed)
    else:
        yield from rows_of(source, Nodes(listed))


def _statements(source: Source, syntax: DatasetSyntax) -> Iterator[Statement]:
    text = source.text
    if _OPENINGS["rdfxml"].match(source.opening):
        syntax = "rdfxml"
    try:
        if syntax == "jsonld":
            parse_json(text)
        yield from statements_in(expand(text) if syntax == "rdfxml" else text, syntax)
    except (Invalid, Undecodable) as error:
        raise source.invalid(str(error)) from None


def _copy(source: Source, statements: Iterable[Statement]) -> CopyRow:
    if source.depth or source.options.secret:
        raise source.invalid("it is a whole world. Import it alone, unzipped, with no `secret`.")
    revisions: dict[str, None] = {}
    header: dict[str, str] = {}
    for _, predicate, value in statements:
        if predicate in _REVISIONS and isinstance(value, RdfLiteral):
            revisions[value.value] = None
        elif predicate in (_VERSION, _COUNT) and isinstance(value, RdfLiteral):
            header[predicate] = value.value
    if header.get(_VERSION, str(COPY_VERSION)) != str(COPY_VERSION):
        raise source.invalid("a newer loregraph exported it. Upgrade to import it.")
    if header.get(_COUNT) != str(len(revisions)):
        raise source.invalid("it is cut short, or records were added to it. Export it again.")
    return CopyRow(source.name, "", tuple(revisions))
