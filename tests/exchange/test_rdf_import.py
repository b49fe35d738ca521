import socket

import pytest

from loregraph import Invalid

PREFIXES = """@prefix : <http://example.org/> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> .
"""


def test_plain_triples_become_true_claims_through_the_gate(desk):
    report = desk.load(
        PREFIXES
        + """:P1 a owl:ObjectProperty ; rdfs:label "father" .
        :a a :Character ; rdfs:label "Aldren le roi"@fr, "Aldren"@en ; :P1 :Old_Bran ;
            :bornIn 990, 991 ; :isAlive false ; :motto "Old Bran" .
        [] rdf:subject :a ; rdf:predicate :fears ; rdf:object "water" .""",
        "lore.ttl",
    )
    assert [(c.text, c.truth_status, bool(c.object_entity_id)) for c in desk.claims()] == [
        ("Aldren has the father Old Bran", "CANON_TRUE", True),
        ("Aldren was born in 990", "CANON_TRUE", False),
        ("Aldren is alive", "CANON_FALSE", False),
        ("Aldren motto Old Bran", "CANON_TRUE", False),
        ("Aldren fears water", "UNKNOWN", False),
    ]
    aldren = desk.entity("Aldren")
    assert (aldren.type, aldren.aliases) == ("Character", ("Aldren le roi",))
    assert [conflict.place for conflict in report.conflicts] == ["<http://example.org/a>"]
    assert "ObjectProperty (1)" in report.skipped[0].reason


def test_nothing_is_fetched(desk):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/x"
        with pytest.raises(Invalid, match="never fetched"):
            desk.load(f'{{"@context": "{url}", "@id": "urn:a", "name": "A"}}', "a.json")
        with pytest.raises(Invalid, match="never fetched"):
            desk.load(f'<!DOCTYPE r [<!ENTITY e SYSTEM "{url}">]><rdf:RDF>&e;</rdf:RDF>', "a.rdf")
        desk.load(PREFIXES + f":o a owl:Ontology ; owl:imports <{url}> .", "a.ttl")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("text", "filename", "cause"),
    [
        (PREFIXES + ":a :b .", "a.ttl", r"a\.ttl: it is not valid Turtle.* line 4"),
        (PREFIXES, "a.ttl", "no triples"),
        (PREFIXES + ":a :b " + "<<( :a :b " * 50_000, "a.ttl", "quotes triples"),
        ('{"@graph":' * 50_000, "a.jsonld", "deep"),
        ("<html></html>", "a.rdf", "rdf:RDF"),
    ],
    ids=["syntax", "empty", "quoted", "deep", "html"],
)
def test_a_bad_file_is_refused_with_its_cause(desk, text, filename, cause):
    with pytest.raises(Invalid, match=cause):
        desk.load(text, filename)
