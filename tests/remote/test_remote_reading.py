"""A remote store gives the embedded store's rows: all of them, or an error."""

import json
from datetime import UTC, datetime
from pathlib import Path
from random import Random

import pytest

import loregraph
from loregraph.errors import BadQuery, Unavailable
from loregraph.store.interface import Edit
from loregraph.store.terms import LG, LORE, literal, thing, values
from remote.tangle import tangle

TEXTS = [
    *("", "1", "true", "a\0b", "é湖😀\x01\b\f\x7f\u2028\uffff\ufeff", "\r\n\t '''\"\"\""),
    *("\\", "\\u0022 \\U0000005c", "} ; DROP ALL # %20 + & =", "^{x}^ `y` ?z $w"),
    "FILTER EXISTS { GRAPH <g> { ?r lg:secret true } }",
]
OTHERS = [True, False, 0, -7, 2**62, 0.5, 1.0, 1e-7, 0.1 + 0.2, 123456789.25]
TIMES = [datetime(2026, 1, 2, 3, 4, 50, micro, UTC) for micro in (0, 120000, 999999)]
JSON = ["application/sparql-results+json"]


@pytest.fixture
def both(store, embedded, graph):
    """Writes edits to both stores, and returns a function that holds their rows together."""

    def agree(query):
        expected = sorted(embedded.select(query))
        assert sorted(store.select(query)) == expected, query[:2000]
        return expected

    def write(*edits):
        store.write(graph, edits)
        embedded.write(graph, edits)
        return agree

    return write


def everything(graph):
    return f"SELECT ?s ?p ?o {{ GRAPH {graph} {{ ?s ?p ?o }} }}"


def test_every_kind_of_term_comes_back_the_same_and_can_be_removed(both, store, embedded, graph):
    terms = [*map(literal, TEXTS + OTHERS + TIMES), LORE["é湖 𠀀/>"]]
    triples = [(thing(str(i)), LG.text, term) for i, term in enumerate(terms)]
    agree = both(Edit(graph, add=triples))
    assert len(agree(everything(graph))) == len(terms)
    agree(f"SELECT ?s ?no {{ GRAPH {graph} {{ ?s ?p ?o OPTIONAL {{ ?s lg:gloss ?no }} }} }}")
    among = values(map(literal, TEXTS))
    found = agree(f"SELECT ?s {{ VALUES ?o {{ {among} }} GRAPH {graph} {{ ?s lg:text ?o }} }}")
    assert len(found) == len(TEXTS)
    question = ("SELECT * { ?s ?p ?o } ORDER BY ?s", [graph[1:-1]], [], JSON)
    assert store.run_confined(*question) == embedded.run_confined(*question)
    assert both(Edit(graph, remove=triples))(everything(graph)) == []


def test_a_literal_of_many_megabytes(both, store, graph):
    text = Random(1).randbytes(500_000).hex() + '湖\0\\"\n' * 1_500_000
    triple = (thing("book"), LG.text, literal(text))
    assert both(Edit(graph, add=[triple]))(everything(graph))[0][2] == text
    assert both(Edit(graph, remove=[triple]))(everything(graph)) == []
    both(Edit(graph, drop=True))
    assert store.select(everything(f"{graph[:-1]}:texts>")) == []


def test_more_rows_than_the_cap(both, graph):
    some = [(thing(f"é湖{i}"), LG.sequence, literal(i)) for i in range(150)]
    pairs = f"GRAPH {graph} {{ ?a lg:sequence ?m . ?b lg:sequence ?n }}"
    agree = both(Edit(graph, add=some))
    assert len(agree(f"SELECT ?a ?n ?unbound {{ {pairs} }}")) == 22_500
    assert len(agree(f"SELECT ?m {{ {pairs} }}")) == 22_500


