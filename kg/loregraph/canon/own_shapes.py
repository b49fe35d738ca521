"""A world's own shapes: reading them, and changing them through the gate."""

from loregraph.canon.presenting import conflicts_as_read
from loregraph.canon.writing import guard, writing
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord, OnConflict
from loregraph.lore.conflict import Conflict
from loregraph.lore.model import Value
from loregraph.lore.world import SHAPES_ID, ShapesRecord
from loregraph.rules.own.plan import ANY_PREDICATE, with_shapes
from loregraph.rules.own.upload import load_shapes
from loregraph.store.terms import LG, LORE, RDF


class ShapesChange(Value):
    """What adopting some shapes does."""

    predicates: list[str]
    """The predicates that they look at."""
    conflicts: list[Conflict]


class WorldShapes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def get(self) -> str:
        """The world's shapes as Turtle, which is empty if it has none."""
        return self._ledger.rulebook.shapes

    def replace(
        self, data: bytes | str, *, on_conflict: OnConflict = "reject", dry_run: bool = False
    ) -> ShapesChange:
        """Replace the world's shapes with those of a Turtle or RDF/XML file."""
        data = data.encode(errors="replace") if isinstance(data, str) else data
        turtle = load_shapes(data, self._ledger.rulebook.ontology)
        with writing(self._ledger, dry_run) as change:
            if turtle != change.rulebook.shapes:
                _adopt(change, turtle)
            opened = guard(
                change, "stage" if dry_run else on_conflict, "canon breaks these shapes. "
            )
        return ShapesChange(
            predicates=sorted(change.rulebook.shaped), conflicts=conflicts_as_read(change, opened)
        )


def _adopt(change: Change, turtle: str) -> None:
    old, new = change.rulebook, with_shapes(change.rulebook, turtle)
    shaped = old.shaped | new.shaped
    if ANY_PREDICATE in shaped:
        claims = change.find(ClaimRecord, LG.state, [LG.active])
    else:
        written = shaped | {
            name
            for name in old.ontology.predicates
            if any(reading.predicate.name in shaped for reading in old.readings(name, true=True))
        }
        claims = change.find(ClaimRecord, RDF.predicate, [LORE[name] for name in written])
    change.adopt(new)
    for claim in claims:
        change.touch(claim)
    if record := change.get(ShapesRecord, [SHAPES_ID]).get(SHAPES_ID):
        change.put(record.but(turtle=turtle))
    else:
        change.create(ShapesRecord, SHAPES_ID, turtle=turtle)
