"""What an import took from a file, so that the next can tell what changed."""

from pydantic import JsonValue

from loregraph.lore.model import Record

Said = dict[str, JsonValue]
"""The fields that a file gave for one thing, with a digest in place of long text."""


class ImportedFile(Record):
    """A file as it was last read. Only what differs from this is applied, so edits survive."""

    name: str
    cast: dict[str, str]
    """The id of the entity that each key or name in the file was taken to mean."""
    made: tuple[str, ...]
    """The entities that it created."""
    pruned: tuple[str, ...]
    """What was deleted for having left it. Unlike the author's deletions, it may come back."""
    entities: dict[str, Said]
    documents: dict[str, Said]
    claims: dict[str, Said]
