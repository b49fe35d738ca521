"""What reading a snippet against canon found."""

from loregraph.lore.model import Record


class Analysis(Record):
    pass
