"""What an import took from a file, so that the next can tell what changed."""

from loregraph.lore.model import Record


class ImportedFile(Record):
    pass
