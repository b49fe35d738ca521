"""The main job, on real input, through the installed command."""

import csv
from contextlib import nullcontext

import pytest

MISTAKES = [
    ("Henry Brand", "1941", "1906"),
    ("Margaret Brand", "1941", "1873"),
    ("James Hamilton", "1479", "1477"),
    ("Anne de la Tour", "1512", "1484"),
    ("Ronald Ivor Ferguson", "1980", "1931"),
]
ANCESTORS = (
    'SELECT DISTINCT ?key ?who { [] lg:key "I1" ; lore:has_parent+ ?who . ?who lg:key ?key }'
)


def ancestors_of_victoria(file):
    with file.open(encoding="utf-8") as lines:
        rows = [
            row for row in csv.DictReader(lines) if row["predicate"] in ("has_father", "has_mother")
        ]
    found, generation = set(), {"I1"}
    while generation:
        generation = {row["object_key"] for row in rows if row["subject_key"] in generation} - found
        found |= generation
    return found


def test_check_names_the_five_mistakes_of_the_royal_houses(installed, real_data):
    ran = installed("check", real_data / "royal92-claims.csv")
    shown = [part for part in ran.out.split("\n\n") if part.startswith("royal92-claims.csv, row ")]
    assert ran.code == 1 and len(shown) == 5
    for words in MISTAKES:
        assert sum(all(word in part for word in words) for part in shown) == 1, words


@pytest.mark.parametrize("with_server", [False, True], ids=["alone", "beside a server"])
def test_real_worlds_are_imported_and_asked(installed, serving, real_data, with_server):
    royals = real_data / "royal92-claims.csv"
    with serving() if with_server else nullcontext():
        report = installed("import", "Royals", royals, "--json").json()
        assert report["claims_admitted"] + report["claims_staged"] == 10_622
        assert len(report["conflicts"]) == 5
        assert installed("audit", "Royals").code == 0
        rows = installed("query", "Royals", ANCESTORS).out.splitlines()[1:]
        assert {row.split()[0] for row in rows} == ancestors_of_victoria(royals)
        assert any("George III Hanover (" in row for row in rows)

        assert installed("import", "Pegana", real_data / "gods-of-pegana.txt").code == 0
        question = "Who beats the drum so that Mana-Yood-Sushai sleeps?"
        found = installed("retrieve", "Pegana", question, "--json").json()
        assert "Skarl" in found["snippets"][0]["snippet_text"]
