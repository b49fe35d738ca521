import pytest

from loregraph.errors import Invalid, TooLarge
from loregraph.lore.calendar import Calendar, read_date
from readers.reading import Read


def tree(lines, charset="UTF-8"):
    lines = lines.encode() if isinstance(lines, str) else lines
    body = lines.replace(b"|", b"\r\n")
    return Read(b"0 HEAD\r\n1 CHAR %b\r\n%b\r\n0 TRLR" % (charset.encode(), body), "tree")


def family(child="", link="", second="1 SEX F"):
    people = f"0 @C@ INDI|1 NAME Cy{child}|0 @H@ INDI|1 NAME Hal|1 SEX M|0 @W@ INDI|1 NAME Wyn"
    return tree(f"{people}|{second}|0 @F@ FAM|1 HUSB @H@|1 WIFE @W@|1 CHIL @C@{link}")


@pytest.mark.parametrize(
    ("charset", "name"),
    [
        *[("ANSEL", b"Ren\xe2ee"), ("ANSEL", b"Ren\xe2|2 CONC ee"), ("ANSI", b"Ren\xe9e")],
        *[("ANSEL", "Renée".encode()), ("IBMPC", b"Ren\x82e"), ("UTF-8", b"Ren\xe9e")],
    ],
)
def test_encodings(charset, name):
    assert tree(b"0 @I1@ INDI|1 NAME " + name, charset).entities[0].ref.name == "Renée"


def test_names_and_notes():
    read = tree(
        "0 @I1@ INDI|1 NAME Edward_VII /Wettin/|2 NICK Bertie|1 NOTE A lo|2 CONC ng |2 CONC day."
        "|2 CONT me@@home|1 OCCU King|1 NOTE @N1@|0 @I2@ INDI|1 NAME //|0 @N1@ NOTE Shared."
        "|0 @N2@ SNOTE Loose."
    )
    edward, nameless = read.entities
    assert (edward.ref.name, edward.ref.key, edward.aliases) == (
        "Edward VII Wettin",
        "I1",
        ("Bertie",),
    )
    assert edward.description == "Note: A long day.\nme@home\nOccupation: King\nNote: Shared."
    assert nameless.ref.name == "Unnamed I2"
    assert [document.text for document in read.documents] == ["Loose."]


@pytest.mark.parametrize(
    ("written", "date"),
    [
        *[("ABT    1032", "ABT 1032"), ("44 B.C.", "44 BC"), ("BEF 44 BCE", "BEF 44 BC")],
        *[("12 MAR 1699/00", "12 MAR 1699/1700"), ("FROM 1030 TO 1034", "BET 1030 AND 1034")],
        *[("FROM 1030", "AFT 1030"), ("TO 1030", "BEF 1030"), ("INT 1032 (winter)", "1032")],
        *[("@#DJULIAN@ 1 JAN 1032", "1 JAN 1032"), ("BET 1030 AND 1034", "BET 1030 AND 1034")],
    ],
)
def test_dates_become_story_dates(written, date):
    assert tree(f"0 @I1@ INDI|1 BIRT|2 DATE {written}").claims[0].object == date
    read_date(date, Calendar())


@pytest.mark.parametrize("written", ["10 JAN", "@#DHEBREW@ 5785"])
def test_what_is_no_story_date_stays_as_typed(written):
    assert tree(f"0 @I1@ INDI|1 BIRT|2 DATE {written}").claims[0].object == written


def test_a_second_birth_is_disputed_and_an_undated_death_still_counts():
    read = tree("0 @I1@ INDI|1 BIRT|2 DATE 990|1 BIRT|2 DATE 995|1 DEAT Y")
    assert [(c.predicate, c.object, c.truth, c.place) for c in read.claims] == [
        ("born_in", "990", None, "line 4"),
        ("born_in", "995", "DISPUTED", "line 6"),
        ("is_dead", None, None, "line 8"),
    ]


def test_a_title_is_bounded_only_by_exact_dates():
    read = tree("0 @I1@ INDI|1 TITL King|2 DATE FROM 1010 TO 1032|1 TITL Duke|2 DATE FROM ABT 990")
    assert [(c.valid_from, c.valid_until, c.notes) for c in read.claims] == [
        *[("1010", "1032", None), (None, None, "FROM ABT 990")]
    ]


@pytest.mark.parametrize(
    ("changes", "predicates"),
    [
        ({}, ["has_father", "has_mother"]),
        ({"child": "|1 FAMC @F@|2 PEDI ADOPTED"}, ["adopted_by", "adopted_by"]),
        ({"child": "|1 FAMC @F@|2 PEDI foster"}, ["fostered_by", "fostered_by"]),
        ({"child": "|1 ADOP|2 FAMC @F@|3 ADOP HUSB"}, ["adopted_by", "has_mother"]),
        ({"link": "|2 _FREL Step|2 _MREL Natural"}, ["raised_by", "has_mother"]),
        ({"second": "1 SEX M"}, ["has_parent", "has_parent"]),
    ],
)
def test_parentage(changes, predicates):
    assert [s for s in family(**changes).statements if s[1] != "gender"] == [
        *[("Hal", "married_to", "Wyn"), ("Cy", predicates[0], "Hal"), ("Cy", predicates[1], "Wyn")]
    ]


@pytest.mark.parametrize(
    ("sex", "genders"), [("M", ["male"]), ("f", ["female"]), ("X", ["other"]), ("U", []), ("?", [])]
)
def test_sex_is_a_gender(sex, genders):
    assert tree(f"0 @I1@ INDI|1 NAME Al|1 SEX {sex}").statements == [
        ("Al", "gender", gender) for gender in genders
    ]


def test_what_is_confidential_is_secret():
    read = tree("0 @I1@ INDI|1 RESN confidential|1 BIRT|2 DATE 990")
    assert [row.secret for row in read.rows] == [True, True]


def test_faults_are_reported_by_line():
    read = tree("0 @I1@ INDI|1 NAME Al|rubbish|1 FAMC @F9@|0 @I1@ INDI|1 NAME Bo")
    assert [entity.ref.name for entity in read.entities] == ["Al"]
    assert sorted(remark.place for remark in read.skipped) == ["line 5", "line 6", "line 7"]


def test_a_file_that_was_cut_short_is_refused():
    with pytest.raises(Invalid, match=r"line 2.*cut short"):
        Read("0 HEAD\n0 @I1@ INDI\n1 BIRT\n2 DATE 10", "tree.ged")


def test_a_shared_note_cannot_multiply_without_bound():
    with pytest.raises(TooLarge):
        tree(f"0 @N@ NOTE {'a' * 100_000}|0 @I1@ INDI" + "|1 NOTE @N@" * 3000)
