"""Deciding conflicts, by question and answer."""

from typing import Any

import click

from loregraph_api.cli.output import say
from loregraph_api.cli.reports import show_conflict
from loregraph_api.client.api import Api, Refusal
from loregraph_api.client.words import RESOLUTIONS, counted, outcome

STATUSES = ("open", "resolved", "obsolete")
_BY_NUMBER = {str(number): name for number, name in enumerate(RESOLUTIONS, 1)}


def walk(world: Api, rule: str | None = None) -> None:
    seen: set[str] = set()
    going = True
    # One decision can close other conflicts and open new ones.
    while going and (ahead := _open_ids(world, rule, seen)):
        for id in ahead:
            seen.add(id)
            conflict = world.get(f"/conflicts/{id}")
            if conflict["status"] == "open" and not (going := _decide(world, conflict)):
                break
    say(f"{counted(world.total('/conflicts'), 'conflict')} left open.", "bold")


def _open_ids(world: Api, rule: str | None, seen: set[str]) -> list[str]:
    return [each["id"] for each in world.all("/conflicts", rule=rule) if each["id"] not in seen]


def _decide(world: Api, conflict: dict[str, Any]) -> bool:
    """Ask until the conflict is resolved or skipped. False if the author quits."""
    show_conflict(conflict)
    for number, name in _BY_NUMBER.items():
        say(f"{number}) {name}: {RESOLUTIONS[name]}", indent=2)
    while True:
        answer = _ask("Choose 1 to 5, s to skip or q to quit").lower()
        if answer in ("s", "skip", "q", "quit"):
            say()
            return answer.startswith("s")
        if (resolution := _BY_NUMBER.get(answer, answer)) in RESOLUTIONS:
            choice = _details(world, conflict, resolution)
            try:
                say(outcome(world.post(f"/conflicts/{conflict['id']}/resolve", choice)), "green")
            except Refusal as refusal:
                say(str(refusal), "red")
            else:
                say()
                return True


def _details(world: Api, conflict: dict[str, Any], resolution: str) -> dict[str, str]:
    choice = {"resolution": resolution}
    rivals = conflict["conflicting_claim_ids"]
    if len(rivals) > 1 and resolution in ("growth", "correction", "context"):
        for number, id in enumerate(rivals, 1):
            say(f"{number}) {world.get(f'/claims/{id}')['text']}", indent=2)
        chosen = click.prompt("Which gives way", type=click.IntRange(1, len(rivals)))
        choice["existing_claim_id"] = rivals[chosen - 1]
    if resolution == "growth":
        choice["at"] = _ask("When it changed (Enter for the new claim's date, or now)")
    if resolution == "context":
        choice["existing_context"] = _ask("The old claim's setting")
        choice["new_context"] = _ask("The new claim's setting")
    needed = resolution == "exception"
    choice["resolution_note"] = _ask("Why" if needed else "A note (Enter for none)")
    return {field: answer for field, answer in choice.items() if answer}


def _ask(question: str) -> str:
    return str(click.prompt(question, default="", show_default=False)).strip()
