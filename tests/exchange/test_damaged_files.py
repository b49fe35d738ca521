"""A mutated file is imported or refused with a cause, and never crashes the importer."""

import random
from contextlib import suppress

import pytest

from loregraph import LoreError
from readers.test_fuzz import ROUNDS, SEEDS, mutated

TABLE = b"""subject,predicate,object,valid_from,claimed_by,known_by,subject_key,object_type
Al,ruler_of,Lake,1020,Bo,Bo;Cy,a,Realm
Al,born_in,990,,,,a,
Al,born_in,991,,,,a,
"""
FILES = {name: data for name, data in SEEDS.items() if not name.endswith(("png", "zip", "xlsx"))}
FILES["all.csv"] = TABLE


def accepted(desk, data, filename):
    chance, count = random.Random(filename), 0
    for _ in range(ROUNDS // 5):
        with suppress(LoreError):
            desk.load(mutated(data, chance), filename, dry_run=True).model_dump_json()
            count += 1
    return count


@pytest.mark.parametrize("filename", FILES)
def test_mutated_files(desk, filename):
    assert accepted(desk, FILES[filename], filename)


@pytest.mark.parametrize("format", ["turtle", "jsonld", "rdfxml"])
def test_mutated_rdf(desk, format):
    desk.load(TABLE)
    assert accepted(desk, desk.export(format, audience="public"), f"a.{format}")
