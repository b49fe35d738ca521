"""Retrieval policies: the built-in ones, and a world's own."""

from fastapi import Request, Response

from loregraph import Invalid
from loregraph.lore.model import Prose, Value
from loregraph.lore.policy import Policy
from loregraph_api.http.sparql import query_text
from loregraph_api.http.wiring import (
    IfMatch,
    Message,
    OpenWorld,
    Paged,
    listed,
    set_etag,
    world_router,
)
from loregraph_api.operation.limits import RawBody

router = world_router("Retrieval", "/policies")


class _InJson(Value):
    query: Prose


_QUERY = {"type": "string", "examples": ["SELECT ?r { ?r lg:prevalence ?p FILTER (?p > 0.7) }"]}
_BODY = {
    "required": True,
    "content": {
        "application/sparql-query": {"schema": _QUERY},
        "application/json": {
            "schema": {"type": "object", "required": ["query"], "properties": {"query": _QUERY}}
        },
    },
}


@router.get("")
def list_policies(world: OpenWorld, paging: Paged, response: Response) -> list[Policy]:
    """The six built-in policies, and then the world's own, each with its query."""
    return listed(world.policies.page(**paging.window), response)


@router.get("/{name}")
def get_policy(world: OpenWorld, name: str, response: Response) -> Policy:
    """One policy. A built-in one's query can be copied as the start of your own."""
    return _tagged(world.policies.get(name), response)


@router.put("/{name}", openapi_extra={"requestBody": _BODY})
def put_policy(
    world: OpenWorld,
    name: str,
    data: RawBody,
    request: Request,
    response: Response,
    if_match: IfMatch = None,
) -> Policy:
    """Add or replace a policy: a SELECT query whose `?r` gives each record that it admits."""
    query = query_text(data)
    if "json" in request.headers.get("content-type", ""):
        try:
            query = _InJson.model_validate_json(query).query
        except ValueError:
            raise Invalid('Send the query as the body, or in JSON as {"query": "…"}.') from None
    return _tagged(world.policies.put(name, query, if_match=if_match), response)


@router.delete("/{name}")
def delete_policy(world: OpenWorld, name: str) -> Message:
    """Delete one of the world's own policies. History can undo this."""
    world.policies.delete(name)
    return Message(message="Policy deleted")


def _tagged(policy: Policy, response: Response) -> Policy:
    if policy.etag:
        set_etag(response, policy.etag)
    return policy
