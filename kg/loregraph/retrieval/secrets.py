"""What the public may not see, and why, as `indexing/secrets.py` has noted it in the index."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import compress
from typing import Literal

import numpy as np

from loregraph.ledger.index import Index
from loregraph.ledger.index_view import IndexView
from loregraph.ledger.ledger import Ledger
from loregraph.lore.claim import ClaimRecord
from loregraph.lore.document import DocumentRecord
from loregraph.lore.entity import Entity
from loregraph.lore.model import Record, Value
from loregraph.lore.sentences import sentence
from loregraph.retrieval.secret_names import Named, field_words
from loregraph.retrieval.versions import versions_for

Reasons = frozenset[str]
"""The ids of the secret claims, entities and documents that something would betray."""
REASONS, OVERLAPS = "reasons", "overlaps"
"""The notes of a record's own reasons, and of those that a snippet has from those it overlaps."""
NAMED, REWORDED = "named", "reworded"
"""The notes of a record's fields that name secret entities, and of an entity without those."""
_NONE: Reasons = frozenset()


class Cause(Value):
    """A secret that something else would give away."""

    kind: Literal["entity", "document", "claim"]
    id: str
    name: str


class Secrecy(Value):
    """How the public's view of a record differs from the author's."""

    hidden: bool
    """Whether they are shown nothing of it."""
    withheld_fields: tuple[str, ...]
    """The fields of an entity that are left out, wholly or in part."""
    causes: list[Cause]
    text: str
    """The same in plain words."""


PUBLIC = Secrecy(hidden=False, withheld_fields=(), causes=[], text="Players are shown it.")


def reasons(index: Index, topic: str, ids: Iterable[str]) -> dict[str, Reasons]:
    return {id: frozenset(json.loads(note)) for id, note in index.stored.notes(topic, ids).items()}


def named(index: Index, ids: Iterable[str]) -> dict[str, Named]:
    return {
        id: {field: set(secrets) for field, secrets in json.loads(note).items()}
        for id, note in index.stored.notes(NAMED, ids).items()
    }


def reworded(index: Index) -> Mapping[str, Entity]:
    """The entities with a field that names a secret, less that field."""

    def make() -> dict[str, Entity]:
        notes = index.stored.notes(REWORDED)
        return {id: Entity.model_validate_json(note) for id, note in notes.items()}

    return index.stored.cached("reworded", (), make, "secret names")


def explain(ledger: Ledger, ids: Iterable[str]) -> dict[str, Secrecy]:
    """For those of these records that the public does not see as they are: how, and why."""
    ids = list(ids)
    with ledger.index() as index:
        hidden = _all_reasons(index, list(compress(ids, index["hidden"][index.rows(ids)])))
        hidden |= _emptied(index, [id for id in ids if id not in hidden])
        altered, entities = versions_for(ledger, index).claims, reworded(index)
        ids = [id for id in ids if id in hidden or id in entities or id in altered]
        if not ids:
            return {}
        fields = named(index, ids)
    causes = {id: hidden.get(id, _NONE).union(*fields.get(id, {}).values()) - {id} for id in ids}
    view = IndexView(ledger)
    records = view.get(Record, set(ids).union(*causes.values()))
    parties = view.entities_in(r for r in records.values() if isinstance(r, ClaimRecord))

    def cause(record: Record) -> Cause:
        if isinstance(record, ClaimRecord):
            text = sentence(record, parties, ledger.rulebook.ontology)
            return Cause(kind="claim", id=record.id, name=text)
        if isinstance(record, DocumentRecord):
            return Cause(kind="document", id=record.id, name=record.title)
        assert isinstance(record, Entity)
        return Cause(kind="entity", id=record.id, name=record.canonical_name)

    explained = {}
    for id in ids:
        why = sorted((cause(records[other]) for other in causes[id]), key=lambda c: c.name)
        explained[id] = _secrecy(records[id], hidden.get(id, _NONE), fields.get(id, {}), why)
    return explained


def _all_reasons(index: Index, ids: list[str]) -> dict[str, Reasons]:
    own, overlapped = reasons(index, REASONS, ids), reasons(index, OVERLAPS, ids)
    return {id: own.get(id, _NONE) | overlapped.get(id, _NONE) for id in {*own, *overlapped}}


def _emptied(index: Index, ids: list[str]) -> dict[str, Reasons]:
    """The documents among these whose every snippet is hidden."""
    rows = index.rows(ids)
    documents = rows[index["kind"][rows] == index.row("Document")]
    if not len(documents):
        return {}
    snippets = np.flatnonzero(index.refers("source", documents) & index.living("Snippet"))
    homes = index["source"][snippets]
    snippets = snippets[~np.isin(homes, homes[~index["hidden"][snippets]])]
    hidden = _all_reasons(index, index.ids(snippets))
    found: defaultdict[str, Reasons] = defaultdict(frozenset)
    for id, document in zip(index.ids(snippets), index.ids(index["source"][snippets]), strict=True):
        found[document] |= hidden[id]
    return found


def _secrecy(record: Record, reasons: Reasons, named: Named, causes: list[Cause]) -> Secrecy:
    withheld = () if reasons else tuple(named)
    if record.id in reasons:
        causes, text = [], "Hidden from players: it is marked secret."
    elif reasons:
        causes = [cause for cause in causes if cause.id in reasons]
        text = f"Hidden from players: {'; '.join(_because(record, named, c) for c in causes)}."
    elif withheld:
        names = " and ".join(f"“{cause.name}”" for cause in causes)
        text = f"Players are not shown what names the secret {names}, in its {', '.join(withheld)}."
    else:
        text = "Players see this claim as it would be without its conflict with a secret."
    return Secrecy(hidden=bool(reasons), withheld_fields=withheld, causes=causes, text=text)


def _because(record: Record, named: Named, cause: Cause) -> str:
    if cause.kind == "document":
        return f"it comes from the secret source “{cause.name}”"
    if cause.kind == "claim":
        return f"it tells the secret “{cause.name}”"
    if isinstance(record, ClaimRecord) and cause.id == record.claimed_by_entity_id:
        return f"it is told by the secret “{cause.name}”"
    field = next((field for field, ids in named.items() if cause.id in ids), None)
    return f"{f'its {field_words(field)}' if field else 'it'} names the secret “{cause.name}”"
