import csv
import re
import zipfile
from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loregraph.lore.calendar import Calendar, read_date
from loregraph.lore.dates import DAWN, DOOM, NotADate, StoryDate

EARTH = Calendar()
MONTHS = "Dawnmarch Blossomveil Sunreach Emberwake Harvestshade Frostfall Nightveil Stardrift"
THELLADE = Calendar(
    months=[{"name": name, "days": 20} for name in MONTHS.split()],
    eras=[{"name": "PR"}],
    moments=[
        {"name": "the Sundering", "date": "3 Frostfall -500 PR"},
        {"name": "Fire and Ice", "date": 12},
        {"name": "After the Flood", "date": "about 40"},
    ],
)


def day(year, month=1, number=1):
    return date(year, month, number).toordinal()


def end(year):
    return day(year, 12, 31)


FORMS = {
    StoryDate(day(1032), end(1032), 1032): "1032|Year 1032|1032 AD|A.D. 1032|1032ce|1032.0| 1032 "
    "|1,032|in the year 1032|+1032|１０３２|01032|1032.",
    StoryDate(day(1032, 3), day(1032, 3, 31), 1032): "March 1032|1032-03|mar. 1032|March of 1032",
    StoryDate(day(1032, 3, 15), day(1032, 3, 15), 1032): "15 March 1032|March 15, 1032|15 MAR 1032"
    "|1032-03-15|the 15th of March, 1032|March 15th,1032|15-Mar-1032|1032/3/15|15. March 1032"
    "|1032-03-15 00:00:00|1032-03-15T09:30|15\u00a0March\n1032|15 March AD 1032",
    StoryDate(day(1022), end(1042), 1032, True): "about 1032|c. 1032|c.1032|ABT 1032|EST 1032"
    "|CAL 1032|circa 1032|~1032|c. AD 1032|c. A.D. 1032",
    StoryDate(day(1190, 5, 12), day(1210, 5, 12), 1200, True): "ABT 12 MAY 1200",
    StoryDate(DAWN, end(1032), 1032, True): "before 1032|BEF 1032|Bef. 1032|in or before 1032",
    StoryDate(day(1032), DOOM, 1032, True): "after 1032|AFT 1032",
    StoryDate(DAWN, end(1042), 1032, True): "before about 1032",
    StoryDate(day(1030), end(1034), 1030, True): "between 1030 and 1034|BET 1030 AND 1034|1030–1034"
    "|1030 - 1034|from 1030 to 1034|In or between 1030 AD and 1034 AD|1030/1034|1030 AD-1034 AD",
    StoryDate(day(1637), end(1638), 1637, True): "1637/1638|1637/38|1637/8|1637 or 1638",
    StoryDate(day(1699), end(1700), 1699, True): "1699/00",
    StoryDate(day(1093), end(1115), 1103, True): "ABT 1103/1105",
    StoryDate(day(1637, 3, 12), day(1638, 3, 12), 1637, True): "12 MAR 1637/1638",
    StoryDate(day(1640, 2, 29), day(1640, 2, 29), 1640, True): "29 FEB 1639/40",
    StoryDate(day(15, 3), day(15, 3, 31), 15): "March, Year 15|March 15 AD|0015-03",
}


@pytest.mark.parametrize(
    ("text", "expected"), [(text, want) for want, all in FORMS.items() for text in all.split("|")]
)
def test_forms(text, expected):
    assert read_date(text, EARTH) == expected


@pytest.mark.parametrize("text", ["44 BC", "44 B.C.", "44 b. c.", "44BCE", "−43", "–43", "-43.0"])
def test_bc_is_counted_as_in_iso_8601(text):
    assert read_date(text, EARTH) == read_date("-43", EARTH)
    assert read_date(text, EARTH).year == -43


@pytest.mark.parametrize("text", ["1 032", "1\u202f032 AD", "1'032", "1032,0", "1.032,00"])
def test_a_year_as_a_spreadsheet_formats_it(text):
    assert read_date(text, EARTH) == read_date("1032", EARTH)


def test_one_bc_is_followed_by_one_ad():
    assert read_date("1 BC", EARTH).last + 1 == read_date("1 AD", EARTH).first


@pytest.mark.parametrize("text", ["between 44 and 43 BC", "44/43 BC", "44 BC to 43"])
def test_both_ends_of_a_range_share_an_era(text):
    found = read_date(text, EARTH)
    assert found.first == read_date("44 BC", EARTH).first
    assert found.last == read_date("43 BC", EARTH).last


