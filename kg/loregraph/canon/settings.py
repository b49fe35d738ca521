"""Changing a world's settings, and auditing it."""

from dataclasses import replace

from loregraph.canon.staging import open_conflicts
from loregraph.canon.writing import guard, writing
from loregraph.ledger.collector import collector_paused
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord, OnConflict
from loregraph.lore.conflict import Audit
from loregraph.lore.world import WorldInfo, WorldPatch
from loregraph.rules import gate


def update_world(ledger: Ledger, patch: WorldPatch, on_conflict: OnConflict) -> WorldInfo:
    with writing(ledger) as change:
        if patch.now:
            change.rulebook.day(patch.now, "now")
        if (info := patch.applied_to(change.info)) == change.info:
            return info
        info = change.put(info)
        was, disabled = change.rulebook.disabled_rules, frozenset(info.disabled_rules)
        if disabled != was:
            change.adopt(replace(change.rulebook, disabled_rules=disabled))
        if was - disabled:
            lead = "canon breaks a rule that this would switch on. "
            guard(change, on_conflict, lead, also=change.every(ClaimRecord))
        return info


def audit_world(ledger: Ledger, open_them: bool) -> Audit:
    # Under the writer lock, so that it judges one state of the world.
    with writing(ledger) as change, collector_paused():
        audit = gate.audit(change)
        if open_them:
            open_conflicts(change, audit.violations)
        return audit
