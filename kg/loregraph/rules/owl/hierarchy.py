"""What follows from chains of parents, and of other links."""

from collections.abc import Callable, Iterable

from loregraph.lore.ontology import Ontology


def reachable(start: Iterable[str], step: Callable[[str], Iterable[str]]) -> set[str]:
    """The start, and every name that any number of steps leads to."""
    found, pending = set(), list(start)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending.extend(step(name))
    return found


def predicate_lineage(ontology: Ontology, name: str) -> set[str]:
    """A predicate with all its super-properties."""
    return reachable([name], lambda child: ontology.predicates[child].parents)


def excluded_by(ontology: Ontology, class_name: str) -> set[str]:
    """The classes declared disjoint with a class or with one of its superclasses."""
    lineage = ontology.lineage(class_name)
    return {other for name in lineage for other in ontology.classes[name].disjoint_with}
