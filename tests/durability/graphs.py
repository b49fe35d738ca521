"""What a store holds of a world, and what it should."""

import pyoxigraph as ox

from canon.author import triples
from loregraph.ledger import copying
from loregraph.ledger.encoding import project
from loregraph.store.terms import PREFIXES, ntriples

KEPT = {
    PREFIXES["lg"] + "record",
    PREFIXES["lg"] + "earlierRecord",
    PREFIXES["prov"] + "specializationOf",
}


def histories(library):
    """Every revision of every record of every world."""
    return {w.id: copying.histories(library.world(w.id)._ledger) for w in library.worlds()}


def check_derived(library, world_id):
    """Both graphs are, triple for triple, what the records would give if derived afresh."""
    ledger = library.world(world_id)._ledger
    living, gone = [], []
    for *_, record in copying.histories(ledger).values():
        projection = project(record, ledger.rulebook)
        (gone if record.gone else living).extend(projection.own)
        living.extend(projection.plain)
    world, history = triples(library, world_id)
    assert world == as_stored(living)
    assert {triple for triple in history if triple[1] not in KEPT} == as_stored(gone)


def as_stored(derived):
    """A store respells numbers and times."""
    store = ox.Store()
    store.load(ntriples(derived), ox.RdfFormat.N_TRIPLES, lenient=True)
    return {(q.subject.value, q.predicate.value, q.object.value) for q in store}
