"""A SillyTavern lorebook: the entries that were imported, then entities, then passages."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from loregraph.exchange.exporting.extract import Extract
from loregraph.lore.sentences import with_asides
from loregraph.retrieval.cards import ClaimCard, DocumentCard
from loregraph.retrieval.sight import Sight

Json = dict[str, Any]

_LEADS = {
    "CANON_FALSE": "False: ",
    "IN_WORLD_TRUE": "Widely believed, but false: ",
    "DISPUTED": "Disputed: ",
    "UNKNOWN": "Unconfirmed: ",
}
_SECRET = {"loregraph_secret": True}
_WORLD_INFO_NAMES = {"keys": "key", "secondary_keys": "keysecondary", "insertion_order": "order"}


def write(extract: Extract, public: Sight) -> bytes:
    """What the public may not see goes in entries of its own, marked so that it stays secret."""
    ids = [
        *extract.entities,
        *(c.id for c in extract.claims),
        *(d.document_id for d in extract.documents),
    ]
    ids += [passage.snippet_id for passage in extract.passages]
    secrets = set(ids) - public.visible(ids) if extract.for_the_author else set()
    book: Json = {}
    entries: Json = {}
    unnumbered: list[Json] = []
    restored = set()
    for document in extract.documents:
        kept = (document.provenance or {}).get("sillytavern")
        if document.text and isinstance(kept, dict) and isinstance(kept.get("entry"), dict):
            restored.add(document.document_id)
            entry, uid = _restored(document, kept), kept.get("uid")
            if document.document_id in secrets and not entry.get("disable"):
                entry |= _SECRET
            if isinstance(rest := kept.get("book"), dict):
                book = rest | book
            if isinstance(uid, str) and uid not in entries:
                entries[uid] = entry
            else:
                unnumbered.append(entry)
    unnumbered += [*_entities(extract, secrets), *_passages(extract, restored, secrets)]
    free = (uid for uid in count() if str(uid) not in entries)
    for entry, uid in zip(unnumbered, free, strict=False):
        entries[str(uid)] = entry | {"uid": uid}
    return json.dumps(book | {"entries": entries}, ensure_ascii=False, indent=2).encode()


def _restored(document: DocumentCard, kept: Json) -> Json:
    entry: Json = {"content": document.text} | kept["entry"]
    if kept.get("form") == "world_info":
        return entry
    entry = {_WORLD_INFO_NAMES.get(name, name): value for name, value in entry.items()}
    entry["disable"] = entry.pop("enabled", True) is False
    entry["position"] = int(entry.get("position") in ("after_char", 1))
    return _entry(document.title, [], "") | entry


def _entry(title: str, keys: Sequence[str], content: str) -> Json:
    return {
        "key": list(keys),
        "keysecondary": [],
        "comment": title,
        "content": content,
        "constant": False,
        "selective": False,
        "order": 100,
        "position": 0,
        "disable": False,
    }


def _entities(extract: Extract, secrets: set[str]) -> Iterator[Json]:
    lines: defaultdict[tuple[str | None, bool], list[str | None]] = defaultdict(list)
    for id, entity in extract.entities.items():
        lines[id, id in secrets] += [entity.summary, entity.description]
    for claim in extract.claims:
        about = claim.subject_entity_id or claim.object_entity_id
        lines[about, claim.id in secrets].append(_line(claim))
    for (about, secret), texts in lines.items():
        if content := "\n".join(dict.fromkeys(filter(None, texts))):
            if card := extract.entities.get(about or ""):
                name = card.canonical_name
                entry = _entry(name, [name, *(card.aliases or ())], content)
            else:
                entry = _entry(extract.ledger.info.name, [], content) | {"constant": True}
            yield entry | _SECRET if secret else entry


def _line(claim: ClaimCard) -> str:
    when = [f"from {claim.valid_from}"] if claim.valid_from else []
    when += [f"until {claim.valid_until}"] if claim.valid_until else []
    asides = [" ".join(when), claim.context, claim.reintroduced_claim and "accounts differ"]
    text = with_asides(claim.text, [aside for aside in asides if aside])
    return f"{_LEADS.get(claim.truth_status or '', '')}{text.removesuffix('.')}."


def _passages(extract: Extract, restored: set[str], secrets: set[str]) -> Iterator[Json]:
    """Each is set off by its document's title, which for a vault's note is its entity's name."""
    for passage in extract.passages:
        if passage.document_id not in restored:
            title = passage.document_title
            lead = (
                f"As {title} tells it, unreliably:\n" if passage.document_mode == "MYTHIC" else ""
            )
            entry = _entry(title, [title], lead + passage.snippet_text)
            yield entry | _SECRET if passage.snippet_id in secrets else entry
