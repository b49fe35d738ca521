"""What changed between two ontologies, in plain words."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

from loregraph.lore.ontology import Class, Ontology, Predicate

Term = TypeVar("Term", Predicate, Class)

# Each completes both "x is now …" and "x is no longer …".
_STATES = {
    "symmetric": "symmetric",
    "timeless": "timeless",
    "single_valued": "single-valued",
    "inverse_functional": "limited to one subject for each object",
    "starts_life": "the start of a life",
    "ends_life": "the end of a life",
    "within_lifespan": "confined to its subject's lifespan",
    "object_is_older": "limited to objects older than the subject",
    "object_is_parent": "checked for births after a parent's death",
    "acyclic": "acyclic",
    "irreflexive": "irreflexive",
    "asymmetric": "asymmetric",
    "aliases": "also called {}",
    "phrases": 'said in prose as "{}"',
    "parents": "a kind of {}",
    "inverses": "the inverse of {}",
    "disjoint_with": "disjoint with {}",
    "incompatible_with": "incompatible with {}",
    "opposites": 'refused for "{0[0]}" together with "{0[1]}"',
    "ends": "the end of {}",
    "before": "required to come before {}",
    "domain": "for subjects of the type {}",
    "range": "for objects of the type {}",
}
_OBJECTS = {
    "entity": "an entity",
    "text": "text",
    "date": "a date",
    "nothing": "no object",
    "anything": "any object",
}


def differences(old: Ontology, new: Ontology) -> list[str]:
    """One sentence for each change. There are none exactly when the two are equal."""
    return [
        *_compare("class", Class, _written(old.classes), _written(new.classes)),
        *_compare("predicate", Predicate, old.predicates, new.predicates),
    ]


def _written(classes: Mapping[str, Class]) -> dict[str, Class]:
    """The classes without the unions, such as `A|B`, which only follow from the rest."""
    unions = {name for name in classes if "|" in name}
    return {
        name: replace(declared, disjoint_with=declared.disjoint_with - unions)
        for name, declared in classes.items()
        if name not in unions
    }


def _compare(
    noun: str, kind: type[Term], old: Mapping[str, Term], new: Mapping[str, Term]
) -> Iterator[str]:
    for name in sorted(old.keys() | new.keys()):
        if name not in new:
            yield f"The {noun} {name} is no longer declared, and its rules are gone."
            continue
        if name not in old:
            yield f"The {noun} {name} is new."
        before = old.get(name) or kind(name, new[name].label, new[name].definition)
        for field in fields(kind):
            was, now = getattr(before, field.name), getattr(new[name], field.name)
            if was != now:
                yield from (f"{name} {c}." for c in _changes(field.name, was, now))


def _changes(field: str, was: Any, now: Any) -> Iterator[str]:
    if field == "label":
        yield f'is now labelled "{now}"'
    elif field == "definition":
        yield "has a new definition" if now else "no longer has a definition"
    elif field == "reads":
        yield f'now reads "{now}" in a sentence' if now else "now reads as its label"
    elif field == "takes":
        yield f"now takes {_OBJECTS[now]}, where it took {_OBJECTS[was]}"
    elif isinstance(now, bool):
        yield f"is {'now' if now else 'no longer'} {_STATES[field]}"
    else:
        yield from sorted(f"is no longer {_state(field, item)}" for item in was - now)
        yield from sorted(f"is now {_state(field, item)}" for item in now - was)


def _state(field: str, item: Any) -> str:
    if field == "limits":
        owner, most = item
        return f"limited to {most} for each {owner or 'subject'}"
    names_class = field in ("domain", "range")
    return _STATES[field].format(_spoken(item) if names_class else item)


def _spoken(name: str) -> str:
    return name.replace("|", " or ")
