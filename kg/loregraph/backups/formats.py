"""The steps from each format to the next, and back.

A step rewrites records, and all else is derived from them afresh. So when only the projection
changes, `FORMAT_VERSION` rises and its step is `Migration()`.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from loregraph.backups.file import Contents
from loregraph.errors import Invalid

Rewrite = Callable[[str, dict[str, Any]], None]
"""Given a revision's kind, edits its fields in place. It raises `Refused` rather than lose any."""


def _unchanged(kind: str, fields: dict[str, Any]) -> None:
    pass


@dataclass(frozen=True)
class Migration:
    up: Rewrite = _unchanged
    down: Rewrite = _unchanged


MIGRATIONS: dict[int, Migration] = {}
"""Each by the version that it leads up to."""


def converted(contents: Contents, version: int) -> Contents:
    if rewrites := route(contents.version, version):
        worlds = ((id, _rewritten(revisions, rewrites)) for id, revisions in contents.worlds)
        return Contents(version, contents.tokens, worlds)
    return contents


def route(start: int, end: int) -> list[Rewrite]:
    try:
        ups = [MIGRATIONS[version].up for version in range(start + 1, end + 1)]
        return ups or [MIGRATIONS[version].down for version in range(start, end, -1)]
    except KeyError:
        newest = max(MIGRATIONS, default=1)
        known = f"formats 1 to {newest}" if newest > 1 else "format 1"
        remedy = "Upgrade loregraph." if max(start, end) > newest else "Choose one that it knows."
        raise Invalid(
            f"There is no way from format {start} to format {end}: this loregraph knows only "
            f"{known}. {remedy}"
        ) from None


def _rewritten(revisions: Iterable[str], rewrites: list[Rewrite]) -> Iterator[str]:
    for text in revisions:
        ((kind, fields),) = json.loads(text).items()
        for rewrite in rewrites:
            rewrite(kind, fields)
        yield json.dumps({kind: fields}, ensure_ascii=False, separators=(",", ":"))
