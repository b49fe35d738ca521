"""The SPARQL cookbook: the questions in `examples/queries`."""

from itertools import takewhile
from typing import NamedTuple

from loregraph.assets import asset


class Recipe(NamedTuple):
    file: str
    question: str
    """The first comment line."""
    remark: str
    """The comment lines after it."""
    query: str
    """The whole file."""


def recipes() -> list[Recipe]:
    found = []
    for path in sorted(asset("examples/queries").glob("*.rq")):
        query = path.read_text(encoding="utf-8")
        comments = takewhile(lambda line: line.startswith("#"), query.splitlines())
        question, *remark = (line.lstrip("# ") for line in comments)
        found.append(Recipe(path.name, question, " ".join(remark), query))
    return found
