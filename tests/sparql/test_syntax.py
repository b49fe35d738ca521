import pytest

from loregraph.errors import BadQuery
from loregraph.store.sandbox.syntax import spread
from loregraph.store.terms import PREFIXES


@pytest.mark.parametrize(
    "query, line, column, cause",
    [
        ("SELCT * { ?s ?p ?o }", 1, 1, "“SELCT” is not expected"),
        ("SELECT * {\n  ?s ?p }\nLIMIT 10", 2, 9, "“}” is not expected"),
        ("SELECT * {\r\n  ?s ?p ?o\r\n  ?a ?b ?c\r\n}", 3, 3, "“?a” is not expected"),
        ("SELECT * {\n  ?s foaf:name ?o .\n  ?a ?b ?c }", 2, 6, "prefix foaf: is unknown"),
        ("SELECT * { ?s rdfs:label/foaf:name ?o }", 1, 25, "prefix foaf: is unknown"),
        ("SELECT * { ?s rdfs:label '湖😀é' ! }", 1, 32, "“!” is not expected"),
        ("# a service\nSELECT ?service { ?service ?p ?o } LIMIT x", 2, 42, "“x” is not"),
        ("SELECT * { ?s ?p '''a\nb''' ?x }", 2, 6, "“?x” is not expected"),
        ("SELECT * { ?s ?p ?o FILTER(?o = ) }", 1, 33, "“)” is not expected"),
        ("SELECT * { <aldren> ?p ?o }", 1, 12, "“<aldren>” is not expected"),
        ("SELECT * { ?s ?p “Aldren” }", 1, 18, "is not expected"),
        ('SELECT * {\n  ?s ?p "Aldren }\nLIMIT 1', 2, 9, "is not closed"),
        ("SELECT * {\n  ?s ?p ?o\n", 2, 11, "ends too soon"),
        ("SELECT ?s { ?s ?p ?o } GROUP BY ?p", 1, 35, "variable that is unbound"),
        ("\ufeffASK { ? }", 1, 7, "“?” is not expected"),
    ],
)
def test_a_syntax_error_has_its_place_as_typed(bench, query, line, column, cause):
    with pytest.raises(BadQuery) as refusal:
        bench.run(query)
    assert f"line {line}, column {column}." in str(refusal.value)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT(COUNT(DISTINCT*)AS?n){?s(rdfs:label|^lore:a/lore:b)+[lore:c?o];!(rdf:type)()}",
        """ASK{?s?p"a"@en,'b'^^xsd:string,'''c'd''',-1.5e3,lore:a\\,b,lore:%41,<urn:a#b,c>.}""",
        "ASK{FILTER(1<=2&&3>=2||1/2!=-1&&!BOUND(?x)&&?a<?b)FILTER NOT EXISTS{?s(lore:a)??o}}",
        'PREFIX a:<urn:a> SELECT(GROUP_CONCAT(?o;SEPARATOR=", ")AS?n){?s a:b ?o}#end',
    ],
)
def test_spreading_a_query_adds_no_error_of_its_own(bench, query):
    assert bench.run(spread(query)) == bench.run(query)


@pytest.mark.parametrize("prefix", PREFIXES)
def test_known_prefixes_need_no_declaration(bench, prefix):
    assert bench.values(f"SELECT ({prefix}:x AS ?x) {{}}") == [PREFIXES[prefix] + "x"]


def test_a_declared_prefix_wins(bench):
    assert bench.values("PREFIX lore: <urn:mine:> SELECT (lore:x AS ?x) {}") == ["urn:mine:x"]


@pytest.mark.parametrize(
    "query, cause",
    [
        ("", "empty"),
        (" # only a comment\n", "empty"),
        ("SELECT (<urn:guess>(1) AS ?x) {}", "<urn:guess> is not supported"),
        ("ASK { ?s ?p '\ud800' }", "cannot be run"),
        pytest.param("ASK { x:y #" + "PREFIX" * 30_000, "prefix x: is unknown", id="long comment"),
        ("ASK { \x00 }", "line 1, column 7"),
    ],
)
def test_other_bad_queries_say_why(bench, query, cause):
    with pytest.raises(BadQuery, match=cause):
        bench.run(query)
