"""An entity's row, from the columns or fields that describe it and are no claims."""

from collections.abc import Mapping, Sequence

from loregraph.exchange.rows import EntityRow, Ref
from loregraph.lore.entity import MAX_SUMMARY

ENTITY_FIELDS = {
    "type": "type",
    "entity_type": "type",
    "aliases": "aliases",
    "alias": "aliases",
    "aka": "aliases",
    "also_known_as": "aliases",
    "summary": "summary",
    "description": "description",
    "tags": "tags",
    "tag": "tags",
}


def entity_row(
    file: str, place: str, ref: Ref, fields: Mapping[str, Sequence[str]], secret: bool | None
) -> EntityRow:
    summary = "\n".join(fields.get("summary", ()))
    description = "\n\n".join(fields.get("description", ()))
    if len(summary) > MAX_SUMMARY:
        summary, description = "", f"{summary}\n\n{description}".strip()
    aliases = (alias for alias in fields.get("aliases", ()) if alias != ref.name)
    tags = (tag.lstrip("#") for tag in fields.get("tags", ()))
    return EntityRow(
        file,
        place,
        ref,
        aliases=tuple(dict.fromkeys(filter(None, aliases))),
        summary=summary or None,
        description=description or None,
        tags=tuple(dict.fromkeys(filter(None, tags))),
        secret=secret,
    )
