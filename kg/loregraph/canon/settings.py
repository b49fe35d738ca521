"""Changing a world's settings, and auditing it."""

from collections.abc import Iterator

from loregraph.canon.calendars import UnreadableDate, all_unread_dates
from loregraph.canon.consequences import consequences_of
from loregraph.canon.etags import check_unchanged
from loregraph.canon.rereading import switch_rules
from loregraph.canon.staging import open_conflicts
from loregraph.canon.writing import guard, writing
from loregraph.ledger.collector import collector_paused
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import OnConflict
from loregraph.lore.conflict import Audit, Gap, Violation
from loregraph.lore.predicate import Consequences
from loregraph.lore.world import RULES, WorldInfo, WorldPatch
from loregraph.rules import gate


class WorldPreview(Consequences, WorldInfo):
    """A world's settings as a change would leave them, and what would follow for canon."""


def update_world(
    ledger: Ledger,
    patch: WorldPatch,
    on_conflict: OnConflict,
    dry_run: bool = False,
    if_match: str | None = None,
) -> WorldInfo:
    with writing(ledger, dry_run) as change:
        old = change.info
        check_unchanged(old, if_match, "This world", sent=patch)
        # A present that the calendar no longer reads must not hold up the other settings.
        if patch.now and patch.now != old.now:
            change.rulebook.day(patch.now, "now")
        if (info := patch.applied_to(old)) != old:
            change.put(info)
            change.describe("settings", "Changed the settings", list(_differences(old, info)))
            if suspects := switch_rules(change, frozenset(info.disabled_rules)):
                lead = "canon breaks a rule that this would switch on. "
                guard(change, "stage" if dry_run else on_conflict, lead, also=suspects)
    if not dry_run:
        return change.info
    return WorldPreview(**vars(change.info), **vars(consequences_of(change, dry_run)))


def _differences(old: WorldInfo, new: WorldInfo) -> Iterator[str]:
    was, now = set(old.disabled_rules), set(new.disabled_rules)
    for way, rules in (("off", now - was), ("on", was - now)):
        yield from (f"Rule switched {way}: {w.title}" for r, w in RULES.items() if r in rules)
    if old.name != new.name:
        yield f"Name: from “{old.name}” to “{new.name}”"
    if old.description != new.description:
        yield "A new description" if new.description else "No description"
    if old.now != new.now:
        yield f"The story’s present: from {old.now or 'none'} to {new.now or 'none'}"
    shares = (old.common_knowledge_threshold, new.common_knowledge_threshold)
    if shares[0] != shares[1]:
        yield "Common knowledge: from {:g}% to {:g}%".format(*(share * 100 for share in shares))


def audit_world(ledger: Ledger, open_them: bool) -> Audit:
    # Under the writer lock, so that it judges one state of the world.
    with writing(ledger) as change, collector_paused():
        audit = gate.audit(change)
        if open_them:
            open_conflicts(change, audit.violations)
        unread = [_warning(date, ledger.info.id) for date in all_unread_dates(ledger)]
        return audit.but(warnings=[*audit.warnings, *unread])


def _warning(date: UnreadableDate, world_id: str) -> Violation | Gap:
    rule = "unread_date"
    reason = f"A date is not read: {date.place}. {date.reason}"
    if date.claim_id is None:
        return Gap(rule=rule, contradiction_reason=reason, entity_id=world_id)
    remedy = "Correct the date, or change the calendar so that it reads it."
    return Violation(rule=rule, contradiction_reason=reason, claim_id=date.claim_id, remedy=remedy)
