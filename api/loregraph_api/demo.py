"""Lakelands, the demo world."""

from loregraph import Library, NotFound, World

NAME = "Lakelands"


def add_demo(library: Library) -> World:
    """Add the demo world, unless a world has its name."""
    try:
        return library.world(NAME)
    except NotFound:
        return library.create_world(NAME)
