"""How data is laid out in a remote store: the control graph, the format version and literals."""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterable
from decimal import Decimal
from hashlib import sha256
from uuid import uuid4

from loregraph.errors import Invalid, Unavailable
from loregraph.store.folder import FORMAT_VERSION
from loregraph.store.remote.endpoint import Binding, SparqlEndpoint
from loregraph.store.terms import PREFIXES, XSD, Term, Triple, literal, ntriples

CONTROL = Term("<urn:loregraph:store>")
"""The graph of the format, the leases and the journals."""


def named(name: str) -> Term:
    return Term(f"<urn:loregraph:store:{name}>")


def unique(kind: str) -> Term:
    return named(f"{kind}:{uuid4().hex}")


FORMAT, IDENTITY = named("format"), named("identity")


def insert(*triples: Triple) -> str:
    return f"INSERT DATA {{ GRAPH {CONTROL} {{ {ntriples(triples)} }} }}"


def delete(subject: Term, predicate: str = "?p", value: str = "?o") -> str:
    return f"DELETE WHERE {{ GRAPH {CONTROL} {{ {subject} {predicate} {value} }} }}"


def prepare(endpoint: SparqlEndpoint) -> str:
    """Mark a new store, or check an old one's format. Returns its identity."""
    query = f"SELECT ?p ?o {{ GRAPH {CONTROL} {{ {CONTROL} ?p ?o }} }}"
    rows = endpoint.query(query).rows
    if not rows:
        identity = literal(uuid4().hex)
        endpoint.update(
            insert((CONTROL, FORMAT, literal(FORMAT_VERSION)), (CONTROL, IDENTITY, identity))
        )
        rows = endpoint.query(query).rows
    if not rows:
        raise Invalid(
            f"An update did not reach the store at {endpoint.name}. "
            "Set store_update to the update URL of that same store."
        )
    marks = [(f"<{row['p']['value']}>", row["o"]["value"]) for row in rows]
    try:
        version = max(int(value) for name, value in marks if name == FORMAT)
        if version == FORMAT_VERSION:
            # Two processes that start on an empty store at once each give it an identity.
            return min(value for name, value in marks if name == IDENTITY)
    except ValueError:
        raise Invalid(
            f"The graph {CONTROL} in the store at {endpoint.name} is damaged, so the store's "
            "format is unknown. Restore it from a backup."
        ) from None
    if version < FORMAT_VERSION:
        raise Invalid(
            f"The store at {endpoint.name} is in format {version}, and this loregraph uses format "
            f"{FORMAT_VERSION}. Make a backup with the older loregraph, and restore it into an "
            "empty store with this one."
        )
    raise Invalid(
        f"The store at {endpoint.name} was written by a newer loregraph (format {version}; this "
        f"one reads up to {FORMAT_VERSION}), and has been left untouched. Upgrade loregraph."
    )


# Literals, encoded so that each comes back as it does from the embedded store

PART = named("part")
LONG_TEXT = named("text")
"""The datatype of a placeholder for a long text. Its value is the IRI that has the text's parts."""
_FINE_DOUBLE = named("double")
"""The datatype of a double that Virtuoso would return rounded, as it does to six digits."""

_LONGEST = 32_000
_XSD = PREFIXES["xsd"]


def texts_of(graph: Term) -> Term:
    """The graph that has the parts of another's long texts."""
    return Term(f"{graph[:-1]}:texts>")


def stored_term(graph: Term, value: Term) -> Term:
    """The term that is stored for a value, which is nearly always the value itself."""
    if _is_long(value):
        return Term(f'"{_text_node(graph, value)[1:-1]}"^^{LONG_TEXT}')
    if value.endswith(XSD.double) and value.startswith('"'):
        digits = value.split('"')[1]
        if float(f"{float(digits):g}") != float(digits):
            return Term(f'"{digits}"^^{_FINE_DOUBLE}')
    return value


def parts(graph: Term, value: Term) -> list[Triple]:
    """What `texts_of(graph)` must hold before this value's placeholder is stored."""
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


# Long text as short literals. Virtuoso takes seconds to read a literal of one megabyte, and
# crashes on one of four.

_CHARACTERS = 16_000


def pack(text: str) -> list[Term]:
    """Numbered parts, which may be stored and fetched in any order."""
    packed = b64encode(zlib.compress(text.encode(), level=1)).decode()
    starts = range(0, len(packed), _CHARACTERS)
    return [Term(f'"{start} {packed[start : start + _CHARACTERS]}"') for start in starts]


def unpack(parts: Iterable[str]) -> str:
    try:
        numbered = sorted((int(start), part) for start, part in map(str.split, parts))
        return zlib.decompress(b64decode("".join(part for _, part in numbered))).decode()
    except (ValueError, zlib.error):
        raise Unavailable(
            "Part of a long text is missing from the store. "
            "Try again; if it goes on, restore the world from a backup."
        ) from None