@pytest.mark.parametrize(
    ("text", "cause", "impossible"),
    [
        ("03/04/1032", "ambiguous", False),
        ("12-03-15", "ambiguous", False),
        ("March 15", "ambiguous", False),
        ("March 15,103", "ambiguous", False),
        ("between 10 and 15 March 1032", "ambiguous", False),
        ("10 JAN", "no year", False),
        ("the Long Night", "not a date", False),
        ("", "not a date", False),
        ("before", "not a date", False),
        ("10.000 BC", "write 10000 for the year", False),
        ("1.032", "ambiguous", False),
        ("50-10 BC", "not a date", False),
        ("1032.5", "not a date", False),
        ("1032/03", "not a date", False),
        ("03/1032", "not a date", False),
        ("1032 AC", "not a date", False),
        ("Marble 1032", "not a date", False),
        ("between 1034 and 1030", "earlier date first", False),
        ("29 February 1900", "February has 28 days", True),
        ("before 1748-02-30", "February has 29 days", True),
        ("0 March 1032", "March has 31 days", True),
        ("1032-13", "12 months", True),
        ("1032-00-01", "12 months", True),
        ("0 BC", "no year 0", True),
        ("-44 BC", "counts down", True),
        ("9" * 30, "too far off", True),
    ],
)
def test_refusals_name_the_text_and_the_cause(text, cause, impossible):
    for _ in range(2):
        with pytest.raises(NotADate, match=cause) as refusal:
            read_date(text, EARTH)
        assert f'"{text}"' in str(refusal.value)
        assert refusal.value.impossible is impossible


def test_a_number_too_long_for_python_is_no_date():
    with pytest.raises(NotADate, match="too long"):
        read_date("9" * 5000, EARTH)


def test_a_calendar_of_ones_own():
    assert read_date("15 Sunreach 212 PR", THELLADE) == StoryDate(33815, 33815, 212)
    assert read_date("03 Nightveil -342 PR", THELLADE) == StoryDate(-54757, -54757, -342)
    with pytest.raises(NotADate, match="Stardrift has 20 days"):
        read_date("24 Stardrift 93 PR", THELLADE)


def test_moments():
    sundering = read_date("3 Frostfall -500", THELLADE)
    assert read_date("THE SUNDERING", THELLADE) == read_date("Sundering", THELLADE) == sundering
    assert read_date("before the Sundering", THELLADE) == StoryDate(
        DAWN, sundering.last, -500, True
    )
    assert read_date("After the Flood", THELLADE) == read_date("c. 40", THELLADE)
    assert read_date("between Fire and Ice and 20 PR", THELLADE) == read_date("12 to 20", THELLADE)


def test_names_of_several_words_and_prefixes():
    names = ["Sun's Dawn", "Sun's Height", "Last Seed", "The Month of Ash"]
    calendar = Calendar(
        months=[{"name": name, "days": 30} for name in names], eras=[{"name": "4E"}]
    )
    assert read_date("17th of Last Seed, 4E 1", calendar).first == 77
    assert read_date("2 sun’s h. 1", calendar).first == 32
    assert read_date("the 1st of the Month of Ash, 1", calendar).first == 91
    with pytest.raises(NotADate, match="Sun's Dawn or Sun's Height"):
        read_date("2 Sun 1", calendar)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.dates())
def test_agrees_with_datetime(real):
    number = real.toordinal()
    for text in (real.isoformat(), f"{real.day} {real:%B} {real.year}", EARTH.write(number)):
        assert read_date(text, EARTH) == StoryDate(number, number, real.year)
    assert EARTH.year_of(number) == real.year


PIECES = "about before between and to - / . , 0 3 29 1032 -5 99999999999999999 Feb BC AD the ² ٣ +"


def test_any_text_is_a_range_or_a_refusal():
    piece, dates = st.sampled_from([*PIECES.split(), *" " * 12]) | st.text(max_size=2), set()

    @settings(derandomize=True, max_examples=600, deadline=None)
    @given(st.lists(piece, max_size=9))
    def read(pieces):
        with suppress(NotADate):
            found = read_date("".join(pieces), EARTH)
            assert DAWN <= found.first <= found.last <= DOOM
            dates.add(found)

    read()
    assert len(dates) > 3


def unreadable(texts, calendar):
    found = {}
    for text in texts:
        try:
            read_date(text, calendar)
        except NotADate as error:
            found[text] = error
    return found


def test_royal92(real_data):
    with (real_data / "royal92-claims.csv").open(encoding="utf-8") as file:
        texts = [row["object"] for row in csv.DictReader(file) if row["predicate"].endswith("_in")]
    assert list(unreadable(texts, EARTH)) == ["10 JAN"]


def test_thellade(real_data):
    with zipfile.ZipFile(real_data / "thellade-vault.zip") as vault:
        notes = "\n".join(vault.read(name).decode() for name in vault.namelist())
    texts = re.findall(r'(?m)^founded: "?([-\d][^"\n]*)', notes)
    refused = unreadable(texts, THELLADE)
    assert sorted(text.split()[:2] for text in refused) == [
        ["24", "Stardrift"],
        ["29", "Emberwake"],
    ]
    assert all(error.impossible for error in refused.values())
