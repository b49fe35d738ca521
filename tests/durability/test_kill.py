"""A real server is killed 50 times while it writes. Set LOREGRAPH_TEST_SEED for other moments."""

import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

import loregraph
from durability.child import serving
from durability.graphs import check_derived
from durability.writes import WRITES, send
from loregraph.lore.claim import ClaimRecord
from loregraph.retrieval.cards import Question

KILLS = {"single": 8, "batch": 8, "import": 8, "large import": 10, "resolution": 8, "ontology": 8}
SEED = os.environ.get("LOREGRAPH_TEST_SEED", "0")


def write_until_killed(client, write, prefix, tried, acknowledged):
    for number in count():
        tried.append(word := f"{prefix}x{number}x")
        try:
            write.make(client, "/worlds/Mere", word)
            acknowledged.append(word)
            if number % 4 == 0:
                send(client, "/worlds/Mere/retrieve", json={"query": word})
        except httpx.TransportError:
            return


def wait_for(condition, writer):
    while not condition():
        if writer.done():
            writer.result()
            pytest.fail("the server ended before it was killed")
        time.sleep(0.001)


def kill_during(folder, kind, prefix, chance):
    tried, acknowledged = [], []
    with ThreadPoolExecutor() as pool, serving(folder) as (process, client):
        writer = pool.submit(write_until_killed, client, WRITES[kind], prefix, tried, acknowledged)
        wait_for(lambda: len(tried) > 1, writer)
        if kind == "large import":
            wait_for((folder / "store.before").exists, writer)
        time.sleep(chance.uniform(0, 0.15))
        process.kill()
        writer.result()
    return tried, acknowledged


def found_by_search(world, word):
    found = world.retrieval.retrieve(Question(query=word, top_k=100))
    return {card.claim_id for card in found.claims if word in (card.predicate, card.object_text)}


@pytest.mark.parametrize(
    ("kind", "kills"),
    [("batch", 1), *(pytest.param(*each, marks=pytest.mark.slow) for each in KILLS.items())],
)
def test_no_acknowledged_write_is_lost_and_none_is_half_there(tmp_path, kind, kills):
    chance, kept, lost, interrupted_loads = random.Random(SEED + kind), [], [], 0
    with loregraph.open(tmp_path) as library:
        library.create_world("Mere")
    for kill in range(kills):
        tried, acknowledged = kill_during(tmp_path, kind, f"w{kill}", chance)
        interrupted_loads += (tmp_path / "store.before").exists()
        with loregraph.open(tmp_path) as library:
            world = library.world("Mere")
            there = [word for word in tried if WRITES[kind].is_there(world, word)]
            assert acknowledged and there in (acknowledged, tried)
            kept, lost = kept + there, lost + tried[len(there) :]
            claims = world._ledger.every(ClaimRecord)
            for word in tried[-3:]:
                living = [claim for claim in claims if claim.state in ("active", "staged")]
                said = {c.id for c in living if word in (c.predicate, c.object_text)}
                assert found_by_search(world, word) == said
            if kill == kills - 1:
                assert [w for w in kept + lost if WRITES[kind].is_there(world, w)] == kept
                check_derived(library, world.id)
                assert world.audit().conforms
    assert bool(interrupted_loads) == (kind == "large import")
