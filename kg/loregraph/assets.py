"""The folders that ship beside the code: `ontology`, `shapes` and `examples`."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def asset(path: str) -> Path:
    """A shipped file or folder: inside the package in a wheel, at the top of a checkout."""
    packaged = _PACKAGE / path
    return packaged if packaged.exists() else _PACKAGE.parents[1] / path
