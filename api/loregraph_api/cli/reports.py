"""Contradictions, conflicts and warnings, as people read them."""

from collections.abc import Sequence
from typing import Any

import click

from loregraph_api.cli.output import say
from loregraph_api.client.words import counted, short

BRIEF = 5

verbose_option = click.option(
    "--verbose", "-v", is_flag=True, help=f"Show long lists whole, not just their first {BRIEF}."
)


def show_violations(violations: Sequence[dict[str, Any]]) -> None:
    for violation in violations:
        say(violation["rule"], "bold red")
        say(violation["contradiction_reason"], indent=2)
        say()


def show_conflict(conflict: dict[str, Any]) -> None:
    status = conflict["resolution"] or conflict["status"]
    say(f"{short(conflict['id'])} {conflict['rule']} ({status})", "bold yellow")
    say(conflict["contradiction_reason"], indent=2)
    if conflict["existing_hint"]:
        say(f"old: {conflict['existing_hint']}", "cyan", indent=2)
    say(f"new: {conflict['new_hint']}", "cyan", indent=2)
    if conflict["resolution_note"]:
        say(f"note: {conflict['resolution_note']}", indent=2)
    say()


def show_remarks(noun: str, remarks: Sequence[str], verbose: bool) -> None:
    if not remarks:
        return
    shown = remarks if verbose else remarks[:BRIEF]
    say(f"{counted(len(remarks), noun)}:", "yellow")
    for remark in shown:
        say(f"- {remark}", indent=2)
    if len(shown) < len(remarks):
        say(f"and {len(remarks) - len(shown):,} more, which --verbose lists", "dim", indent=2)
    say()
