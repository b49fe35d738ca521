"""What the same work costs without loregraph's gate."""

import tempfile
import time
from statistics import median

import pyoxigraph as ox
import pyshacl

import loregraph
from benchmarks import lore
from loregraph.ledger.encoding import project
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.rulebook import Rulebook
from loregraph.lore.statements import statements
from loregraph.rules.data_graph import data_graph
from loregraph.rules.owl import read_ontology, starter
from loregraph.rules.shapes import shapes_graph
from loregraph.store.terms import ntriples


def baselines(claims: int = 1000) -> tuple[float, float]:
    """Seconds for each claim: to insert its triples into Oxigraph, and to validate it by pySHACL.

    pySHACL gets the whole world at once, in Oxigraph, where it is faster than in rdflib.
    """
    rulebook = Rulebook(read_ontology(starter()), loregraph.Calendar())
    with loregraph.open(None, loregraph.Settings(embeddings="off")) as library:
        world = library.create_world("Baseline")
        world.files.import_file(lore.table(0, claims), "dynasties.csv")
        records = [
            ClaimRecord(**c.model_dump(include=set(ClaimRecord.model_fields)))
            for c in world.claims.page(limit=claims)
        ]
        entities = {entity.id: entity for entity in world.entities.page(limit=claims)}

    inserts = []
    with tempfile.TemporaryDirectory() as folder:
        store = ox.Store(folder)
        for record in records:
            own, plain, _ = project(record, rulebook)
            update = f"INSERT DATA {{ GRAPH <urn:example:world> {{ {ntriples(own + plain)} }} }}"
            start = time.perf_counter()
            store.update(update)
            inserts.append(time.perf_counter() - start)
        del store

    whole = ox.Store()
    every = [s for record in records for s in statements(record, rulebook)]
    whole.load(data_graph(every, entities, rulebook), ox.RdfFormat.N_TRIPLES)
    start = time.perf_counter()
    conforms, _, report = pyshacl.validate(whole, shacl_graph=shapes_graph(), allow_warnings=True)
    assert conforms, report
    return median(inserts), (time.perf_counter() - start) / claims
