"""Checking a draft, a file or the stored book, with what is found shown in the margin."""

from collections.abc import Sequence
from urllib.parse import urlencode

from fastapi import Response

from loregraph import ChapterText, DismissalDraft, Invalid
from loregraph.exchange import readers
from loregraph.exchange.rows import DocumentRow, ReadNotice
from loregraph.lore.analysis import Checked, Doubt
from loregraph_api.client.words import DOUBTS, marked
from loregraph_api.web import names
from loregraph_api.web.context import WorldPage, page_router
from loregraph_api.web.forms import Flash

router = page_router()


@router.get("/check")
def draft(ctx: WorldPage) -> Response:
    if ctx.ticked("book"):
        with ctx.attempt():
            world = ctx.world
            documents = [world.documents.get(id) for id in ctx.chapters()]
            checked = world.prose.check_documents([each.id for each in documents])
            return _found(
                ctx, checked, [ChapterText(text=d.text, title=d.title) for d in documents]
            )
    return ctx.show("check.html", checked=None)


@router.post("/check")
def check(ctx: WorldPage) -> Response:
    """It only reads. It is a POST because a chapter does not fit in a URL."""
    with ctx.attempt():
        chapters, left_out = [ChapterText(text=ctx.form.get("text", ""))], []
        if "text" not in ctx.posted:
            data, name = ctx.upload("file")
            rows = list(readers.read(data, name, readers.Options(splits=lambda file: True)))
            chapters = [
                ChapterText(text=r.text, title=r.title, in_world_date=r.in_world_date)
                for r in rows
                if isinstance(r, DocumentRow) and r.chapter
            ]
            left_out = [
                f"{r.file}: {r.reason}" for r in rows if isinstance(r, ReadNotice) and r.skipped
            ]
            if not chapters:
                raise Invalid(
                    f"“{name}” holds no prose to check. To add it to your canon, import it."
                )
        return _found(
            ctx, ctx.world.prose.check_chapters(chapters, ctx.typed("at")), chapters, left_out
        )
    return ctx.show("check.html", checked=None)


@router.post("/doubts/dismiss")
def dismiss(ctx: WorldPage) -> Response:
    ctx.world.prose.dismiss(DismissalDraft(key=ctx.typed("key") or ""))
    return ctx.done(
        "/check",
        Flash("Dismissed. It stays so while its sentence is unchanged.", undo=ctx.undo()),
    )


def _found(
    ctx: WorldPage, checked: Checked, chapters: Sequence[ChapterText], left_out: Sequence[str] = ()
) -> Response:
    found = [*checked.findings, *checked.doubts]
    notes = [each.model_dump() for each in checked.findings]
    notes += [doubt.model_dump() | {"to_add": _to_add(ctx, doubt)} for doubt in checked.doubts]
    return ctx.show(
        "check.html",
        checked=checked,
        chapters=[
            (each.title, list(marked(each.text, [n for n in notes if n["chapter"] == number])))
            for number, each in enumerate(chapters)
        ],
        cited=ctx.world.views.citations(claim.id for each in found for claim in each.contradicts),
        kinds=DOUBTS,
        left_out=[*left_out, *map(_in_words, checked.not_checked)],
    )


def _to_add(ctx: WorldPage, doubt: Doubt) -> str | None:
    """The form for a new claim, filled in with what the words say."""
    if (claim := doubt.claim) is None:
        return None
    subject, *other = names.spellings(
        ctx.world, list(map(ctx.world.entities.get, claim.entity_ids))
    )
    fields = {
        "subject": subject,
        "predicate": claim.predicate.replace("_", " "),
        "object": other[0] if other else claim.object_text,
        "valid_from": claim.valid_from or "",
    }
    return f"/claims/new?{urlencode(fields)}"


def _in_words(line: str) -> str:
    kinds, _, why = line.partition(": ")
    return f"{'; '.join(DOUBTS.get(kind, kind) for kind in kinds.split(', '))}: {why}"
