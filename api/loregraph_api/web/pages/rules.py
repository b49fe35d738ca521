"""The predicates with their rules, and the ontology as a file with its versions."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import Response

from loregraph import Contradiction, Invalid, NotFound
from loregraph.canon.rule_changes import MISFITS
from loregraph.lore.model import Page
from loregraph.lore.predicate import OntologyChange, PredicatePatch, PredicateRules
from loregraph_api.web.context import (
    WorldPage,
    changes_canon,
    download,
    notice_of,
    page_router,
    refuse_conflicts,
    with_total,
)

router = page_router()

_LIMIT, _VERSIONS = 100, 10
_SWITCHES = ("single_valued", "date_valued", "symmetric", "acyclic")
_NAMES = ("aliases", "disjoint_with", "incompatible_with", "ends")
_LABELS = {
    "single_valued": "Only one at a time",
    "date_valued": "Takes a date",
    "symmetric": "Goes both ways",
    "acyclic": "Never in a circle",
    "inverse_of": "The reverse of",
    "disjoint_with": "Cannot go with, for the same one",
    "incompatible_with": "Cannot go with, for anyone at all",
    "ends": "Puts an end to",
    "aliases": "Other names for it",
    "phrases": "How prose says it",
    "opposites": "Opposite values",
}
# The ontology refuses in Protégé's words, and this form has its own.
_PLAIN = {
    "The ontology contradicts itself.": "These rules cannot stand together.",
    "it is symmetric": "it goes both ways",
    '"symmetric"': "“Goes both ways”",
    '"acyclic"': "“Never in a circle”",
    '"inverse of"': "“The reverse of”",
    '"ends"': "“Puts an end to”",
    "is not date-valued": "does not take one",
    "Make it a sub-property of date": "Tick “Takes a date”",
    "a sub-property of date": "take a date",
    "an entity as object": "an entry as its value",
    "an entity as the object": "an entry as the value",
    "as the object": "as the value",
    "kind of object": "kind of value",
    "it is a data property. Make it an object property, or remove": "it takes words. Remove",
    "disjoint or incompatible": "said not to go together",
    "stays single-valued": "stays “Only one at a time”",
    "stays date-valued": "keeps “Takes a date”",
    "stays disjoint with": "still cannot go with",
    "a group of disjoint properties": "a group of such relations",
    "axioms": "rules",
    "predicate": "relation",
}
_OWL_TERM = re.compile("|".join(map(re.escape, sorted(_PLAIN, key=len, reverse=True))))


@router.get("/rules")
def rules(ctx: WorldPage) -> Response:
    ontology = ctx.world.ontology
    version = ontology.version
    predicates = ontology.predicates(skip=ctx.skip(), limit=_LIMIT)
    return ctx.show(
        "rules.html", predicates=predicates, limit=_LIMIT, version=version, lacking=ontology.lacks()
    )


@router.get("/rules/predicate")
def predicate(ctx: WorldPage) -> Response:
    version, present = ctx.world.ontology.version, _present(ctx)
    filled = _as_typed(present) if present else {}
    return ctx.show("predicate.html", filled, etag=version, predicate=present, labels=_LABELS)


@router.post("/rules/predicate")
def save_predicate(ctx: WorldPage) -> Response:
    present = _present(ctx)
    with ctx.attempt():
        before = _as_typed(present) if present else {}
        typed: dict[str, Any] = {
            **{name: ctx.ticked(name) for name in _SWITCHES},
            **{name: ctx.lines(name) for name in (*_NAMES, "phrases")},
            "inverse_of": ctx.typed("inverse_of"),
            "opposites": [_pair(line) for line in ctx.lines("opposites")],
        }
        changed = {
            name: value
            for name, value in typed.items()
            if (value if name in _SWITCHES else ctx.typed(name) or "")
            != before.get(name, False if name in _SWITCHES else "")
        }
        update = partial(
            ctx.world.ontology.update_predicate,
            ctx.typed("name") or "",
            PredicatePatch(**changed),
            if_version=_version(ctx),
        )
        try:
            preview = update(dry_run=True)
        except Invalid as error:
            message = _OWL_TERM.sub(lambda term: _PLAIN.get(term[0], term[0]), str(error))
            raise Invalid(message.replace("_", " ")) from None
        _refuse_misfits(preview)
        refuse_conflicts(ctx, preview)
        lines = _lines(preview) if changes_canon(preview) else []
        if page := ctx.confirm(f"Change the rules of “{preview.label}”?", lines, "Change them"):
            return page
        change = update(on_conflict=ctx.on_conflict)
        return _done(ctx, f"Saved “{change.label}”.", change)
    return predicate(ctx)


@router.get("/rules/ontology")
def download_ontology(ctx: WorldPage) -> Response:
    version = ctx.skip("version") or None
    name = f"ontology-{version}.ttl" if version else "ontology.ttl"
    return download(ctx.world.ontology.file(version=version).content, "text/turtle", name)


@router.post("/rules")
def upload_ontology(ctx: WorldPage) -> Response:
    with ctx.attempt():
        data, name = ctx.upload("file")
        return _put_in_force(ctx, f"“{name}”", partial(ctx.world.ontology.replace, data))
    return rules(ctx)


@router.post("/rules/upgrade")
def upgrade_ontology(ctx: WorldPage) -> Response:
    with ctx.attempt():
        return _put_in_force(ctx, "the starter vocabulary", ctx.world.ontology.upgrade)
    return rules(ctx)


@router.get("/rules/versions")
def versions(ctx: WorldPage) -> Response:
    ontology = ctx.world.ontology
    latest = ontology.version
    end = max(latest - ctx.skip(), 0)
    some = ontology.versions(skip=max(end - _VERSIONS, 0), limit=min(end, _VERSIONS))
    newest_first = Page(some.items[::-1], some.total)
    return ctx.show("versions.html", versions=newest_first, limit=_VERSIONS, version=latest)


@router.post("/rules/versions")
def restore_version(ctx: WorldPage) -> Response:
    with ctx.attempt():
        version = ctx.skip("restore")
        restore = partial(ctx.world.ontology.restore, version)
        return _put_in_force(ctx, f"version {version}", restore)
    return versions(ctx)


def _put_in_force(ctx: WorldPage, what: str, adopt: Callable[..., OntologyChange]) -> Response:
    """A whole ontology is always shown first. Agreeing to it accepts the conflicts shown."""
    preview = adopt(if_version=_version(ctx), dry_run=True)
    _refuse_misfits(preview)
    lines = _lines(preview) if preview.changed else []
    if page := ctx.confirm(f"Put {what} in force?", lines, "Put it in force"):
        return page
    change = adopt(if_version=_version(ctx), on_conflict="stage")
    return _done(ctx, f"{what[0].upper()}{what[1:]} is now in force.", change)


def _version(ctx: WorldPage) -> list[int] | None:
    """The version that the form was made from. What is no number matches none."""
    if ctx.etag is None:
        return None
    return [int(ctx.etag)] if ctx.etag.isdecimal() and len(ctx.etag) < 10 else []


def _refuse_misfits(preview: OntologyChange) -> None:
    if unfit := [violation for violation in preview.violations if violation.rule in MISFITS]:
        raise Contradiction(unfit)


def _lines(change: OntologyChange) -> list[str]:
    """Lost rules, then what becomes of claims, then all else."""
    told = set(change.summary)
    effects = [line for line in change.action.changes if line not in told] if change.action else []
    lines = [
        *(f"Rule lost: {line}" for line in change.rules_lost),
        *effects,
        *(v.contradiction_reason for v in (*change.violations, *change.warnings)),
        *change.summary[len(change.rules_lost) :],
    ]
    unenforced = [f"Kept, but not enforced: {axiom}" for axiom in change.not_enforced]
    return with_total(change, lines or ["No rule is different."]) + unenforced


def _done(ctx: WorldPage, text: str, change: OntologyChange) -> Response:
    return ctx.done("/rules", notice_of(ctx, text, _lines(change)), etag=change.version)


def _present(ctx: WorldPage) -> PredicateRules | None:
    if not (name := ctx.typed("name")):
        raise Invalid("Name the relation whose rules you want, such as “sworn to”.")
    try:
        return ctx.world.ontology.predicate(name)
    except NotFound:
        return None


def _as_typed(rules: PredicateRules) -> dict[str, Any]:
    return {
        **{name: getattr(rules, name) for name in _SWITCHES},
        **{name: "\n".join(getattr(rules, name)).replace("_", " ") for name in _NAMES},
        "phrases": "\n".join(rules.phrases),
        "inverse_of": (rules.inverse_of or "").replace("_", " "),
        "opposites": "\n".join(" / ".join(pair) for pair in rules.opposites),
    }


def _pair(line: str) -> tuple[str, str]:
    one, _, other = line.partition(" / " if " / " in line else "/")
    if not one.strip() or not other.strip():
        raise Invalid(f"“{line[:100]}” is not a pair. Write each line like “brave / cowardly”.")
    return one.strip(), other.strip()
