"""The predicates with their rules, and the ontology as a file."""

from typing import Any

from fastapi import Response

from loregraph import Invalid, NotFound
from loregraph.lore.predicate import OntologyChange, PredicatePatch, PredicateRules
from loregraph_api.web.notices import Notice
from loregraph_api.web.routing import download, page_router
from loregraph_api.web.visit import Inside

router = page_router()

_LIMIT, _MOST_LISTED = 100, 30
_SWITCHES = ("single_valued", "date_valued", "symmetric", "acyclic")
_LISTS = ("aliases", "incompatible_with", "ends", "phrases")


@router.get("/rules")
def rules(visit: Inside) -> Response:
    predicates = visit.world.ontology.predicates(skip=visit.skip(), limit=_LIMIT)
    return visit.show("rules.html", predicates=predicates, limit=_LIMIT)


@router.get("/rules/predicate")
def predicate(visit: Inside) -> Response:
    present = _present(visit)
    filled = _as_typed(present) if present else {}
    version = visit.world.ontology.version
    return visit.show("predicate.html", filled, predicate=present, version=version)


@router.post("/rules/predicate")
def save_predicate(visit: Inside) -> Response:
    present = _present(visit)
    with visit.attempt():
        typed: dict[str, Any] = {
            **{name: visit.ticked(name) for name in _SWITCHES},
            **{name: visit.lines(name) for name in _LISTS},
            "inverse_of": visit.typed("inverse_of"),
            "opposites": [_pair(line) for line in visit.lines("opposites")],
        }
        changed = {
            k: v for k, v in typed.items() if v != getattr(present, k, None) and (v or present)
        }
        change = visit.world.ontology.update_predicate(
            visit.typed("name") or "",
            PredicatePatch(**changed),
            if_version=visit.skip("version") or None,
            on_conflict=visit.on_conflict,
        )
        return visit.done("/rules", _notice(f"Saved “{change.label}”.", change))
    return predicate(visit)


@router.get("/rules/ontology")
def download_ontology(visit: Inside) -> Response:
    return download(visit.world.ontology.file().content, "text/turtle", "ontology.ttl")


@router.post("/rules")
def upload_ontology(visit: Inside) -> Response:
    with visit.attempt():
        (data, name), trial = visit.upload("file"), visit.ticked("dry_run")
        change = visit.world.ontology.replace(data, on_conflict=visit.on_conflict, dry_run=trial)
        text = f"Tried “{name}”. Nothing was stored." if trial else f"“{name}” is now in force."
        return visit.done("/rules", _notice(text, change))
    return rules(visit)


def _present(visit: Inside) -> PredicateRules | None:
    if not (name := visit.typed("name")):
        raise Invalid("Name the relation whose rules you want, such as “sworn to”.")
    try:
        return visit.world.ontology.predicate(name)
    except NotFound:
        return None


def _as_typed(rules: PredicateRules) -> dict[str, Any]:
    return vars(rules) | {
        **{name: "\n".join(getattr(rules, name)) for name in _LISTS},
        "opposites": "\n".join(" / ".join(pair) for pair in rules.opposites),
    }


def _pair(line: str) -> tuple[str, str]:
    one, _, other = line.partition(" / " if " / " in line else "/")
    if not one.strip() or not other.strip():
        raise Invalid(f"“{line[:100]}” is not a pair. Write each line like “brave / cowardly”.")
    return one.strip(), other.strip()


def _notice(text: str, change: OntologyChange) -> Notice:
    details = [
        *(change.changes or ["No rule is different."]),
        *(v.contradiction_reason for v in (*change.violations, *change.warnings)),
        *(f"Kept, but not enforced: {axiom}" for axiom in change.not_enforced),
    ]
    if len(details) > _MOST_LISTED:
        details[_MOST_LISTED:] = [f"And {len(details) - _MOST_LISTED:,} more."]
    return Notice(text, details)
