import shlex
from pathlib import Path

import pytest
import yaml

from loregraph import ClaimDraft, EntityDraft
from loregraph.rules.owl import starter

CAST = yaml.safe_load((Path(__file__).parent / "cases" / "cast.yaml").read_text("utf-8"))
OPTIONS = {"from": "valid_from", "until": "valid_until", "in": "context", "is": "truth_status"}


class Stage:
    """A fresh cast in a world, and claims about it written as in cases/README.md."""

    def __init__(self, world):
        self.world = world
        self.ids = {}

    def id(self, name):
        if name not in self.ids:
            draft = EntityDraft(canonical_name=name, **CAST[name])
            self.ids[name] = self.world.entities.add(draft).id
        return self.ids[name]

    def draft(self, line):
        words = shlex.split(line)
        options = dict(word.split("=") for word in words if "=" in word)
        subject, predicate, *objects = [word for word in words if "=" not in word]
        fields = {OPTIONS[name]: value for name, value in options.items() if name != "by"}
        if "by" in options:
            fields["claimed_by_entity_id"] = self.id(options["by"])
        for value in objects:
            if value in CAST:
                fields["object_entity_id"] = self.id(value)
            else:
                fields["object_text"] = value.removeprefix("~")
        return ClaimDraft(subject_entity_id=self.id(subject), predicate=predicate, **fields)

    def add(self, line, **options):
        return self.world.claims.add(self.draft(line), **options)

    def declare(self, turtle):
        self.world.ontology.replace(f"{starter()}\n{turtle}".encode())


@pytest.fixture(scope="session")
def new_stage():
    return Stage


@pytest.fixture
def stage(world):
    return Stage(world)
