"""Writing a user's file."""

import os
from pathlib import Path

from loregraph_api.failure import Failure


def save(path: Path, content: bytes) -> None:
    """After any failure, the file is as it was."""
    partial = path.with_name(f".loregraph-{os.getpid()}.partial")
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # A pipe or a device, which must not be replaced.
            return
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise Failure(f"{path} cannot be written: {error.strerror}. Check the path.") from None
