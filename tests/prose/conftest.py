import importlib.util
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def benchmark():
    """The benchmark's module, which holds the labelled sentences and their world."""
    path = Path(__file__).parents[2] / "benchmarks" / "prose.py"
    spec = importlib.util.spec_from_file_location("prose_benchmark", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="session")
def varn(library, benchmark):
    """That world, for tests that only read."""
    world = library.create_world("Varn")
    benchmark.fill(world)
    return world


@pytest.fixture
def ids(api):
    """A few entities in the test's own world, where Aldren died in 1032."""
    cast = {"Aldren": "Character", "Mira": "Character", "Ravenmoor": "Place", "Thornwick": "Place"}
    ids = {
        name: api.post("/entities", json={"type": kind, "canonical_name": name}).json()["id"]
        for name, kind in cast.items()
    }
    death = {"subject_entity_id": ids["Aldren"], "predicate": "died_in", "object_text": "Year 1032"}
    source = {"label": "The Annals", "place": "page 4"}
    return ids | {"death": api.post("/claims", json=death | {"source": source}).json()["id"]}


@pytest.fixture
def document(api):
    """`document(text)` gives the ids of a new document and of its snippets."""

    def add(text, chunking=None, **fields):
        body = {"mode": "STRICT", "kind": "CHRONICLE", "title": "Notes", "text": text} | fields
        id = api.post("/documents", json=body).json()["id"]
        return id, api.post(f"/documents/{id}/index", json=chunking).json()["snippet_ids"]

    return add
