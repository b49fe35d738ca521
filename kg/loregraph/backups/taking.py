"""Reading every world as it stood at one moment, while writes go on.

No lock is held. A write only ever adds revisions, each later than the world's clock, so those
that are no later than one reading of the clock are the world as it stood then.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from loregraph.backups.file import Contents
from loregraph.errors import Unavailable
from loregraph.ledger.change import Moment
from loregraph.ledger.graphs import CATALOGUE, Graphs
from loregraph.store.interface import Store
from loregraph.store.terms import id_of, thing, values

TOKENS = "tokens.json"
_RECORDS_AT_ONCE = 1000


class Overtaken(Unavailable):
    def __init__(self) -> None:
        super().__init__("A world was deleted or restored during the backup. Make it again.")


def contents_of(store: Store, folder: Path, version: int) -> Contents:
    """Records are passed on as text, so this reads a store of any format."""
    try:
        tokens = (folder / TOKENS).read_text(encoding="utf-8", errors="replace")
    except FileNotFoundError:
        tokens = None
    rows = store.select(f"SELECT ?world {{ GRAPH {CATALOGUE} {{ ?world lg:clock ?t }} }}")
    return Contents(version, tokens, _worlds(store, sorted({id_of(iri) for (iri,) in rows})))


def _worlds(store: Store, ids: list[str]) -> Iterator[tuple[str, Iterator[str]]]:
    for id in ids:
        query = f"SELECT ?t {{ GRAPH {CATALOGUE} {{ {thing(id)} lg:clock ?t }} }}"
        # A world that has been deleted since it was listed has no clock.
        for (clock,) in store.select(query)[:1]:
            yield id, _revisions(store, id, Moment(int(clock)).time)


def _revisions(store: Store, world_id: str, moment: datetime) -> Iterator[str]:
    history = Graphs.of(world_id).history
    listed = store.select(f"SELECT ?r {{ GRAPH {history} {{ ?r lg:record ?json }} }}")
    ids = sorted({world_id, *(id_of(iri) for (iri,) in listed)})
    del listed
    for start in range(0, len(ids), _RECORDS_AT_ONCE):
        some = ids[start : start + _RECORDS_AT_ONCE]
        query = f"""SELECT ?r ?json {{
            VALUES ?r {{ {values(map(thing, some))} }} GRAPH {history} {{ ?r ?p ?json }}
            FILTER (?p IN (lg:record, lg:earlierRecord)) }}"""
        found: defaultdict[str, set[tuple[datetime, str]]] = defaultdict(set)
        for iri, text in store.select(query):
            found[id_of(iri)].add((_time_of(text), text))
        for id in some:
            revisions = [text for time, text in sorted(found[id]) if time <= moment]
            if not found[id] or (id == world_id and not revisions):
                raise Overtaken
            yield from revisions


def _time_of(revision: str) -> datetime:
    (fields,) = json.loads(revision).values()
    return datetime.fromisoformat(fields["updated_at"])
