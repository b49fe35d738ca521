import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from loregraph.lore.calendar import Calendar, read_date
from loregraph.lore.dates import NotADate, StoryDate

MONTHS = [{"name": "Thaw", "days": 10}, {"name": "Frost", "days": 20}]
AGES = [
    {"name": "First Age", "abbreviation": "FA"},
    {"name": "Second Age", "abbreviation": "SA", "starts": 591},
    {"name": "Third Age", "abbreviation": "TA", "starts": "SA 3442"},
]


def length(text, calendar):
    date = read_date(text, calendar)
    return date.last - date.first + 1


def test_own_months_bring_no_leap_rule_and_no_eras():
    calendar = Calendar(months=MONTHS)
    assert (calendar.leap, calendar.eras, length("4", calendar)) == (None, (), 30)


def test_eras_or_moments_alone_keep_the_default_months():
    chapters = Calendar(eras=[{"name": "Chapter"}], months=[], moments=None)
    assert read_date("Chapter 12", chapters) == read_date("12", Calendar())
    ides = Calendar(moments=[{"name": "the Ides", "date": "15 March 44 BC"}])
    assert read_date("the Ides", ides) == read_date("-43-03-15", Calendar())


def test_leap_rules():
    assert [length(f"Frost 10{n}", Calendar(months=MONTHS, leap=3)) for n in (1, 2)] == [20, 21]
    assert length("February 1900", Calendar(leap=4)) == 29
    assert length("2000", Calendar(leap=False)) == length("2000", Calendar(leap=None)) == 365
    feast = Calendar(months=[*MONTHS, {"name": "Feast", "days": 0}], leap={"every": 4, "days": 2})
    assert length("Feast 104", feast) == 2
    with pytest.raises(NotADate, match="Feast has 0 days"):
        read_date("Feast 105", feast)


def test_eras_follow_one_another():
    calendar = Calendar(eras=AGES)
    assert read_date("SA 3441", calendar).last + 1 == read_date("1 Third Age", calendar).first
    assert read_date("TA 2978", calendar).year == 590 + 3441 + 2978
    assert calendar.write(read_date("TA 2978", calendar).first) == "1 January 2978 TA"


@pytest.mark.parametrize("year_zero", [True, False])
@pytest.mark.parametrize("starts", [None, 0, 1, "1"])
def test_a_single_era_numbers_years_plainly(starts, year_zero):
    calendar = Calendar(eras=[{"name": "PR", "starts": starts}], year_zero=year_zero)
    assert [read_date(f"{year} PR", calendar).year for year in (-342, 93)] == [-342, 93]


@pytest.mark.parametrize("year_zero", [True, False])
@pytest.mark.parametrize("starts", [None, -1, 1])
@pytest.mark.parametrize("order", [1, -1])
def test_an_era_counts_down_to_the_next(order, starts, year_zero):
    eras = [{"name": "Before Conquest", "counts_down": True, "starts": starts}, {"name": "AC"}]
    calendar = Calendar(eras=eras[::order], year_zero=year_zero)
    assert read_date("Before Conquest 27", calendar) == read_date("-27", calendar)


def test_without_year_zero():
    calendar = Calendar(year_zero=False)
    assert read_date("44 BC", calendar) == read_date("-44", calendar)
    assert read_date("-1", calendar).last + 1 == read_date("1", calendar).first
    with pytest.raises(NotADate, match="no year 0"):
        read_date("0", calendar)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"months": [*MONTHS, {"name": "THAW", "days": 3}]}, '"THAW" names two'),
        ({"eras": [{"name": "March"}]}, '"March" names two'),
        ({"months": [{"name": "1st", "days": 3}]}, "told from a number"),
        ({"months": [{"name": "Thaw", "days": 0}]}, "has no days"),
        ({"months": MONTHS * 201}, "at most 400"),
        ({"leap": {"month": "Thaw"}}, '"Thaw" is not in months'),
        ({"leap": {"every": 4, "except_every": 10}}, "multiple of every"),
        ({"leap": {"unless_every": 400}}, "needs an except_every"),
        ({"eras": [{"name": "A"}, {"name": "B"}]}, "needs starts"),
        ({"eras": [{"name": "A", "starts": 9}, {"name": "B", "starts": 3}]}, "earliest first"),
        ({"eras": [{"name": "A", "starts": "15 March 3"}]}, "start of a year"),
        ({"eras": [{"name": "A", "starts": 10**30}]}, "too far off"),
        ({"moments": [{"name": "Fall", "date": "long ago"}]}, '"Fall" needs a date'),
        ({"moments": [{"name": "Fall", "date": "before Fall"}]}, '"Fall" needs a date'),
        ({"moments": [{"name": n, "date": 1} for n in ("Fall", "the fall")]}, "two moments"),
    ],
)
def test_mistakes_are_named(fields, message):
    with pytest.raises(ValidationError, match=message):
        Calendar(**fields)


def test_a_changed_copy_reads_by_its_own_rules():
    calendar = Calendar()
    assert length("2000", calendar) == 366
    assert length("2000", calendar.but(leap=None)) == 365
    assert {calendar, Calendar()} == {Calendar()}


@st.composite
def calendars(draw):
    names = ["Thaw", "Thaw's End", "The Long Dark", "Month 1", "Month 10", "霜月", "Aft-Yule"]
    names = draw(st.lists(st.sampled_from(names), min_size=1, unique=True))
    every = draw(st.integers(1, 9))
    leap = {"every": every, "except_every": every * 5, "unless_every": every * 15, "days": 3}
    starts = sorted(draw(st.lists(st.integers(-50, 50).filter(bool), max_size=3)))
    eras = [{"name": f"Age {'I' * n}", "starts": year} for n, year in enumerate(starts, 1)]
    if draw(st.booleans()):
        eras.insert(0, {"name": "Before All", "abbreviation": "B.A.", "counts_down": True})
    return Calendar(
        months=[{"name": name, "days": draw(st.integers(1, 120))} for name in names],
        leap=draw(st.sampled_from([None, every, leap])),
        eras=eras,
        year_zero=draw(st.booleans()),
    )


@settings(derandomize=True, max_examples=300, deadline=None)
@given(calendars(), st.integers(-20_000, 20_000) | st.integers(-(2**59), 2**59))
def test_round_trips(calendar, day):
    year = calendar.year_of(day)
    assert read_date(calendar.write(day), calendar) == StoryDate(day, day, year)
    whole = read_date(str(year), calendar)
    assert whole.first <= day <= whole.last
    assert calendar.year_of(whole.first - 1) < year < calendar.year_of(whole.last + 1)
    assert Calendar.model_validate_json(calendar.model_dump_json()) == calendar


def test_the_manuals_calendars_read_the_dates_under_them():
    page = (Path(__file__).parents[2] / "docs/guides/calendars.md").read_text(encoding="utf-8")
    examples = re.findall(r"```json\n(.*?)```\n\nThis reads (.*?)\n\n", page, re.DOTALL)
    assert len(examples) == page.count("```json") > 0
    for source, sentence in examples:
        calendar = Calendar(**json.loads(source))
        dates = [read_date(text, calendar) for text in re.findall("`(.*?)`", sentence)]
        assert dates
