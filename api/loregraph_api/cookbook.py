"""The SPARQL cookbook: the questions in `examples/queries`."""

from typing import NamedTuple

from loregraph.assets import asset


class Recipe(NamedTuple):
    file: str
    question: str
    """The first comment line."""
    query: str
    """The whole file."""


def recipes() -> list[Recipe]:
    found = []
    for path in sorted(asset("examples/queries").glob("*.rq")):
        query = path.read_text(encoding="utf-8")
        found.append(Recipe(path.name, query.partition("\n")[0].lstrip("# "), query))
    return found
