"""Users' SPARQL, run where it can harm nothing.

Oxigraph cannot interrupt a query, bound its memory or survive a deeply nested one. So each query
runs in a worker process, on a read-only checkpoint of the store, and a worker that passes a limit
is killed.
"""

from loregraph.store.sandbox.pool import Extra, Sandbox
from loregraph.store.sandbox.syntax import READ_ONLY, tokens
from loregraph.store.sandbox.worker import (
    GRAPH_TYPES,
    TABLE_TYPES,
    NotAcceptable,
    QueryLimits,
    SerialisedResult,
)

__all__ = [
    "GRAPH_TYPES",
    "READ_ONLY",
    "TABLE_TYPES",
    "Extra",
    "NotAcceptable",
    "QueryLimits",
    "Sandbox",
    "SerialisedResult",
    "tokens",
]
