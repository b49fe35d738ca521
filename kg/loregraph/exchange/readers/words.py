"""The everyday words that files use for truth, for yes and no, and for types."""

import re
from typing import get_args

from loregraph.lore.claim import Truth
from loregraph.lore.names import predicate_key
from loregraph.lore.ontology import Ontology

_YES = frozenset(["true", "t", "yes", "y", "1", "x", "✓", "✔", "wahr", "vrai", "verdadero"])
_NO = frozenset(["false", "f", "no", "n", "0", "falsch", "faux", "falso"])
_TRUTH_WORDS: dict[Truth, list[str]] = {
    "CANON_TRUE": ["canon", "fact", "confirmed"],
    "CANON_FALSE": ["lie", "debunked", "untrue"],
    "IN_WORLD_TRUE": ["myth", "legend", "belief", "believed"],
    "DISPUTED": ["contested"],
    # A rumour may yet be true, so it takes part in no rule.
    "UNKNOWN": ["rumor", "rumour", "rumored", "rumoured", "hearsay", "maybe", "unverified", "?"],
}
_TRUTHS: dict[str, Truth] = {
    word: truth for truth in get_args(Truth) for word in [truth.lower(), *_TRUTH_WORDS[truth]]
}
_PLURALS = [("", ""), ("s", ""), ("es", ""), ("ies", "y")]


def yes_or_no(word: str) -> bool | None:
    word = word.lower()
    return True if word in _YES else False if word in _NO else None


def truth_named(word: str) -> Truth | None:
    if (answer := yes_or_no(word)) is not None:
        return "CANON_TRUE" if answer else "CANON_FALSE"
    return _TRUTHS.get(predicate_key(word))


def singulars(label: str) -> list[str]:
    """What a heading such as `04 Deities` might be in the singular."""
    label = re.sub(r"^\d+[a-z]?[\W_]+", "", label.strip().lower())
    return [label.removesuffix(end) + stem for end, stem in _PLURALS if label.endswith(end)]


def class_named(label: str, ontology: Ontology) -> str | None:
    """The declared class that a tag, a folder or a sheet is named after."""
    names = map(ontology.class_name, singulars(label))
    return next((name for name in names if name in ontology.classes), None)
