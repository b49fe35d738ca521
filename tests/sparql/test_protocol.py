"""The SPARQL 1.1 Protocol, spoken to a running server by the clients that people use."""

import io
import shutil
import subprocess
from dataclasses import dataclass
from uuid import uuid4

import httpx
import pytest
import SPARQLWrapper
from rdflib import RDF, RDFS, Dataset, Graph, Literal, Namespace, URIRef
from rdflib.plugins.stores.sparqlstore import SPARQLStore
from rdflib.query import Result

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:(rdflib|SPARQLWrapper)")

SD = Namespace("http://www.w3.org/ns/sparql-service-description#")
NAME = 'Maëlis "湖", 100% + more'
NAMES = "SELECT ?name { ?who a lg:Entity ; rdfs:label ?name }"
LABELS = "CONSTRUCT { ?who rdfs:label ?name } { ?who a lg:Entity ; rdfs:label ?name }"
DIRECT = {"Content-Type": "application/sparql-query"}
FORM = {"Content-Type": "application/x-www-form-urlencoded"}


@dataclass
class Endpoint:
    world: str
    url: str
    graph: str
    entity: URIRef


@pytest.fixture(scope="module")
def web():
    with httpx.Client() as web:
        yield web


@pytest.fixture
def new_endpoint(server, web):
    def make(name):
        world_id = web.post(f"{server.url}/worlds", json={"name": str(uuid4())}).json()["id"]
        world = f"{server.url}/worlds/{world_id}"
        entity = web.post(f"{world}/entities", json={"type": "Character", "canonical_name": name})
        iri = URIRef(f"urn:uuid:{entity.json()['id']}")
        return Endpoint(world, f"{world}/sparql", f"urn:uuid:{world_id}", iri)

    return make


@pytest.fixture
def endpoint(new_endpoint):
    return new_endpoint(NAME)


def names(response):
    assert response.status_code == 200, response.text
    return [row["name"]["value"] for row in response.json()["results"]["bindings"]]


def test_the_three_ways_to_send_a_query(web, endpoint):
    query = f"{NAMES[:-1]} FILTER(?name = '{NAME}') }}"
    for response in [
        web.get(endpoint.url, params={"query": query, "unknown": "ignored"}),
        web.post(endpoint.url, data={"query": query, "unknown": "ignored"}),
        web.post(endpoint.url, content=query, headers=DIRECT),
        web.post(endpoint.url, content=query.encode("utf-8-sig"), headers=DIRECT),
        web.post(endpoint.url, content=query.encode("utf-16"), headers=DIRECT),
    ]:
        assert names(response) == [NAME]
        assert response.headers["content-type"] == "application/sparql-results+json"
        assert "Accept" in response.headers["vary"]


def test_every_format(web, endpoint):
    def get(query, media_type):
        accept = {"Accept": f"image/png, {media_type};q=0.5, */*;q=0.1"}
        response = web.get(endpoint.url, params={"query": query}, headers=accept)
        assert response.headers["content-type"].partition(";")[0] == media_type
        return response.content

    for media_type, parser in {
        "application/sparql-results+json": "json",
        "application/sparql-results+xml": "xml",
        "text/csv": "csv",
        "text/tab-separated-values": "tsv",
    }.items():
        rows = Result.parse(io.BytesIO(get(NAMES, media_type)), format=parser)
        assert [str(row.name) for row in rows] == [NAME]
    for media_type in [
        "text/turtle",
        "application/n-triples",
        "application/rdf+xml",
        "application/ld+json",
    ]:
        graph = Graph().parse(data=get(LABELS, media_type), format=media_type)
        assert set(graph) == {(endpoint.entity, RDFS.label, Literal(NAME))}


def test_a_query_sees_the_write_just_before_it(web, endpoint):
    ask = {"query": "ASK { ?who lore:died_in 'Year 1032' }"}
    assert web.get(endpoint.url, params=ask).json()["boolean"] is False
    claim = {
        "subject_entity_id": endpoint.entity.removeprefix("urn:uuid:"),
        "predicate": "died_in",
        "object_text": "Year 1032",
    }
    assert web.post(f"{endpoint.world}/claims", json=claim).status_code == 201
    assert web.get(endpoint.url, params=ask).json()["boolean"] is True


def test_dataset_parameters_never_reach_another_world(web, endpoint, new_endpoint):
    here, other = endpoint.graph, new_endpoint("Hidden").graph
    in_graphs = "SELECT ?name { GRAPH ?g { ?who a lg:Entity ; rdfs:label ?name } }"
    for query, key in [(NAMES, "default-graph-uri"), (in_graphs, "named-graph-uri")]:
        for graphs, expected in [([], [NAME]), ([here, other], [NAME]), ([other], [])]:
            fields = {"query": query, key: graphs}
            direct = web.post(endpoint.url, params={key: graphs}, content=query, headers=DIRECT)
            assert names(direct) == expected
            assert names(web.get(endpoint.url, params=fields)) == expected
            assert names(web.post(endpoint.url, data=fields)) == expected


def test_a_bare_get_describes_the_service(web, endpoint):
    response = web.get(endpoint.url)
    assert response.headers["content-type"] == "text/turtle; charset=utf-8"
    # rdflib fetches it with an Accept header of its own.
    for graph in [Graph().parse(data=response.text), Graph().parse(endpoint.url)]:
        service = graph.value(None, RDF.type, SD.Service)
        assert graph.value(service, SD.endpoint) == URIRef(endpoint.url)
        assert len(list(graph.objects(service, SD.resultFormat))) == 8
        assert list(graph.objects(None, SD.name)) == [URIRef(endpoint.graph)]


