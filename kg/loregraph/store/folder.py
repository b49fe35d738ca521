"""The data folder, and the version of the format that it is in."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from loregraph.errors import Invalid

FORMAT_VERSION = 1


def prepare(folder: Path) -> None:
    """Make a new data folder, or check that this version can read an old one.

    The version is in a file of its own because even opening the store rewrites its files.
    """
    marker = folder / "format.json"
    try:
        if not marker.exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(marker, [json.dumps({"format_version": FORMAT_VERSION}), "\n"])
        version = int(json.loads(marker.read_bytes())["format_version"])
    except OSError as error:
        raise Invalid(
            f"{folder} cannot be used as the data folder: {error.strerror}. "
            "Choose a folder that you can write to."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise Invalid(
            f"{marker} is damaged, so the store's format is unknown. Restore it from a backup."
        ) from None
    if version > FORMAT_VERSION:
        raise Invalid(
            f"{folder} was written by a newer loregraph (format {version}; this one reads up to "
            f"{FORMAT_VERSION}), and has been left untouched. Upgrade loregraph to open it."
        )


def write_whole(path: Path, parts: Iterable[str]) -> None:
    """Write a file so that, after any crash, it is either complete or absent."""
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
