"""The commands `read` and `proposals`."""

from typing import Any

import click

from loregraph_api.cli.options import common_options
from loregraph_api.cli.output import progress, say, table, write_json
from loregraph_api.client.api import Api, merge_target_id, proposal_ids
from loregraph_api.client.target import Target
from loregraph_api.client.words import counted, proposal_text, short


@click.command("read")
@click.argument("name", metavar="WORLD")
@click.argument("chapters", metavar="[CHAPTER]...", nargs=-1)
@click.option(
    "--accept",
    type=click.FloatRange(0, 1),
    metavar="CONFIDENCE",
    help="Then accept every proposal that is at least this sure, such as 0.9.",
)
@click.option(
    "--strategy",
    type=click.Choice(["pattern", "llm"]),
    help="With llm, your language model reads the book too.",
)
@common_options
def read_command(
    name: str,
    chapters: tuple[str, ...],
    accept: float | None,
    strategy: str | None,
    target: Target,
    as_json: bool,
) -> None:
    """Read a world's documents, and propose their cast and facts.

    Nothing enters canon until you accept it.
    """
    with target.world(name) as world, progress(world, "Reading"):
        ids = [world.document_id(title) for title in chapters] or None
        read = world.post("/read", {"document_ids": ids, "strategy": strategy})
        if accept is not None:
            read["accepted"] = world.post("/proposals/accept", {"confidence": accept})
            read["proposals_open"] = world.total("/proposals")
    if as_json:
        write_json(read)
        return
    if not read["words_read"] + read["words_unchanged"]:
        say(f"{name} has no text to read. Bring a manuscript in with `loregraph import`.")
        return
    unchanged = f" ({read['words_unchanged']:,} more are unchanged)" * bool(read["words_unchanged"])
    made = counted(read["proposals_created"], "new proposal")
    say(f"Read {counted(read['words_read'], 'word')}{unchanged}: {made}.", "bold")
    for line in read["not_checked"]:
        say(line, "yellow")
    if accept is not None:
        _show_decided(read["accepted"])
    if read["proposals_open"]:
        say(
            f"{counted(read['proposals_open'], 'proposal')} to review: `loregraph proposals` lists "
            "them, and the Proposals page of `loregraph serve` takes them by keyboard."
        )


@click.command("proposals")
@click.argument("name", metavar="WORLD")
@click.option("--kind", type=click.Choice(["entity", "alias", "claim"]), help="List only these.")
@click.option(
    "--status",
    type=click.Choice(["open", "accepted", "rejected", "merged"]),
    help="By default, the open ones.",
)
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List only the first few.")
@click.option("--evidence", is_flag=True, help="Show the quotations of each.")
@click.option("--accept", multiple=True, metavar="ID", help="Accept this one. Can be repeated.")
@click.option("--reject", multiple=True, metavar="ID", help="Reject this one. Can be repeated.")
@click.option(
    "--accept-above",
    type=click.FloatRange(0, 1),
    metavar="CONFIDENCE",
    help="Accept all that are at least this sure.",
)
@click.option(
    "--merge", nargs=2, metavar="ID INTO", help="Join one to another, or to an entity by name."
)
@click.option(
    "--mend",
    nargs=2,
    multiple=True,
    metavar="ID FIELD=VALUE",
    help="Change a field, such as canonical_name, type, alias or object_text. Can be repeated.",
)
@common_options
def proposals_command(
    name: str,
    kind: str | None,
    status: str | None,
    limit: int | None,
    evidence: bool,
    target: Target,
    as_json: bool,
    **decisions: Any,
) -> None:
    """List what reading has proposed, or decide on it."""
    is_deciding = any(value not in (None, ()) for value in decisions.values())
    with target.world(name) as world:
        if is_deciding:
            answers = _decide(world, **decisions)
        else:
            answers = world.all("/proposals", kind=kind, status=status)
    if as_json:
        write_json(answers[:limit])
    elif is_deciding:
        for answer in answers:
            _show_decided(answer)
    else:
        _list(answers[:limit], evidence)
        say(counted(len(answers), f"{status or 'open'} proposal") + ".", "bold")


def _show_decided(answer: dict[str, Any]) -> None:
    if "proposals" not in answer:
        say(f"{short(answer['id'])} is {answer['status']}: {proposal_text(answer)}")
    elif action := answer["action"]:
        say(f"{action['text']}. To take this back, undo {short(action['id'])}.")
    else:
        say("There was nothing to decide.")
    if staged := answer.get("claims_staged"):
        say(f"{counted(staged, 'claim')} at odds with canon: `loregraph conflicts` lists them.")


def _decide(
    world: Api,
    mend: tuple[tuple[str, str], ...],
    merge: tuple[str, str] | None,
    reject: tuple[str, ...],
    accept: tuple[str, ...],
    accept_above: float | None,
) -> list[dict[str, Any]]:
    rejected, accepted = proposal_ids(world, reject), proposal_ids(world, accept)
    answers = []
    for given, setting in mend:
        field, is_set, value = setting.partition("=")
        if not is_set:
            raise click.UsageError(f"--mend needs FIELD=VALUE, and “{setting}” has no =.")
        path = f"/proposals/{proposal_ids(world, [given])[0]}"
        kind = world.get(path)["kind"]
        typed = [each.strip() for each in value.split(";") if each] if field == "aliases" else value
        patch = (
            {field: value}
            if kind == "alias"
            else {kind: {field: typed if value or field == "aliases" else None}}
        )
        answers.append(world.request("PATCH", path, json=patch).json())
    if merge:
        path, into = (
            f"/proposals/{proposal_ids(world, merge[:1])[0]}",
            merge_target_id(world, merge[1]),
        )
        answers.append(world.request("PATCH", path, json={"merge_into": into}).json())
    if rejected:
        answers.append(world.post("/proposals/reject", {"ids": rejected}))
    if accepted or accept_above is not None:
        answers.append(
            world.post("/proposals/accept", {"ids": accepted, "confidence": accept_above})
        )
    return answers


def _list(proposals: list[dict[str, Any]], evidence: bool) -> None:
    rows = [
        (short(p["id"]), f"{p['confidence']:.2f}", f"{p['mentions']:,}", proposal_text(p))
        for p in proposals
    ]
    if rows and not evidence:
        table(("id", "sure", "times", "proposal"), rows)
    for row, proposal in zip(rows, proposals if evidence else (), strict=False):
        say("  ".join(row), "bold")
        for each in proposal["evidence"]:
            say(f"{each['document_title']}: “{' '.join(each['text'].split())}”", "italic", indent=2)
