"""Taking a world's shapes from a user's file: SHACL Core, well formed, about what canon holds."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

import pyshacl
from pyshacl.constraints import CONSTRAINT_PARAMETERS_MAP
from pyshacl.errors import ReportableRuntimeError
from rdflib import RDF, RDFS, SH, SKOS, BNode, Graph, URIRef
from rdflib.term import Node

from loregraph.errors import Invalid, TooLarge
from loregraph.lore.ontology import Ontology
from loregraph.rules.owl.loading import as_turtle
from loregraph.rules.own.plan import Plan, graph_of, name_of, plan_of
from loregraph.store.terms import LORE, PREFIXES

_MOST_TRIPLES = 5000
_DEEPEST = 6
_BEYOND_CORE = (
    *("sparql", "select", "ask", "construct", "update", "target", "rule", "expression", "values"),
    *("js", "jsLibrary", "jsLibraryURL", "jsFunctionName"),
    *("parameter", "validator", "nodeValidator", "propertyValidator"),
)
_PATHS = (SH.inversePath, SH.zeroOrMorePath, SH.oneOrMorePath, SH.zeroOrOnePath)
_NAMING_A_PREDICATE = (
    *(SH.targetSubjectsOf, SH.targetObjectsOf),
    *(SH.equals, SH.disjoint, SH.lessThan, SH.lessThanOrEquals),
)


def load_shapes(data: bytes, ontology: Ontology) -> str:
    """A shapes file as the Turtle to store, or `Invalid` with the reason. Empty means none."""
    turtle = as_turtle(data) if data.strip() else ""
    graph = check_shapes(turtle)
    check_terms(graph, ontology)
    return turtle if len(graph) else ""


def check_shapes(turtle: str) -> Graph:
    """Raise unless these shapes are safe to run, and can be."""
    graph = graph_of(turtle)
    if len(graph) > _MOST_TRIPLES:
        raise TooLarge(f"The shapes hold over {_MOST_TRIPLES:,} triples. Keep those that matter.")
    if not len(graph):
        return graph
    for name in _BEYOND_CORE:
        if (None, URIRef(str(SH) + name), None) in graph:
            raise Invalid(
                f"The shapes use sh:{name}, which would run code from the upload on every write. "
                "Only SHACL Core is taken: say it with sh:property and its constraints."
            )
    _check_nesting(graph)
    _check_syntax(graph)
    try:
        plan = plan_of(turtle)
        _check_constraints(plan)
    except (ReportableRuntimeError, RuntimeWarning, ValueError, TypeError) as error:
        cause = str(getattr(error, "message", error)).splitlines()[0]
        raise Invalid(f"The shapes cannot be run: {cause} Correct that constraint.") from None
    if not plan.checks:
        raise Invalid(
            "No shape has both a target and a constraint, so nothing would be checked. "
            "Give one an sh:targetClass or an sh:targetSubjectsOf."
        )
    return graph


def _check_nesting(graph: Graph) -> None:
    """SHACL leaves recursion undefined, and pySHACL gives up on deep nesting."""

    def inner(node: Node) -> list[Node]:
        links = (SH.property, SH.node, SH["not"], SH.qualifiedValueShape, SH.path, *_PATHS)
        lists = (SH["and"], SH["or"], SH.xone, SH.alternativePath)
        heads = [node, *(head for link in lists for head in graph.objects(node, link))]
        found = [value for link in links for value in graph.objects(node, link)]
        return found + [item for head in heads for item in graph.items(head)]

    try:
        level = set(graph.subjects())
        for _ in range(_DEEPEST + 2):
            level = {value for node in level for value in inner(node)}
    except ValueError:
        raise Invalid("A list in the shapes never ends. Write it with ( and ).") from None
    if level:
        raise Invalid(
            f"A shape refers to itself, or shapes and paths are nested over {_DEEPEST} deep. "
            "Flatten them; to follow a predicate to any depth, use sh:oneOrMorePath."
        )


@cache
def _shacl_for_shacl() -> Graph:
    return Graph().parse(data=(files("pyshacl") / "assets" / "shacl-shacl.ttl").read_bytes())


def _check_syntax(graph: Graph) -> None:
    conforms, report, _ = pyshacl.validate(graph, shacl_graph=_shacl_for_shacl())
    if conforms:
        return
    faults = []
    for result in report.subjects(RDF.type, SH.ValidationResult):
        focus, path = report.value(result, SH.focusNode), report.value(result, SH.resultPath)
        if isinstance(path, URIRef):
            place = focus if isinstance(focus, URIRef) else graph.value(focus, SH.path)
            where = f" in the shape for {_short(place)}" if isinstance(place, URIRef) else ""
            faults.append(f"{_short(path)}{where} has a value that SHACL does not allow there")
    cause = min(faults, default="a path or a list is malformed")
    raise Invalid(f"The shapes are not valid SHACL: {cause}. Correct it and send them again.")


def check_terms(graph: Graph, ontology: Ontology) -> None:
    """A term that canon never uses would make a rule that never fires."""
    paths = list(graph.objects(None, SH.path))
    for path in paths:
        if isinstance(path, BNode):
            heads = [path, *graph.objects(path, SH.alternativePath)]
            paths += [value for link in _PATHS for value in graph.objects(path, link)]
            paths += [item for head in heads for item in graph.items(head)]
    paths += [value for link in _NAMING_A_PREDICATE for value in graph.objects(None, link)]
    for term in paths:
        if isinstance(term, URIRef) and term not in (RDF.type, RDFS.label, SKOS.altLabel):
            _check_term(term, lambda name: ontology.predicate(name).name)
    for link in (SH.targetClass, SH["class"]):
        for term in graph.objects(None, link):
            _check_term(term, ontology.class_name)


def _check_term(term: Node, normal_form: Callable[[str], str]) -> None:
    if not (name := name_of(term)):
        raise Invalid(
            f"The shapes use {_short(term)}, which canon's plain triples never do. "
            f"Use a term of the namespace {PREFIXES['lore']}."
        )
    if LORE[normal_form(name)] != f"<{term}>":
        raise Invalid(f"Canon writes lore:{name} as lore:{normal_form(name)}. Use that form.")


def _check_constraints(plan: Plan) -> None:
    """pySHACL reads a constraint, such as a pattern, only when it first has a node to judge."""
    for shapes in (plan.whole, plan.relaxed):
        for shape in shapes.shapes:
            for link in shapes.graph.predicates(shape.node):
                if component := CONSTRAINT_PARAMETERS_MAP.get(link):
                    component(shape)


def _short(term: Node | None) -> str:
    for prefix, namespace in (PREFIXES | {"sh": str(SH)}).items():
        if str(term).startswith(namespace):
            return f"{prefix}:{str(term).removeprefix(namespace)}"
    return f"<{term}>"
