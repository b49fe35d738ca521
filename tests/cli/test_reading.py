import re

import pytest

from loregraph.assets import asset

pytestmark = pytest.mark.usefixtures("demo")
RULER = "SELECT ?who ?type { ?who lore:ruler_of [] ; a ?type FILTER (?type != lg:Entity) }"


def test_a_query_shows_names_beside_ids_and_programs_get_whole_iris(cli):
    (row,) = cli("query", "Lakelands", RULER, "--json").json()["results"]["bindings"]
    id = row["who"]["value"].removeprefix("urn:uuid:")
    shown = cli("query", "Lakelands", RULER).out.splitlines()[1]
    assert shown == f"Queen Elin ({id[:8]})  lore:Character"
    assert f"urn:uuid:{id}" in cli("query", "Lakelands", RULER, "--format", "csv").out


def test_a_query_can_be_a_file_an_ask_or_a_graph(cli):
    assert "Osric Reed" in cli("query", "Lakelands", asset("examples/queries/01-ancestors.rq")).out
    assert cli("query", "Lakelands", "ASK { ?x lore:is_alive true }").out == "no\n"
    assert '"Wren"' in cli("query", "Lakelands", 'DESCRIBE ?x { ?x rdfs:label "Wren" }').out


@pytest.mark.parametrize(
    ("query", "message"),
    [("SELECT ?x { ?x", "line 1"), ("my queries/a.rq", "No such file"), ("\udcff {", "encoding")],
)
def test_a_bad_query_is_told(cli, query, message):
    ran = cli("query", "Lakelands", query)
    assert ran.code == 2 and message in ran.err


def test_the_guard_and_the_spy_are_told_different_things(cli):
    def told(name, *options):
        return cli("retrieve", "Lakelands", "Who killed King Aldren?", "--as", name, *options).out

    for options in (["--top-k", "20"], ["--prompt"]):
        guard, spy = told("hale", *options), told("Wren", *options)
        assert "killed by Karsk" in guard and "killed by Duke Corvin" not in guard
        assert "killed by Duke Corvin" in spy and "killed by Karsk" not in spy
        assert "CANON" not in guard + spy


def test_a_name_that_fits_several_lists_them(cli):
    ran = cli("retrieve", "Lakelands", "the lake", "--as", "Queen")
    assert ran.code == 2 and "Queen Elin" in ran.err and "Queen Maren" in ran.err


def test_retrieval_takes_a_policy_and_a_date(cli):
    asked = ("retrieve", "Lakelands", "Who rules the Lakelands?", "--top-k", "50")
    out = cli(*asked, "--at", "1020", "--policy", "canon-true-only").out
    assert re.findall(r"^(.*) rules The Lakelands", out, re.MULTILINE) == ["King Aldren"]
    assert "MYTHIC_SOURCE" not in out
    ran = cli(*asked, "--policy", "nice")
    assert ran.code == 2 and "STRICT_ONLY" in ran.err


def test_an_open_conflict_comes_first(cli):
    assert cli("retrieve", "Lakelands", "Where was Tam born?").out.startswith("[conflict:")


def test_relation_says_how_two_are_related_or_lists_the_ties_of_one(cli):
    assert cli("relation", "Lakelands", "Maren", "Elin").out == (
        "Queen Maren is Queen Elin's grandmother.\n"
    )
    listed = cli("relation", "Lakelands", "Elin", "--predicate", "grandmother", "--json").json()
    assert [each["text"] for each in listed] == ["Queen Maren is Queen Elin's grandmother"]
    assert "No such tie" in cli("relation", "Lakelands", "Elin", "--predicate", "cousin").out
    assert cli("relation", "Lakelands", "Elin", "Nobody").code == 2
    assert "Nothing has changed" in cli("ontology", "upgrade", "Lakelands").out


def test_a_policy_is_saved_used_printed_and_deleted(cli, demo):
    myths = "SELECT ?r { ?r lg:truth lg:IN_WORLD_TRUE }"
    assert cli("policy", "Lakelands", "myths", myths).code == 0
    assert cli("policy", "Lakelands").out.splitlines()[-1] == "myths"
    assert cli("policy", "Lakelands", "myths").out.strip() == myths
    found = cli("retrieve", "Lakelands", "Aldren", "--policy", "myths", "--json").json()
    assert {claim["truth_status"] for claim in found["claims"]} == {"IN_WORLD_TRUE"}
    assert cli("policy", "Lakelands", "myths", "--delete").code == 0
    assert "neither a name" in cli("policy", "Lakelands", "..", "--delete").err
    assert "no policy named" in cli("policy", "Lakelands", "myths").err
