"""An ontology file, and the version of its world's ontology that it was last in step with.

That is kept in a hidden file beside it, because Protégé drops comments when it saves.
"""

import json
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from loregraph_api.cli.files import save

# A world still at its first version has no change to lose.
_UNCHANGED_WORLD = '"1"'


@dataclass(frozen=True)
class WorkingCopy:
    path: Path

    def etag(self, world: str) -> str:
        return self._marks().get(world, {}).get("etag", _UNCHANGED_WORLD)

    def is_in_step(self, world: str, content: bytes) -> bool:
        """Whether this is what was last pulled or pushed."""
        return self._marks().get(world, {}).get("sha256") == sha256(content).hexdigest()

    def mark(self, world: str, content: bytes, etag: str) -> None:
        marks = self._marks() | {world: {"etag": etag, "sha256": sha256(content).hexdigest()}}
        save(self._marks_file, json.dumps(marks).encode())

    @property
    def _marks_file(self) -> Path:
        return self.path.with_name(f".{self.path.name}.loregraph")

    def _marks(self) -> dict[str, dict[str, str]]:
        try:
            return {k: dict(v) for k, v in json.loads(self._marks_file.read_bytes()).items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}
