"""Writers of files: the whole world, or what one reader may see of it."""

from loregraph.exchange.exporting.formats import Export, ExportOptions, export

__all__ = ["Export", "ExportOptions", "export"]