def test_bad_requests_say_why(web, endpoint, listener):
    url, update = endpoint.url, "DELETE WHERE { ?s ?p ?o }"
    as_update = {"Content-Type": "application/sparql-update"}
    for response, status, detail in [
        (web.get(url, params={"query": "ASK {\n  ?s ?p }"}), 400, "line 2, column 9"),
        (web.get(url, params={"query": ""}), 400, "empty"),
        (web.get(url, params={"query": [NAMES, NAMES]}), 400, "2 queries"),
        (web.get(f"{url}?query=%FF"), 400, "UTF-8"),
        (web.post(url), 400, "0 queries"),
        (web.post(url, content=NAMES, headers=FORM), 400, "application/sparql-query"),
        (web.post(url, content=b"ASK {} #\xe9", headers=DIRECT), 400, "UTF-8"),
        (web.post(url, data={"query": f"ASK {{ SERVICE <{listener}> {{}} }}"}), 400, "SERVICE"),
        (web.get(url, params={"update": update}), 400, "/claims"),
        (web.post(url, data={"update": update}), 400, "/claims"),
        (web.post(url, data={"query": update}), 400, "/claims"),
        (web.post(url, content=update, headers=as_update), 400, "/claims"),
        (web.post(url, data={"query": "ASK " + "{" * 90_000}), 400, "nesting"),
        (web.post(url, data={"query": NAMES}, headers={"Accept": "text/turtle"}), 406, "text/csv"),
        (web.post(url, content=NAMES.ljust(300_000), headers=DIRECT), 413, "characters"),
        (web.post(url, content=NAMES.ljust(2**23 + 1), headers=DIRECT), 413, "8 MB"),
        (web.post(url, json={"query": NAMES}), 415, "application/sparql-query"),
    ]:
        assert (response.status_code, detail in response.json()["detail"]) == (status, True), detail
    assert names(web.get(url, params={"query": NAMES})) == [NAME]


def test_an_unknown_world_is_not_found(web, server):
    assert web.get(f"{server.url}/worlds/{uuid4()}/sparql").status_code == 404


def test_openapi_describes_the_protocol(web, server):
    routes = web.get(f"{server.url}/openapi.json").json()["paths"]["/worlds/{world_id}/sparql"]
    parameters = {each["name"] for each in routes["get"]["parameters"]}
    assert parameters == {"world_id", "query", "default-graph-uri", "named-graph-uri"}
    assert "application/sparql-query" in routes["post"]["requestBody"]["content"]
    assert "text/csv" in routes["post"]["responses"]["200"]["content"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "method, encoding", [("GET", "urlencoded"), ("POST", "urlencoded"), ("POST", "postdirectly")]
)
def test_sparqlwrapper(endpoint, method, encoding):
    client = SPARQLWrapper.SPARQLWrapper(endpoint.url, defaultGraph=endpoint.graph)
    client.setMethod(method)
    client.setRequestMethod(encoding)

    def ask(query, result_format):
        client.setQuery(query)
        client.setReturnFormat(result_format)
        return client.queryAndConvert()

    assert ask(NAMES, "json")["results"]["bindings"][0]["name"]["value"] == NAME
    assert ask(NAMES, "xml").getElementsByTagName("literal")[0].firstChild.data == NAME
    assert ask(NAMES, "csv").startswith('name\r\n"Maëlis'.encode())
    assert ask(NAMES, "tsv").startswith('?name\n"Maëlis'.encode())
    assert ask("ASK { ?who a lg:Entity }", "json")["boolean"] is True
    assert list(Graph().parse(data=ask(LABELS, "turtle")).objects()) == [Literal(NAME)]
    for result_format in ["xml", "json-ld"]:
        assert list(ask(LABELS, result_format).objects()) == [Literal(NAME)]
    with pytest.raises(SPARQLWrapper.SPARQLExceptions.QueryBadFormed, match="line 1, column 12"):
        ask("SELECT * { ! }", "json")


@pytest.mark.parametrize("method", ["GET", "POST", "POST_FORM"])
def test_rdflib_sparqlstore(endpoint, method):
    for result_format in ["xml", "json"]:
        store = SPARQLStore(endpoint.url, method=method, returnFormat=result_format)
        for graph in [Graph(store), Graph(store, URIRef(endpoint.graph)), Dataset(store)]:
            assert graph.value(endpoint.entity, RDFS.label) == Literal(NAME)
            assert [str(row[0]) for row in graph.query(NAMES)] == [NAME]
        assert [str(each) for each in store.contexts()] == [endpoint.graph]
    labels = Graph(SPARQLStore(endpoint.url, method=method)).query(LABELS)
    assert list(labels) == [(endpoint.entity, RDFS.label, Literal(NAME))]


def test_curl(endpoint, needs):
    needs(shutil.which("curl"), "curl is not installed")

    def curl(*arguments):
        command = ["curl", "--silent", "--fail", *arguments, endpoint.url]
        return subprocess.run(command, capture_output=True, check=True).stdout.decode()

    field = ["--data-urlencode", f"query={NAMES}"]
    direct = ["-H", "Content-Type: application/sparql-query; charset=UTF-8", "--data-binary", NAMES]
    for sending in [["--get", *field], field, direct]:
        assert (
            curl("-H", "Accept: text/csv", *sending) == 'name\r\n"Maëlis ""湖"", 100% + more"\r\n'
        )
    assert curl("-H", "Accept:", *field).startswith('{"head"')
    assert "rdfs:label" in curl("--data-urlencode", f"query={LABELS}")
