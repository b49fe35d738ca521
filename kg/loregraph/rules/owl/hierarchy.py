"""What follows from chains of parents, and of other links."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from loregraph.lore.ontology import Ontology

T = TypeVar("T", bound=Hashable)


def reachable(start: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    """The start, and every name that any number of steps leads to."""
    found, pending = set(), list(start)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending.extend(step(name))
    return found


def counts_as(ontology: Ontology, name: str) -> set[tuple[str, bool]]:
    """The predicates that a true claim also states, each with whether it is turned round."""

    def step(reading: tuple[str, bool]) -> list[tuple[str, bool]]:
        predicate, turned = ontology.predicates[reading[0]], reading[1]
        mirrors = predicate.inverses | ({predicate.name} if predicate.symmetric else set())
        return [(p, turned) for p in predicate.parents] + [(p, not turned) for p in mirrors]

    return reachable([(name, False)], step)


def excluded_by(ontology: Ontology, class_name: str) -> set[str]:
    """The classes declared disjoint with a class or with one of its superclasses."""
    lineage = ontology.lineage(class_name)
    return {other for name in lineage for other in ontology.classes[name].disjoint_with}
