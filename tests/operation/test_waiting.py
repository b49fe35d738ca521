"""Requests that wait are bounded, and keep no others waiting."""

import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from loregraph_api.http.app import create_app
from loregraph_api.operation import limits

CLAIM = {"predicate": "is_sung"}


@pytest.fixture
def http_client(serve_app, library):
    return serve_app(create_app(library))


def in_hand(client):
    lines = client.get("/metrics").text.splitlines()
    (line,) = (line for line in lines if line.startswith("loregraph_requests_in_hand "))
    return float(line.split()[1]) - 1


def assert_turned_away(response, words):
    assert response.status_code == 503 and response.headers["Retry-After"]
    assert words in response.json()["detail"]


def test_writers_behind_a_long_write_leave_the_pool_to_others(
    http_client, library, world, eventually
):
    claims, most = f"/worlds/{world.id}/claims", limits.QUEUE_LENGTH
    elsewhere = f"/worlds/{library.create_world(str(uuid4())).id}/claims"
    with ThreadPoolExecutor(most) as pool, world._ledger.changing():
        waiting = [pool.submit(http_client.post, claims, json=CLAIM) for _ in range(most)]
        eventually(lambda: in_hand(http_client) == most)
        assert_turned_away(http_client.post(claims, json=CLAIM), f"{most} writes to this world")
        assert_turned_away(http_client.get(f"/worlds/{world.id}/export"), "writes to this world")
        assert http_client.get("/health").status_code == 200
        assert http_client.get(claims).json() == []
        assert http_client.post(f"/worlds/{world.id}/retrieve", json={"query": "a"}).is_success
        assert http_client.post(elsewhere, json=CLAIM).status_code == 201
        assert not any(write.done() for write in waiting)
    assert {write.result().status_code for write in waiting} == {201}
    assert http_client.post(claims, json=CLAIM).status_code == 201
    assert world.claims.page().total == most + 1


@pytest.mark.parametrize(
    "limit, part, method, path, body, words",
    [
        ("QUEUE_LENGTH", "sparql", "answer", "sparql?query=ASK{}", None, "2 SPARQL queries"),
        ("QUEUE_LENGTH", "prose", "check", "check", {"text": "A."}, "2 checks and answers"),
        ("REQUESTS_IN_HAND", "retrieval", "retrieve", "retrieve", {"query": "a"}, "2 requests"),
    ],
)
def test_other_waits_are_bounded(
    http_client, world, eventually, monkeypatch, limit, part, method, path, body, words
):
    def ask():
        return http_client.post(f"/worlds/{world.id}/{path}", json=body)

    def delayed(*arguments, **options):
        assert released.wait(60)
        return real(*arguments, **options)

    released, real = threading.Event(), getattr(getattr(world, part), method)
    monkeypatch.setattr(getattr(world, part), method, delayed)
    monkeypatch.setattr(limits, limit, 2)
    with ThreadPoolExecutor(2) as pool:
        waiting = [pool.submit(ask) for _ in range(2)]
        eventually(lambda: in_hand(http_client) == 2)
        one_more, health = ask(), http_client.get("/health")
        released.set()
    assert_turned_away(one_more, words)
    assert [each.status_code for each in [health, *(w.result() for w in waiting), ask()]] == [
        200
    ] * 4


def test_a_body_that_stops_arriving_is_given_up(http_client, world, monkeypatch):
    monkeypatch.setattr(limits, "SILENT_SECONDS", 0.1)
    connection = http.client.HTTPConnection("127.0.0.1", http_client.base_url.port, timeout=30)
    connection.request("POST", f"/worlds/{world.id}/import", b"sub", {"Content-Length": "100"})
    response = connection.getresponse()
    assert response.status == 408 and "stopped arriving" in json.load(response)["detail"]
    connection.close()
