"""The only module that uses pySHACL.

It calls pySHACL's internals, because `pyshacl.validate` loads every shape again on each call and
cannot be given single focus nodes. That is why pySHACL is pinned to one minor version.
"""

import threading
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple, cast

from pydantic_core import SchemaError, SchemaValidator, core_schema
from pyshacl import Shape, ShapesGraph, validate
from pyshacl.constraints import CONSTRAINT_PARAMETERS_MAP
from pyshacl.constraints.core import string_based_constraints as strings
from pyshacl.constraints.sparql.sparql_based_constraints import SPARQLBasedConstraint
from pyshacl.errors import ReportableRuntimeError
from pyshacl.graph_abstraction import DataGraph
from pyshacl.pytypes import RDFNode, SHACLExecutor
from rdflib import SH, Graph, URIRef
from rdflib.term import Node

from loregraph.errors import Invalid
from loregraph.store.scratch import Scratch

SHAPE_ERRORS = (ReportableRuntimeError, RuntimeWarning, ValueError, TypeError)
"""What pySHACL raises for a shape that it cannot load."""

_per_thread = threading.local()


class SparqlShapes:
    """The built-in shapes, each of which has one SHACL-SPARQL constraint."""

    def __init__(self, graph: Graph) -> None:
        self._shapes: dict[Node, Shape] = {shape.node: shape for shape in ShapesGraph(graph).shapes}
        self._constraints: dict[Node, SPARQLBasedConstraint] = {}
        self.nodes = list(self._shapes)

    def compile(self, node: Node) -> None:
        constraint = self._constraints[node] = SPARQLBasedConstraint(self._shapes[node])
        for query in constraint.sparql_constraints:
            # pySHACL lints the query's text for every focus node, which costs more than running it.
            query.check_invalid_sparql = cache(query.check_invalid_sparql)

    def messages(self, node: Node, data: Scratch, focus: Collection[str]) -> list[str]:
        """Validate some focus nodes against a compiled shape. Gives each result's message."""
        # Making the wrapper takes as long as a validation, so each thread reuses one.
        if not hasattr(_per_thread, "graph"):
            _per_thread.graph = DataGraph.from_oxigraph_store(Scratch("").database)
        graph, nodes = _per_thread.graph, {each: {each} for each in map(URIRef, focus)}
        graph.impl = data.database
        _, results = self._constraints[node].evaluate(SHACLExecutor(), graph, nodes, [])
        return [str(o) for _, _, triples in results for _, p, o in triples if p == SH.resultMessage]


class ValidationResult(NamedTuple):
    value: Node | None
    component: Node
    severity: Node
    sources: tuple[Node, ...]
    """The shape that failed, then those inside it that failed."""


class CoreShapes:
    """SHACL Core shapes from a user."""

    def __init__(self, graph: Graph) -> None:
        self._graph = _UploadedShapesGraph(graph)
        self._shapes = list(self._graph.shapes)

    def check_constraints(self) -> None:
        """pySHACL reads a constraint, such as a pattern, only when it first has a node to check."""
        for shape in self._shapes:
            for link in self._graph.graph.predicates(shape.node):
                if component := CONSTRAINT_PARAMETERS_MAP.get(link):
                    component(shape)

    def validate(self, shape: Node, data: Graph, focus: Node) -> Iterator[ValidationResult]:
        loaded = self._graph.lookup_shape_from_node(shape)
        _, reports = loaded.validate(SHACLExecutor(), data, focus=[cast(RDFNode, focus)])
        for _, node, triples in reports:
            # pySHACL gives a term together with the graph that it is from.
            terms = [(s, p, o[1] if isinstance(o, tuple) else o) for s, p, o in triples]
            own = {p: o for s, p, o in terms if s == node}
            sources = (own[SH.sourceShape], *[o for _, p, o in terms if p == SH.sourceShape])
            component, severity = own[SH.sourceConstraintComponent], own[SH.resultSeverity]
            yield ValidationResult(own.get(SH.value), component, severity, sources)


def syntax_report(shapes: Graph) -> Graph | None:
    """The validation report on shapes that are not well-formed SHACL, or else None."""
    conforms, report, _ = validate(shapes, shacl_graph=_shacl_for_shacl())
    return None if conforms else cast(Graph, report)


@cache
def _shacl_for_shacl() -> Graph:
    return Graph().parse(data=(files("pyshacl") / "assets" / "shacl-shacl.ttl").read_bytes())


# `sh:pattern` in linear time. pySHACL uses `re`, in which `(a+)+$` can hang the whole process.
# pydantic brings Rust's regex engine, which cannot backtrack.


class _UploadedShapesGraph(ShapesGraph):
    """Marks a user's shapes. Any others in the process keep pySHACL's own pattern matching."""


class _Matcher:
    """As much of `re.Pattern` as pySHACL uses."""

    def __init__(self, pattern: str, flags: str) -> None:
        if set(flags) - set("imsx"):
            raise Invalid(f"sh:flags “{flags}” cannot be run. Use only i, m, s and x.")
        flagged = f"(?{''.join(set(flags))}){pattern}" if flags else pattern
        try:
            schema = core_schema.str_schema(pattern=flagged, regex_engine="rust-regex")
            self.match = self.search = SchemaValidator(schema).isinstance_python
        except SchemaError as error:
            cause = str(error).splitlines()[-1].rpartition("rror: ")[2].rstrip(".")
            raise Invalid(f"sh:pattern “{pattern}” cannot be run: {cause}. Reword it.") from None


_matcher = lru_cache(maxsize=256)(_Matcher)


class _LinearPattern(strings.PatternConstraintComponent):
    def __init__(self, shape: Shape) -> None:
        if not isinstance(shape.sg, _UploadedShapesGraph):
            super().__init__(shape)
            return
        strings.StringBasedConstraintBase.__init__(self, shape)
        flags = "".join(map(str, shape.sg.graph.objects(shape.node, SH.flags)))
        patterns = shape.sg.graph.objects(shape.node, SH.pattern)
        matchers: dict[Any, Any] = {each: _matcher(str(each), flags) for each in patterns}
        self.string_rules, self.compiled_cache = list(matchers), matchers


CONSTRAINT_PARAMETERS_MAP[SH.pattern] = _LinearPattern
