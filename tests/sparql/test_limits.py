import pytest

from loregraph.errors import BadQuery, Invalid, TooLarge
from loregraph.store.sandbox import QueryLimits

NUMBERS = " ".join(str(n) for n in range(200))
PRODUCT = " ".join(f"VALUES ?{name} {{ {NUMBERS} }}" for name in "abcde")


def assert_still_answers(bench):
    assert bench.values("SELECT ?n { <urn:uuid:aldren> rdfs:label ?n }") == ["King Aldren"]


def test_a_slow_query_is_stopped(new_bench):
    bench = new_bench(seconds=0.5, memory_mb=4096)
    with pytest.raises(BadQuery, match=r"time limit of 0\.5 s.*selective"):
        bench.run(f"SELECT (COUNT(*) AS ?n) {{ {PRODUCT} }}")
    assert bench.workers() == []
    assert_still_answers(bench)


def test_a_greedy_query_is_stopped(new_bench):
    bench = new_bench(memory_mb=120, seconds=30)
    with pytest.raises(BadQuery, match="memory limit of 120 MB"):
        bench.run(f"SELECT * {{ {PRODUCT} }} ORDER BY ?a")
    assert_still_answers(bench)


@pytest.mark.parametrize("form", ["SELECT *", "CONSTRUCT { [] lore:counts ?a }"])
def test_an_endless_result_is_refused_not_cut_short(new_bench, form):
    bench = new_bench(result_mb=0.1)
    with pytest.raises(BadQuery, match=r"limit of 0\.1 MB.*LIMIT"):
        bench.run(f"{form} {{ VALUES ?a {{ {NUMBERS} }} VALUES ?b {{ {NUMBERS} }} }}")
    assert_still_answers(bench)


@pytest.mark.parametrize("media_type", ["text/csv", "application/json", "application/xml"])
@pytest.mark.parametrize("query", ["SELECT * { ?s ?p ?o }", "ASK {}"])
def test_the_result_limit_is_exact(bench, new_bench, query, media_type):
    size = len(bench.run(query, media_type).body)
    assert len(new_bench(result_mb=size / 1e6).run(query, media_type).body) == size
    with pytest.raises(BadQuery, match="larger than the limit"):
        new_bench(result_mb=(size - 1) / 1e6).run(query, media_type)


@pytest.mark.parametrize("opening, closing", ["{}", "()"])
def test_a_query_that_crashes_the_engine_harms_nothing(bench, opening, closing):
    with pytest.raises(BadQuery, match="nesting"):
        bench.run("ASK { ?s ?p " + "1 " * (opening == "{") + opening * 90_000 + closing * 90_000)
    assert_still_answers(bench)


def test_a_long_query_is_refused_before_any_work(new_bench):
    bench = new_bench(query_characters=1000)
    with pytest.raises(TooLarge, match="1,001 characters, past the limit of 1,000"):
        bench.run("ASK {}".ljust(1001))
    assert not bench.scratch.exists()


@pytest.mark.parametrize("limit", [{"seconds": 0}, {"workers": -1}, {"seconds": float("nan")}])
def test_a_limit_must_be_positive(limit):
    with pytest.raises(Invalid, match="above zero"):
        QueryLimits(**limit)
