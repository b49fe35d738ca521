import random
from dataclasses import replace

import pytest

from loregraph.ledger import index as index_module
from loregraph.ledger.index import Overlay
from search.corpus import Corpus, Item

WORDS = ["king", "lake", "drum", "crown", "wolf", "ship", "salt", "tower"]


def random_item(rng, number):
    return Item(
        id=str(number),
        text=". ".join(" ".join(rng.choices(WORDS, k=3)) for _ in range(rng.randrange(4))),
        names=rng.sample(WORDS, rng.randrange(2)),
        private=rng.choice(["", *WORDS]),
        private_names=rng.sample(WORDS, rng.randrange(2)),
        group=rng.choice([None, "x"]),
        span=(100 * number, 100 * number + rng.choice([50, 100, 150])),
        about=rng.sample("pqr", rng.randrange(3)),
        rank=rng.randrange(2),
        sequence=number,
    )


def random_question(rng):
    about = rng.choice([{}, {"named": ["p"], "near": ["q"]}])
    return {"question": " ".join(rng.sample(WORDS, 2)), **about}


def check_against_a_world_without_the_hidden(seed, steps, file=None, embedder=None):
    rng = random.Random(seed)
    index, items = Corpus(embedder=embedder, file=file), {}
    for _ in range(steps):
        added = [random_item(rng, number) for number in rng.sample(range(36), 8)]
        removed = [str(rng.randrange(36))]
        index.put(added, removed)
        items.pop(removed[0], None)
        items |= {item.id: item for item in added}
        if file and rng.random() < 0.4:
            index.stored.save()
            index.stored.close()
            index = Corpus(file=file)
        hidden, private = rng.sample(sorted(items), rng.randrange(len(items))), rng.random() < 0.5
        seen = [item for item in items.values() if item.id not in hidden]
        if not private:
            seen = [replace(item, private="", private_names=(), rank=0) for item in seen]
        alone, question = Corpus(seen, embedder=embedder), random_question(rng)
        assert embedder is None or embedder.wait(60)
        found = index.search(**question, without=hidden, private=private, ranked=private)
        assert list(found.items()) == list(alone.search(**question).items())


@pytest.mark.parametrize("seed", range(8))
def test_hidden_removed_and_unsaved_entries_move_no_score(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(index_module, "_BLOCK", 8)
    check_against_a_world_without_the_hidden(seed, steps=25, file=tmp_path / "index")


def test_nor_do_they_with_embeddings(embedder):
    check_against_a_world_without_the_hidden(seed=1, steps=10, embedder=embedder)


@pytest.mark.parametrize("seed", range(8))
def test_an_overlay_ranks_as_a_copy_would_and_leaves_the_index_alone(seed):
    rng = random.Random(seed)
    items = [random_item(rng, number) for number in range(30)]
    changed = [random_item(rng, number) for number in rng.sample(range(36), 10)]
    index, copy, question = Corpus(items), Corpus(items), random_question(rng)
    before, overlay = index.search(**question), Overlay(index.stored)
    overlay.put(list(map(index.entry, changed)))
    copy.put(changed)
    assert list(index.search(**question, overlay=overlay).items()) == list(
        copy.search(**question).items()
    )
    assert index.search(**question) == before != {}


def test_a_result_is_not_short_when_the_best_matches_are_filtered_out():
    best = [Item(f"b{n}", "drum", sequence=n) for n in range(2000)]
    index = Corpus(best, "Claim")
    index.put(Item(f"w{n}", "old worn drum", sequence=2000 + n) for n in range(400))
    index.put([], remove=[f"w{n}" for n in range(100)])
    found = index.ids("drum", without=[item.id for item in best], top_k=100)
    assert found == [f"w{n}" for n in range(100, 200)]
