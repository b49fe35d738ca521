import json
from datetime import datetime

import pytest

from loregraph.errors import Invalid
from loregraph.exchange.rows import ClaimRow, Ref
from readers.reading import Read, unzipped, workbook, zipped

HEAD = "subject,predicate,object"
CLEAN = f"{HEAD}\nÉowen,born_in,-312\nAldren,died_in,1032\n"
STATEMENTS = [("Éowen", "born_in", "-312"), ("Aldren", "died_in", "1032")]
SAVED = {
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "My world, by me\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "padding": CLEAN.replace(",", " , "),
    "letter case": CLEAN.replace(HEAD, "Subject,PREDICATE,Object"),
    "float year": CLEAN.replace("1032", "1032.0"),
    "guard": CLEAN.replace("-312", "'-312"),
    "header again": f"{CLEAN}\ufeff{HEAD}\n",
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_table_reads_the_same_however_it_was_saved(data):
    assert Read(data, "claims.csv").statements == STATEMENTS


@pytest.mark.parametrize("filename", ["claims.txt", "claims", ""])
def test_a_table_is_told_by_its_header(filename):
    assert Read(CLEAN.replace(",", "\t").encode("utf-16"), filename).statements == STATEMENTS


def test_every_long_form_column():
    cells = {
        **{"subject": "Aldren", "Subject Key": "k1", "subject_type": "Character"},
        **{"predicate": "ruler_of", "object": "None", "object_key": "k2", "object_type": "Realm"},
        **{"truth_status": "myth", "valid_from": "1010.0", "valid_until": "1032"},
        **{"claimed_by": "Mira", "source": "Ballad", "context": "north", "secret": "no"},
        **{"notes": "'=sic", "belief_prevalence": "80%", "known_by": "Mira; Bran"},
    }
    assert Read(",".join(cells) + "\n" + ",".join(cells.values()), "c.csv").rows == [
        ClaimRow(
            *["c.csv", "row 2", Ref("Aldren", "k1", "Character"), "ruler_of"],
            *[Ref("None", "k2", "Realm"), "IN_WORLD_TRUE", "1010", "1032", Ref("Mira"), "Ballad"],
            *["north", False, "=sic", 0.8, (Ref("Mira"), Ref("Bran"))],
        )
    ]


@pytest.mark.parametrize(
    ("word", "truth"),
    [
        *[("", None), ("Yes", "CANON_TRUE"), ("FALSE", "CANON_FALSE"), ("rumor", "UNKNOWN")],
        *[("Unknown", "UNKNOWN"), ("in-world true", "IN_WORLD_TRUE"), ("disputed", "DISPUTED")],
    ],
)
def test_truth_words(word, truth):
    assert Read(f"{HEAD},truth\nA,likes,B,{word}", "c.csv").claims[0].truth == truth


def test_yes_and_no_answer_a_yes_no_predicate():
    claims = Read(f"{HEAD}\nA,is_alive,\nA,alive,yes\nA,alive,no\nA,said,no", "c.csv").claims
    assert [(c.object, c.truth) for c in claims] == [
        *[(None, None), (None, None), (None, "CANON_FALSE"), ("no", None)]
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,born_in,?", "placeholder"),
        ("A,born_in,", "needs an object"),
        (",born_in,1", "no subject"),
        ("A,likes,B,perhaps", "not a truth status"),
        ("A,likes,B,,later", "whether it is secret"),
        ("A,likes,B,,,7", "belief_prevalence"),
        ("A,likes,B,,,,extra", "more cells"),
        ('A,likes,"B', "never closes"),
    ],
)
def test_a_bad_row_is_skipped_alone(row, cause):
    read = Read(f'{HEAD},truth,secret,belief_prevalence\n{row}\nC,likes,"D, E"\n', "c.csv")
    assert read.statements == [("C", "likes", "D, E")]
    [remark] = read.skipped
    assert remark.place == "row 2" and cause in remark.reason


def test_rows_are_numbered_as_a_spreadsheet_does():
    read = Read(f'Title\n\n{HEAD},mood\nA,said,"one\ntwo",sad\n"Red" Tom,likes,"x, y" \n', "c.csv")
    assert read.statements == [("A", "said", "one\ntwo"), ('"Red" Tom', "likes", "x, y")]
    assert [claim.place for claim in read.claims] == ["row 4", "row 5"]
    assert "'mood'" in read.skipped[1].reason


