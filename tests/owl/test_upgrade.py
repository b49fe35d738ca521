"""An ontology from before kinship takes the starter's newer terms, and keeps what it had."""

import pytest
from rdflib import OWL, RDF, Graph, Literal, URIRef

import loregraph
from loregraph import ClaimDraft, Contradiction, EntityDraft
from loregraph.ledger.encoding import project
from loregraph.lore.statements import ANY, Key
from loregraph.rules.owl import read_ontology, starter
from loregraph.store.interface import Edit
from loregraph.store.terms import LG, PREFIXES, literal

HEAD = "".join(f"@prefix {name}: <{iri}> .\n" for name, iri in PREFIXES.items())
EARLY = f"""{HEAD}
# My own remark.
lore:Character a owl:Class .
lore:has_parent a owl:ObjectProperty ; owl:inverseOf lore:parent_of ; lg:objectIsParent true .
lore:parent_of a owl:ObjectProperty .
lore:sibling_of a owl:ObjectProperty, owl:SymmetricProperty, owl:IrreflexiveProperty .
lore:born_in a owl:DatatypeProperty ; skos:altLabel "age" .
<urn:mine#located_in> a owl:ObjectProperty ; skos:altLabel "father" .
"""


def people(world, *names):
    return [world.entities.add(EntityDraft(canonical_name=n, type="Character")).id for n in names]


def link(world, one, predicate, other, **more):
    draft = ClaimDraft(subject_entity_id=one, predicate=predicate, object_entity_id=other, **more)
    return world.claims.add(draft)


def test_an_upgrade_adds_what_is_lacking_and_changes_nothing_else(world, api):
    world.ontology.replace(EARLY)
    wren, tam, bram = people(world, "Wren", "Tam", "Bram")
    for child in (wren, tam):
        link(world, child, "has_parent", bram)
    world.ontology.replace(world.ontology.file().content)
    assert "cousin of" in world.ontology.lacks()
    preview = api.post("/ontology/upgrade?dry_run=true").json()
    assert (preview["changed"], preview["rules_lost"]) == (True, [])
    assert not world.relations.derived(wren, predicate="sibling_of")

    assert api.post("/ontology/upgrade").json()["changes"] == preview["changes"]
    assert world.relations.between(wren, tam).text == "Wren is Tam's sibling"
    text, predicate = world.ontology.file().content.decode(), world.ontology.predicate
    assert "# My own remark." in text
    assert (predicate("age").name, predicate("father").name) == ("born_in", "located_in")
    assert not (predicate("born_in").single_valued or predicate("located_in").transitive)
    assert predicate("sibling_of").irreflexive
    assert (None, RDF.type, OWL.IrreflexiveProperty) not in Graph().parse(data=text)
    assert (world.ontology.lacks(), api.post("/ontology/upgrade").json()["changed"]) == ([], False)


def test_the_starter_less_its_newer_terms_becomes_the_starter_again(world):
    graph, lg = Graph().parse(data=starter()), PREFIXES["lg"]
    for term in list(graph.subjects(URIRef(lg + "overridable"), Literal(True))):
        graph.remove((term, None, None)).remove((None, None, term))
    for rule in (OWL.propertyChainAxiom, *(URIRef(lg + n) for n in ("nouns", "usualLimit"))):
        graph.remove((None, rule, None))
    graph.remove((None, RDF.first, None)).remove((None, RDF.rest, None))
    world.ontology.replace(graph.remove((None, None, OWL.TransitiveProperty)).serialize())
    assert world.ontology.upgrade().not_enforced == []
    assert read_ontology(world.ontology.file().content.decode()) == read_ontology(starter())
    assert not world.ontology.upgrade().changed


def test_an_upgrade_passes_the_gate_and_can_be_undone(world):
    world.ontology.replace(EARLY)
    wren, bram, osk = people(world, "Wren", "Bram", "Osk")
    link(world, wren, "has_parent", bram)
    link(world, bram, "has_parent", osk)
    link(world, wren, "grandparent", osk, truth_status="CANON_FALSE")
    with pytest.raises(Contradiction, match="denies what follows"):
        world.ontology.upgrade()
    change = world.ontology.upgrade(on_conflict="stage")
    assert change.conflict_count == 1
    world.history.undo(change.action.id)
    assert (world.conflicts.page().total, "cousin of" in world.ontology.lacks()) == (0, True)


def test_a_store_whose_chains_were_never_followed_finds_its_denials(tmp_path):
    with loregraph.open(tmp_path) as library:
        world = library.create_world("Old")
        wren, bram, osk = people(world, "Wren", "Bram", "Osk")
        link(world, wren, "has_parent", bram)
        denial = link(world, wren, "has_ancestor", osk, truth_status="CANON_FALSE")
        ledger = world._ledger
        keys = {literal(Key(ANY, name, ANY, False).digest) for name in ledger.rulebook.derivable}
        records = ledger.gather({}, [denial.id, loregraph.lore.world.ONTOLOGY_ID])
        triples = [t for record in records for t in project(record, ledger.rulebook).own]
        newer = [t for t in triples if t[2] in keys or t[1] == LG.chained or "Transitive" in t[2]]
        ledger.write([Edit(ledger.graphs.world, remove=newer)])
    with loregraph.open(tmp_path) as library, pytest.raises(Contradiction):
        link(library.world("Old"), bram, "has_parent", osk)
