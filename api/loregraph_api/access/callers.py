"""Who a request is from."""

import secrets
from dataclasses import dataclass
from typing import Literal

Role = Literal["author", "reader", "player"]

SECRET = secrets.token_urlsafe(32)
"""Shown in place of a token, it makes the owner of the data folder known to this process."""


@dataclass(frozen=True)
class Caller:
    role: Role
    world_id: str | None = None
    """The one world that they can reach, or None for all."""
    character_id: str | None = None
    """The character that a player reads as."""
    signature: str | None = None
    """What history calls them."""

    @property
    def unlimited(self) -> bool:
        return self.role == "author" and self.world_id is None


OWNER = Caller("author")
