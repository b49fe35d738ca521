"""A world's custom SHACL shapes: reading them, and changing them through the gate."""

from loregraph.canon.concurrency import check_unchanged, etag_of
from loregraph.canon.rule_changes import apply_shapes, consequences_of, named
from loregraph.canon.writing import guard, writing
from loregraph.ledger.change import Change
from loregraph.ledger.ledger import Ledger
from loregraph.ledger.view import View
from loregraph.lore.claim import OnConflict
from loregraph.lore.predicate import Consequences
from loregraph.lore.world import SHAPES_ID, ShapesRecord
from loregraph.rules.custom_shapes.loading import ANY_PREDICATE, load_shapes

_MOST_NAMED = 50


class ShapesChange(Consequences):
    """What adopting some shapes does, or in a dry run would do."""

    predicates: list[str]
    """The predicates that they look at."""
    etag: str = ""
    """That of the shapes now in force."""


class WorldShapes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @property
    def etag(self) -> str:
        """Read it before the shapes, so that it is never the newer of the two."""
        return etag_of(_record(self._ledger))

    def get(self) -> str:
        """The world's shapes as Turtle, which is empty if it has none."""
        record = _record(self._ledger)
        return record.turtle if record else ""

    def replace(
        self,
        data: bytes | str,
        *,
        on_conflict: OnConflict = "reject",
        dry_run: bool = False,
        if_match: str | None = None,
    ) -> ShapesChange:
        """Replace the world's shapes with those of a Turtle or RDF/XML file."""
        data = data.encode(errors="replace") if isinstance(data, str) else data
        turtle = load_shapes(data, self._ledger.rulebook.ontology)
        with writing(self._ledger, dry_run) as change:
            record = _record(change)
            check_unchanged(record, if_match, "The shapes file", sent={"turtle": turtle})
            if turtle != change.rulebook.shapes:
                _adopt(change, turtle)
            guard(change, "stage" if dry_run else on_conflict, "canon breaks these shapes. ")
        return ShapesChange(
            predicates=sorted(change.rulebook.shaped),
            etag=etag_of(record if dry_run else _record(change)),
            **vars(consequences_of(change, dry_run)),
        )


def _record(view: View) -> ShapesRecord | None:
    return view.get(ShapesRecord, [SHAPES_ID]).get(SHAPES_ID)


def _adopt(change: Change, turtle: str) -> None:
    was = change.rulebook.shaped
    apply_shapes(change, turtle)
    if record := _record(change):
        change.put(record.but(turtle=turtle))
    else:
        change.create(ShapesRecord, SHAPES_ID, turtle=turtle)
    now, details = change.rulebook.shaped, []
    for label, names in (("No longer checked", was - now), ("Now checked", now - was)):
        spoken = [f"“{name.replace('_', ' ')}”" for name in sorted(names - {ANY_PREDICATE})]
        details += named(label, spoken, _MOST_NAMED)
    verb = "Changed" if turtle else "Removed"
    change.describe("shapes", f"{verb} the world’s own shapes", details)
