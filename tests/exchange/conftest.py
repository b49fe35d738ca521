from uuid import uuid4

import pytest

from loregraph.canon.claim_filter import ClaimFilter
from loregraph.exchange.exporting import ExportOptions
from loregraph.exchange.importing.report import ImportOptions


class Desk:
    """A world, with short ways to put files in, take them out and look at it."""

    def __init__(self, world):
        self.world = world

    def load(self, data, filename="lore.csv", **options):
        data = data.encode() if isinstance(data, str) else data
        return self.world.files.import_file(data, filename, ImportOptions(**options))

    def export(self, format="trig", **options):
        return self.world.files.export(ExportOptions(format=format, **options)).data

    def claims(self, state="active"):
        return self.world.claims.page(ClaimFilter(state=state), limit=10**6).items

    def texts(self, state="active"):
        return [claim.text for claim in self.claims(state)]

    def claim(self, words):
        (claim,) = [c for c in self.claims() + self.claims("staged") if words in c.text]
        return claim

    def entities(self):
        return self.world.entities.page(limit=10**6).items

    def entity(self, name):
        (entity,) = [e for e in self.entities() if e.canonical_name == name]
        return entity


@pytest.fixture
def desk(world):
    return Desk(world)


@pytest.fixture
def new_desk(library):
    return lambda: Desk(library.create_world(f"Copy {uuid4().hex[:8]}"))
