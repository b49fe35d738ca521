"""Finding rules that contradict each other, or that no claim could ever obey."""

from collections.abc import Iterable, Iterator

from loregraph.errors import Invalid
from loregraph.lore.ontology import Ontology, Predicate
from loregraph.rules.owl.hierarchy import counts_as, reachable

_MOST_SHOWN = 5
_NEED_DATES = ("ends", "before", "starts_life", "ends_life")
_ONE_WAY = ("asymmetric", "acyclic", "object_is_older")
_NEED_ENTITIES = ("symmetric", "inverses", "irreflexive", "object_is_parent", *_ONE_WAY)


def check_coherence(ontology: Ontology) -> None:
    """Raise `Invalid`, naming the terms at fault, if the ontology contradicts itself."""
    faults = list(_class_faults(ontology))
    for predicate in ontology.predicates.values():
        faults += _kind_faults(ontology, predicate)
        faults += _order_faults(ontology, predicate)
        faults += _reading_faults(ontology, predicate)
    if faults:
        more = f" There are {len(faults) - _MOST_SHOWN} more." if faults[_MOST_SHOWN:] else ""
        raise Invalid(f"The ontology contradicts itself. {' '.join(faults[:_MOST_SHOWN])}{more}")


def _class_faults(ontology: Ontology) -> Iterator[str]:
    for name in ontology.classes:
        if pair := _disjoint_pair(ontology, [name]):
            yield (
                f"Nothing can be of the class {name}: it would be both {pair[0]} and {pair[1]}, "
                "which are disjoint. Remove the disjointness or a superclass."
            )


def _disjoint_pair(ontology: Ontology, classes: Iterable[str]) -> tuple[str, str] | None:
    lineage = reachable(classes, lambda name: ontology.classes[name].parents)
    for name in sorted(lineage):
        if clash := ontology.classes[name].disjoint_with & lineage:
            return name, min(clash)
    return None


def _kind_faults(ontology: Ontology, predicate: Predicate) -> Iterator[str]:
    name = predicate.name
    for rule in _NEED_DATES:
        if getattr(predicate, rule) and predicate.takes != "date":
            yield (
                f'{name} has the rule "{_words(rule)}", which needs a date, but it is not '
                "date-valued. Make it a sub-property of date, or remove the rule."
            )
    for later in sorted(predicate.before):
        if ontology.predicates[later].takes != "date":
            yield (
                f"{name} comes before {later}, which is not date-valued. "
                f"Make {later} a sub-property of date, or remove the rule."
            )
    for rule in _NEED_ENTITIES:
        if getattr(predicate, rule) and predicate.takes not in ("entity", "anything"):
            yield (
                f'{name} has the rule "{_words(rule)}", which needs an entity as object, but it '
                "is a data property. Make it an object property, or remove the rule."
            )


def _order_faults(ontology: Ontology, predicate: Predicate) -> Iterator[str]:
    name = predicate.name
    later = reachable(predicate.before, lambda other: ontology.predicates[other].before)
    if name in later:
        first = ", ".join(sorted(predicate.before))
        yield f'{name} comes before itself, by way of {first}. Remove one "before".'
    if name in predicate.ends:
        yield f"{name} ends itself. Name the predicate that it puts an end to."
    if predicate.starts_life and predicate.ends_life:
        yield f"{name} both starts and ends a life. Keep one."


def _reading_faults(ontology: Ontology, predicate: Predicate) -> Iterator[str]:
    """Faults that would refuse every true claim, once all that it counts as is considered."""
    readings = counts_as(ontology, predicate.name)
    never = f"No claim on {predicate.name} could be true:"
    subject_classes: set[str] = set()
    object_classes: set[str] = set()
    for name, turned in sorted(readings):
        stated = ontology.predicates[name]
        subject_classes |= stated.range if turned else stated.domain
        object_classes |= stated.domain if turned else stated.range
        for rule in _ONE_WAY:
            if getattr(stated, rule) and turned and (name, False) in readings:
                yield (
                    f"{never} it is symmetric, or counts as {name} both ways round, but {name} "
                    f'has the rule "{_words(rule)}". Remove one of the two.'
                )
        for other in sorted(stated.disjoint_with | stated.incompatible_with):
            if name <= other and (other, turned) in readings:
                yield (
                    f"{never} it counts as both {name} and {other}, which are disjoint or "
                    "incompatible. Remove that rule, or the link between them."
                )
                return
    for role, classes in (("subject", subject_classes), ("object", object_classes)):
        if pair := _disjoint_pair(ontology, classes):
            yield (
                f"{never} its {role} would be both {pair[0]} and {pair[1]}, which are disjoint. "
                f'Several domains or ranges all apply; for either, write "{pair[0]} or {pair[1]}".'
            )


def _words(field: str) -> str:
    return "inverse of" if field == "inverses" else field.replace("_", " ")
