import pytest
from rdflib import Graph, Literal, Namespace, URIRef

from loregraph.sparql import NotAcceptable, Sparql

SD = Namespace("http://www.w3.org/ns/sparql-service-description#")
HERE, ELSEWHERE = "urn:uuid:here", "urn:uuid:elsewhere"


@pytest.fixture
def sparql(bench):
    return Sparql(bench.sandbox.run, bench.graph)


def test_select_gives_rows_in_the_order_selected(sparql):
    rows = sparql.query(
        "SELECT ?who ?name ?parent "
        "{ ?who rdfs:label ?name OPTIONAL { ?who lore:has_parent ?parent } } ORDER BY ?name"
    )
    assert [list(row.items()) for row in rows] == [
        [("who", "urn:uuid:aldren"), ("name", "King Aldren"), ("parent", "urn:uuid:maelis")],
        [("who", "urn:uuid:maelis"), ("name", "Maëlis 湖")],
    ]


@pytest.mark.parametrize(
    "written, value",
    [
        ("-312", -312),
        ('"7"^^xsd:long', 7),
        ("123456789012345678901234567890", 123456789012345678901234567890),
        ("0.5", 0.5),
        ("1e3", 1000.0),
        ("false", False),
        ('"1"^^xsd:boolean', True),
        ('"1032"', "1032"),
        ('"roi"@fr', "roi"),
        ('"many"^^xsd:integer', "many"),
        ('"2020-01-02"^^xsd:date', "2020-01-02"),
        ('BNODE("b")', "_:b"),
        ("<<( <urn:a> <urn:b> 1 )>>", "<<( urn:a urn:b 1 )>>"),
    ],
)
def test_values_are_plain_python(sparql, written, value):
    [row] = sparql.query(f"SELECT ({written} AS ?x) {{}}")
    assert row["x"] == value
    assert type(row["x"]) is type(value)


def test_ask_gives_a_bool(sparql):
    assert sparql.query("ASK { ?s lore:has_parent ?o }") is True
    assert sparql.query("ASK { ?s lore:has_moon ?o }") is False


def test_a_graph_is_readable_turtle(sparql):
    turtle = sparql.query("DESCRIBE <urn:uuid:aldren>")
    assert "lore:has_parent" in turtle
    objects = set(Graph().parse(data=turtle, format="turtle").objects())
    assert objects == {Literal("King Aldren"), URIRef("urn:uuid:maelis")}


@pytest.mark.parametrize(
    "default, named, counts",
    [
        ([], [], "4,4"),
        (["urn:x-rdflib:default"], [], "4,4"),
        ([HERE, HERE], [], "4,0"),
        ([], [HERE], "0,4"),
        ([ELSEWHERE, HERE], [HERE, ELSEWHERE], "4,4"),
        ([ELSEWHERE], [ELSEWHERE], "0,0"),
        (["not an IRI"], [], "0,0"),
    ],
)
def test_a_dataset_holds_nothing_but_this_world(sparql, default, named, counts):
    query = """SELECT (COUNT(?a) AS ?default) (COUNT(?b) AS ?named)
        { { ?a ?p ?o } UNION { GRAPH ?g { ?b ?p ?o } } }"""
    assert sparql.answer(query, ["text/csv"], default, named).body.decode().split()[1] == counts


def test_the_first_media_type_that_suits_the_form_is_used(sparql):
    accept = ["image/png", "application/n-triples", "text/csv", "text/turtle", "application/json"]
    assert sparql.answer("ASK {}", accept).media_type == "text/csv"
    assert sparql.answer("DESCRIBE <urn:a>", accept).media_type == "application/n-triples"
    with pytest.raises(NotAcceptable, match="text/turtle"):
        sparql.answer("DESCRIBE <urn:a>", ["text/csv"])


@pytest.mark.parametrize(
    "query", [r'SELECT ("\u0001" AS ?x) {}', "CONSTRUCT { <urn:a> <urn:uuid:123> 1 } {}"]
)
def test_ill_formed_xml_is_never_sent(sparql, query):
    with pytest.raises(NotAcceptable, match="XML cannot express"):
        sparql.answer(query, ["application/xml"])


def test_the_description_keeps_an_odd_url_as_data(sparql):
    answer = sparql.description('http://localhost/a"> {b}', ["text/html"])
    graph = Graph().parse(data=answer.body, format=answer.media_type)
    assert list(graph.objects(None, SD.endpoint)) == [URIRef("http://localhost/a%22%3E%20%7Bb%7D")]
    assert list(graph.objects(None, SD.name)) == [URIRef(HERE)]
