import pytest

from loregraph.errors import BadQuery

EVERY_MISSPELLING = " ".join(f"ser{letter}ice" for letter in "abcdefghijklmnopqrstuvwxyz")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { SERVICE <URL> { ?s ?p ?o } }",
        "ASK { sErViCe silent <URL> { ?s ?p ?o } }",
        "ASK { SERVICESILENT<URL>{ ?s ?p ?o } }",
        "ASK { OPTIONAL { ?s ?p 1SERVICE<URL>{ ?s ?p ?o } } }",
        "ASK { ?s ?p ?o.SERVICE#comment\n<URL>{ ?s ?p ?o } }",
        "ASK { BIND(<URL> AS ?where) SERVICE?where { ?s ?p ?o } }",
        "ASK { FILTER EXISTS { SELECT * { SERVICE <URL> { ?s ?p ?o } } } }",
        "PREFIX : <URL> CONSTRUCT { ?s ?p ?o } { SERVICE:x { ?s ?p ?o } }",
        "PREFIX : <URL> PREFIX trueSERQICE: <urn:x> ASK { ?s ?p trueSERVICE:x { ?a ?b ?c } }",
        "ASK { FILTER(1<2)SERVICE#>\n<URL> { ?s ?p ?o } }",
        f"# {EVERY_MISSPELLING}\nASK {{ SERVICE <URL> {{ ?s ?p ?o }} }}",
    ],
)
def test_service_is_refused(bench, listener, query):
    with pytest.raises(BadQuery, match=r"SERVICE is not allowed|not valid at line 1"):
        bench.run(query.replace("URL", listener))


@pytest.mark.parametrize("word", ["SERVICE", "service silent", "SERVICESILENT"])
def test_the_refusal_names_service_and_its_place(bench, listener, word):
    with pytest.raises(BadQuery, match=r"line 2, column 3\. SERVICE is not allowed"):
        bench.run(f"SELECT * {{\n  {word} <{listener}> {{ ?s ?p ?o }} }}")


@pytest.mark.parametrize("word", [r"\u0053ERVICE", r"SER\u0056ICE", r"ser\U00000076ic\u0065"])
def test_service_written_with_escapes_is_refused(bench, listener, word):
    with pytest.raises(BadQuery, match="line 1, column 7"):
        bench.run(f"ASK {{ {word} <{listener}> {{ ?s ?p ?o }} }}")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT ?service { ?s lore:in_service ?service } # SERVICE <urn:x> {}",
        'SELECT ?o { ?s ?p ?o FILTER(?o = "the Secret Service") }',
        r'SELECT ?o { ?s ?p ?o FILTER(?o = "the Secret Ser\u0076ice") }',
        "PREFIX service: <https://w3id.org/loregraph/lore#> SELECT ?o { ?s service:in_service ?o }",
        "SELECT ?serqice { _:service lore:in_service ?service BIND(?service AS ?serqice) }",
        "SELECT ?o { ?s lore:in_service ?o FILTER(?o != '''\nSERVICE <urn:x> {}'''@en-service) }",
    ],
)
def test_the_word_service_is_an_ordinary_word(bench, query):
    assert bench.values(query) == ["the Secret Service"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * { ?s ?p ?o }",
        "SELECT * FROM <urn:uuid:elsewhere> { ?s ?p ?o }",
        "SELECT * FROM NAMED <urn:uuid:elsewhere> { GRAPH ?g { ?s ?p ?o } }",
        "SELECT * FROM <URL> FROM NAMED <URL> { ?s ?p ?o }",
        "SELECT * { GRAPH ?g { } }",
        "SELECT * { GRAPH <urn:uuid:elsewhere> { ?s ?p ?o } }",
        "SELECT ?o { BIND(<urn:uuid:elsewhere> AS ?g) GRAPH ?g { ?s lore:has_parent* ?o } }",
        "SELECT * { GRAPH ?g { SELECT * { ?s !rdf:type ?o } } }",
        "DESCRIBE <urn:uuid:aldren> FROM <urn:uuid:elsewhere>",
    ],
)
def test_a_query_cannot_leave_its_graphs(bench, listener, query):
    query = query.replace("URL", listener)
    body = bench.run(query).body
    assert b"hidden" not in body
    assert b"elsewhere" not in body


def test_the_other_world_is_there_for_whoever_is_given_it(bench):
    answer = bench.sandbox.run("SELECT * { ?s ?p ?o }", ["urn:uuid:elsewhere"], [], ["text/csv"])
    assert b"hidden" in answer.body


def test_no_graphs_means_nothing_not_everything(bench):
    query = "ASK { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
    assert bench.sandbox.run(query, [], [], ["text/csv"]).body == b"false"


@pytest.mark.parametrize(
    "update",
    [
        "INSERT DATA { <urn:a> <urn:b> 1 }",
        "# tidy up\nPREFIX select: <urn:x#>\ndelete where { ?s ?p ?o }",
        "WITH <urn:uuid:here> DELETE { ?s ?p ?o } WHERE { ?s ?p ?o }",
        "DROP ALL",
        "LOAD <URL>",
    ],
)
def test_an_update_is_refused_with_the_routes_to_use(bench, listener, update):
    with pytest.raises(BadQuery, match=r"read-only.*/claims"):
        bench.run(update.replace("URL", listener))
