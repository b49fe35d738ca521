"""What one assistant may do."""

from dataclasses import dataclass
from enum import IntEnum


class Right(IntEnum):
    """Each includes those before it."""

    PLAY = 1
    READ = 2
    WRITE = 3
    RESOLVE = 4


@dataclass(frozen=True)
class Access:
    right: Right
    world: str | None = None
    """The one world that can be reached, or None for all."""

    @classmethod
    def of(cls, role: str, allow_resolve: bool, world: str | None = None) -> "Access":
        """A role that is not known gets the least."""
        rights = {"author": Right.RESOLVE if allow_resolve else Right.WRITE, "reader": Right.READ}
        return cls(rights.get(role, Right.PLAY), world)

    @property
    def player(self) -> bool:
        return self.right is Right.PLAY
