import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from loregraph.ledger.index import Overlay
from loregraph.retrieval import embeddings as model
from loregraph.retrieval.embeddings import DEFAULT_MODEL, Embedder
from search.corpus import Corpus, Item

TALES = [
    Item(id=id, text=text, sequence=number)
    for number, (id, text) in enumerate(
        {
            "king": "The king drowned in the lake. His crown was never found.",
            "bread": "The baker sells fresh bread each morning.",
            "sheep": "Shepherds shear their flocks in spring.",
        }.items()
    )
]
PARAPHRASE = "Which monarch died underwater?"


found = Corpus.ids


def tales(embedder, file=None):
    embedder.wait(60)
    index = Corpus(TALES, embedder=embedder, file=file)
    assert embedder.wait(60)
    return index


def python(code, **variables):
    run = [sys.executable, "-c", f"from search.corpus import *\n{code}"]
    env = os.environ | variables
    return subprocess.run(
        run, env=env, cwd=Path(__file__).parents[1], capture_output=True, text=True, check=True
    ).stdout


def test_a_paraphrase_is_found_and_nonsense_is_not(embedder):
    index = tales(embedder)
    assert (index.pending, found(index, PARAPHRASE)) == (0, ["king"])
    assert found(index, "flurble gnax vorp") == found(index, "") == []


def test_private_text_lends_no_meaning(embedder):
    index = Corpus([Item("a", private=TALES[0].text)], embedder=embedder)
    embedder.wait(60)
    assert found(index, PARAPHRASE) == ["a"]
    assert found(index, PARAPHRASE, private=False) == []


def test_a_busy_model_blocks_nothing_and_a_new_rank_needs_no_embedding(embedder):
    index = tales(embedder)
    started, release = threading.Event(), threading.Event()
    embedder.submit(lambda: (started.set(), release.wait(30)))
    started.wait(30)
    try:
        index.put([replace(TALES[0], rank=1), replace(TALES[1], text="Skarl drums.")])
        assert (index.pending, embedder.wait(0)) == (1, False)
        assert found(index, "Skarl") == ["bread"]
        assert found(index, PARAPHRASE) == ["king"]
    finally:
        release.set()
    assert (embedder.wait(60), index.pending) == (True, 0)


def test_a_model_in_a_folder_and_its_cache_on_disk(embedder, tmp_path, monkeypatch):
    folder = model.fetch(DEFAULT_MODEL)[1].parent
    (tmp_path / "vectors.sqlite").write_text("damaged " * 100)
    first = Embedder(folder, tmp_path)
    tales(first)
    first.close()

    second = Embedder(str(folder), tmp_path)
    second.wait(60)
    embedded, embed = [], model.Model.embed
    monkeypatch.setattr(model.Model, "embed", lambda m, t: embedded.append(t) or embed(m, t))
    index = tales(second)
    assert (found(index, PARAPHRASE), embedded) == (["king"], [PARAPHRASE])
    second.close()
    assert (found(index, PARAPHRASE), found(index, "lake")) == ([], ["king"])


def test_what_is_edited_or_deleted_while_it_waits_gets_no_wrong_vector(embedder):
    index = Corpus(embedder=embedder)
    with index.index() as stored:
        index.put(TALES)
        overlay = Overlay(stored)
        overlay.put([index.entry(replace(TALES[0], rank=1))])
        index.search("lake", overlay=overlay)
        index.put([replace(TALES[1], text=TALES[0].text)], remove=["king", "sheep"])
    embedder.wait(60)
    index.put([TALES[1]])
    assert embedder.wait(60) and embedder.why_lexical is None
    assert found(index, PARAPHRASE) == []


def test_saved_vectors_are_used_at_once(embedder, tmp_path):
    first = tales(embedder, tmp_path / "index")
    first.stored.save()
    first.stored.close()
    index = Corpus(embedder=embedder, file=tmp_path / "index")
    assert (index.pending, found(index, PARAPHRASE)) == (0, ["king"])


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        (None, "there is no folder"),
        ([], "holds no model"),
        (["model.onnx", "tokenizer.json"], "does not run"),
    ],
)
def test_a_bad_folder_leaves_search_lexical_and_says_why(tmp_path, files, reason):
    for name in files or []:
        (tmp_path / name).write_text("not a model")
    embedder = Embedder(tmp_path / "absent" if files is None else tmp_path)
    index = tales(embedder)
    assert reason in embedder.why_lexical
    assert (index.pending, found(index, "lake")) == (0, ["king"])


@pytest.mark.slow
def test_offline_says_so(tmp_path):
    code = "e = Embedder(); e.wait(); print(e.why_lexical)"
    assert "offline" in python(code, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path))


@pytest.mark.slow
def test_off_imports_nothing():
    code = """import sys
e = Embedder("off")
Corpus(embedder=e).search("king")
print(e.why_lexical, {"onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules))"""
    assert python(code) == "Search is lexical only: embeddings are switched off. set()\n"


@pytest.mark.slow
def test_a_process_can_end_while_embedding(embedder):
    code = """e = Embedder()
print(e.why_lexical, e.loading)
e.wait()
index = Corpus(embedder=e)
index.put(Item(id=str(n), text=f"Tale {n}.") for n in range(2000))
print(index.pending > 0, e.loading)"""
    assert python(code) == "Search is lexical only: the model is still loading. True\nTrue False\n"
