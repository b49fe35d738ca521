"""Where a generated answer disagreed with the ledger."""

from loregraph.lore.model import Record


class Mismatch(Record):
    pass
