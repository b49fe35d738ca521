"""One query's exchange with its worker, from the check for SERVICE to the answer."""

import time
from collections.abc import Callable, Sequence

from loregraph.errors import BadQuery, LoreError, Unavailable
from loregraph.store.sandbox import syntax
from loregraph.store.sandbox.answer import GRAPH_TYPES, TABLE_TYPES, Answer, NotAcceptable
from loregraph.store.sandbox.federation import without_service
from loregraph.store.sandbox.limits import MEGABYTE, QueryLimits
from loregraph.store.sandbox.worker import Reply, Worker


def evaluate(
    worker: Worker,
    query: str,
    default_graphs: Sequence[str],
    named_graphs: Sequence[str],
    accept: Sequence[str],
    limits: QueryLimits,
) -> Answer:
    deadline = time.monotonic() + limits.seconds
    query = query.removeprefix("\ufeff")
    harmless = without_service(query)

    def complaint_about(text: str) -> str | None:
        reply = worker.ask("parse", deadline, query=text)
        return reply.body.decode() if reply.status == "syntax" else None

    if harmless != query and (complaint := complaint_about(harmless)):
        raise _explain(query, harmless, complaint, complaint_about)

    table_type = next((wanted for wanted in accept if wanted in TABLE_TYPES), "")
    graph_type = next((wanted for wanted in accept if wanted in GRAPH_TYPES), "")
    reply = worker.ask(
        "run",
        deadline,
        query=query,
        default_graphs=list(default_graphs),
        named_graphs=list(named_graphs),
        table_type=TABLE_TYPES.get(table_type),
        graph_type=GRAPH_TYPES.get(graph_type),
        capacity=round(limits.result_mb * MEGABYTE),
    )
    match reply.status:
        case "table":
            return Answer(table_type, reply.body)
        case "graph":
            return Answer(graph_type, reply.body)
        case "syntax":
            raise _explain(query, harmless, reply.body.decode(), complaint_about)
    raise _failure(reply, limits)


def _explain(
    query: str, harmless: str, complaint: str, complaint_about: Callable[[str], str | None]
) -> BadQuery:
    # Only the harmless copy is parsed again, since to parse a query is to start it.
    return BadQuery(syntax.explain(query, complaint, complaint_about(syntax.spread(harmless))))


def _failure(reply: Reply, limits: QueryLimits) -> LoreError:
    detail = reply.body.decode()
    match reply.status:
        case "overflow":
            return BadQuery(
                f"The result is larger than the limit of {limits.result_mb:g} MB. "
                "Select less, or fetch it in pages with LIMIT and OFFSET."
            )
        case "unacceptable":
            offered = ", ".join(GRAPH_TYPES if detail == "graph" else TABLE_TYPES)
            return NotAcceptable(
                f"This query's result is a {detail}, which none of the accepted media types "
                f"can hold. Accept one of: {offered}."
            )
        case "not_xml":
            return NotAcceptable(
                "The result holds a character or a predicate that XML cannot express. "
                "Ask for it as JSON or Turtle."
            )
        case "unreadable":
            return Unavailable(f"The store could not be read: {detail}. Check the disk.")
    return BadQuery(f"The query cannot be run: {detail}. Rewrite it in standard SPARQL 1.1.")