def test_a_cast_list():
    read = Read(
        "Name,Type,Aliases,Born,Alive,Allies,Motto,Secret\n"
        'Aldren,Character,"Al, Lake King",In or between 240 AC and 248 AC,no,"Mira, Bran",'
        '"Wait; then strike",is a ghost\n'
        "Mira,,,Unknown,,Bran; Kib,,yes\nBran\n",
        "cast.csv",
    )
    assert read.entities[0].aliases == ("Al", "Lake King")
    assert [entity.secret for entity in read.entities] == [None, True, None]
    assert [(c.predicate, c.object, c.truth, c.secret) for c in read.claims] == [
        ("Born", "In or between 240 AC and 248 AC", None, None),
        ("Alive", None, "CANON_FALSE", None),
        ("Allies", "Mira", None, None),
        ("Allies", "Bran", None, None),
        ("Motto", "Wait; then strike", None, None),
        ("Secret", "is a ghost", None, True),
        ("Allies", "Bran", None, True),
        ("Allies", "Kib", None, True),
    ]
    assert [remark.place for remark in read.skipped] == ["row 3"]


def test_keys_tell_namesakes_apart_and_without_them_they_are_reported():
    assert Read("id,name,father\n1,Al,\n2,Al,1", "c.csv").claims[0].object == Ref("Al", "1")
    assert "also in row 2" in Read("name,born\nAl,1\nAl,2", "c.csv").remarks[0].reason


def test_a_long_summary_becomes_the_description():
    [entity] = Read(f"name,summary\nAl,{'x' * 501}", "c.csv").entities
    assert (entity.summary, entity.description) == (None, "x" * 501)


def test_every_sheet_is_read():
    data = workbook(
        Characters=[["The cast"], ["Name", "Born"], ["Al", datetime(1932, 3, 15)], ["Bo", "#REF!"]],
        Claims=[HEAD.split(","), ["Éowen", "born_in", -312], ["Aldren", "died_in", 1032.0]],
        Scratch=[["to do", "=1+1"]],
    )
    read = Read(data, "world.bin")
    assert read.statements == [("Al", "Born", "1932-03-15"), *STATEMENTS]
    assert read.entities[0].ref.type == "Character"
    assert [remark.place for remark in read.remarks] == [
        *["sheet Characters, row 1", "sheet Scratch", "", "sheet Characters, row 4"]
    ]


def test_a_damaged_sheet_is_named():
    parts = unzipped(workbook(Cast=[["Name"], ["Al"]]))
    parts["xl/worksheets/sheet1.xml"] = parts["xl/worksheets/sheet1.xml"][:-40]
    with pytest.raises(Invalid, match=r"c\.xlsx, sheet Cast.*damaged"):
        Read(zipped(parts), "c.xlsx")


def test_json_lines_and_arrays():
    rows = [
        {"subject": "Al", "predicate": "died_in", "object": 1032.0, "known_by": ["Kib, the Old"]},
        {"name": "Bo", "titles": ["Duke", "Earl"], "born": None},
    ]
    lines = Read("\n".join([*map(json.dumps, rows), "{oops", "[1]"]), "c.jsonl")
    expected = [("Bo", "titles", "Duke"), ("Bo", "titles", "Earl"), ("Al", "died_in", "1032")]
    assert lines.statements == Read(json.dumps(rows, indent=1), "c.json").statements == expected
    assert lines.claims[-1].known_by == (Ref("Kib, the Old"),)
    assert [remark.place for remark in lines.skipped] == ["line 3", "line 4"]


def test_totals_and_error_values_are_not_lore():
    read = Read("name,age\nAl,40\nBo,#REF!\nTotal,40", "c.csv")
    assert read.statements == [("Al", "age", "40")]
    assert sorted(remark.place for remark in read.skipped) == ["row 3", "row 4"]


def test_a_header_alone_is_reported():
    assert "no rows" in Read(HEAD, "c.csv").remarks[0].reason


def test_quotes_that_never_pair_up_are_refused():
    with pytest.raises(Invalid, match="do not pair up"):
        Read("name,b\n" + 'x","y\n' * 10_000, "c.csv")
