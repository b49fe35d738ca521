"""Literals on their way to an engine and back, so that each returns as the embedded store's do."""

import json
from decimal import Decimal
from hashlib import sha256

from loregraph.store.remote.endpoint import Binding
from loregraph.store.remote.layout import named
from loregraph.store.remote.parcels import pack
from loregraph.store.terms import PREFIXES, XSD, Term, Triple, literal

PART = named("part")
LONG_TEXT = named("text")
"""The datatype of a stand-in for a long text. Its value is the IRI that has the text's parts."""
_FINE_DOUBLE = named("double")
"""The datatype of a double that Virtuoso would return rounded, as it does to six digits."""

_LONGEST = 32_000
_XSD = PREFIXES["xsd"]


def texts_of(graph: Term) -> Term:
    """The graph that has the parts of another's long texts."""
    return Term(f"{graph[:-1]}:texts>")


def stand_in(graph: Term, value: Term) -> Term:
    """The term that is stored for a value, which is nearly always the value itself."""
    if _is_long(value):
        return Term(f'"{_text_node(graph, value)[1:-1]}"^^{LONG_TEXT}')
    if value.endswith(XSD.double) and value.startswith('"'):
        digits = value.split('"')[1]
        if float(f"{float(digits):g}") != float(digits):
            return Term(f'"{digits}"^^{_FINE_DOUBLE}')
    return value


def parts(graph: Term, value: Term) -> list[Triple]:
    """What `texts_of(graph)` must hold before this value's stand-in is stored."""
    if not _is_long(value):
        return []
    node = _text_node(graph, value)
    return [(node, PART, part) for part in pack(json.loads(value))]


def restored(binding: Binding) -> Binding:
    """A term with the datatype it was written with, in the lexical form that Oxigraph gives it."""
    datatype, value = binding["datatype"], binding["value"]
    if datatype == _FINE_DOUBLE[1:-1]:
        datatype = _XSD + "double"
    match datatype.removeprefix(_XSD):
        case "boolean":
            value = "true" if value in ("1", "true") else "false"
        case "decimal" if "." not in value:
            # Virtuoso takes an integer of nineteen digits for a decimal.
            datatype = _XSD + "integer"
        case "double" if Decimal(value).is_finite():
            value = format(Decimal(value).normalize(), "f")
        case "dateTime" if "." in value and value.endswith("Z"):
            value = value[:-1].rstrip("0").rstrip(".") + "Z"
    return {"type": "literal", "datatype": datatype, "value": value}


def term_of(binding: Binding) -> Term:
    """A fetched term as it would be written."""
    if binding["type"] == "uri":
        return Term(f"<{binding['value']}>")
    text = literal(binding["value"])
    if "datatype" in binding:
        return Term(f"{text}^^<{binding['datatype']}>")
    return Term(f"{text}@{binding['xml:lang']}") if "xml:lang" in binding else text


def _is_long(value: Term) -> bool:
    return len(value) > _LONGEST and value.endswith('"')


def _text_node(graph: Term, value: Term) -> Term:
    return named(f"text:{sha256((graph + value).encode()).hexdigest()}")
