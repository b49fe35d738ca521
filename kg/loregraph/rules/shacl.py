"""The only module that uses pySHACL."""

from functools import lru_cache
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema
from pyshacl import Shape, ShapesGraph
from pyshacl.constraints import CONSTRAINT_PARAMETERS_MAP
from pyshacl.constraints.core.string_based_constraints import (
    PatternConstraintComponent,
    StringBasedConstraintBase,
)
from rdflib import SH

from loregraph.errors import Invalid


class UploadedShapes(ShapesGraph):
    """Shapes from a user. Any others in the process are matched as pySHACL would."""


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


class _LinearPattern(PatternConstraintComponent):
    def __init__(self, shape: Shape) -> None:
        if not isinstance(shape.sg, UploadedShapes):
            super().__init__(shape)
            return
        StringBasedConstraintBase.__init__(self, shape)
        flags = "".join(map(str, shape.sg.graph.objects(shape.node, SH.flags)))
        patterns = shape.sg.graph.objects(shape.node, SH.pattern)
        matchers: dict[Any, Any] = {each: _matcher(str(each), flags) for each in patterns}
        self.string_rules, self.compiled_cache = list(matchers), matchers


CONSTRAINT_PARAMETERS_MAP[SH.pattern] = _LinearPattern