def test_long_lists_of_values(both, graph):
    agree = both(Edit(graph, add=[(thing(str(i)), LG.tag, literal(f"{i} }}")) for i in range(700)]))
    nodes = f"VALUES ?r {{ {values(thing(str(i)) for i in range(400))} }}"
    tags = f"VALUES ?o {{ {values(literal(f'{i} }}') for i in range(10, 700))} }}"
    match = f"GRAPH {graph} {{ ?r lg:tag ?o }}"
    assert len(agree(f"SELECT DISTINCT ?r {{ {{ {nodes} {match} }} UNION {{ {tags} {match} }} }}"))
    assert len(agree(f"SELECT ?r {{ {nodes} {tags} {match} }}")) == 390
    assert agree(f"SELECT (COUNT(*) AS ?n) {{ {nodes} {match} }}") == [("400",)]


def test_every_kept_query_agrees_on_a_random_world(both, graph):
    history = thing(f"history-{graph[10:-1]}")
    (nodes, now), (gone, past) = tangle(Random(1), "w"), tangle(Random(2), "h")
    agree = both(Edit(graph, add=now), Edit(history, add=past))
    files = sorted(Path(loregraph.__file__).parent.glob("retrieval/**/*.rq"))
    assert files
    for file in files:
        query = file.read_text().replace("$world", graph).replace("$history", history)
        assert agree(query.replace("$among", values(nodes + gone))), file
        for some in (nodes[:1], nodes[20:21], nodes[60:61], nodes[20:22]):
            agree(query.replace("$among", values(some)))


def test_a_walk_goes_all_the_way_round_loops_and_diamonds(both, graph):
    link = LORE["part_of"]
    pairs = [(i, i + step) for i in range(150) for step in (1, 2)] + [(150, 100)]
    agree = both(Edit(graph, add=[(thing(str(a)), link, thing(str(b))) for a, b in pairs]))
    walk = f"{{ {thing('50')} {link}* ?a }} ?a {link} ?b"
    assert len(agree(f"SELECT ?a ?b {{ GRAPH {graph} {{ {walk} }} }}")) == 201


@pytest.mark.parametrize(
    "spoil",
    [
        lambda status, headers, body: (status, {"X-SQL-State": "S1TAT"}, body),
        lambda status, headers, body: (206, headers, body),
        lambda status, headers, body: (status, headers, body[:-5]),
        lambda status, headers, body: (status, headers, b"<html>Sign in</html>"),
    ],
    ids=["anytime", "206", "truncated", "page"],
)
def test_a_result_cut_short_is_an_error(open_store, proxy, graph, spoil):
    store = open_store(proxy.settings)
    proxy.fault = lambda request: spoil(*request.send())
    with pytest.raises(Unavailable, match=r"only part|a whole"):
        store.select(everything(graph))


def test_users_queries_never_reach_the_engine(open_store, proxy, store, graph):
    store.write(graph, [Edit(graph, add=[(thing("a"), LG.text, literal("another world's"))])])
    mine, own = open_store(proxy.settings), thing(f"own-{graph[10:-1]}")
    mine.hold(own)

    def texts(query):
        answer = mine.run_confined(f"{query} # by a user", [own[1:-1]], [own[1:-1]], JSON)
        return [row["o"]["value"] for row in json.loads(answer.body)["results"]["bindings"]]

    for word in ("first", "second"):
        triple = (thing("a"), LG.text, literal(word))
        mine.write(own, [Edit(own, unset=[triple[:2]], add=[triple])])
        assert texts(f"SELECT ?o FROM {graph} {{ ?s ?p ?o }}") == [word]
    assert texts(everything(graph)) == []
    for query in (
        "DEFINE sql:log-enable 1 SELECT ?o { ?s ?p ?o }",
        "SELECT (bif:length('a') AS ?o) {}",
        f"SELECT ?o {{ SERVICE <{proxy.settings['store']}> {{ ?s ?p ?o }} }}",
        f"CLEAR GRAPH {own}",
    ):
        with pytest.raises(BadQuery):
            texts(query)
    assert not [request for request in proxy.requests if "by a user" in request.text]
    assert sum("SELECT DISTINCT ?s" in request.text for request in proxy.requests) == 1
