"""Readers of users' files. They turn bytes into rows, and know nothing of any store."""

from loregraph.exchange.readers.formats import FORMAT_NAMES, pack, read, read_chapters
from loregraph.exchange.readers.source import MAX_BYTES, Options

__all__ = ["FORMAT_NAMES", "MAX_BYTES", "Options", "pack", "read", "read_chapters"]
