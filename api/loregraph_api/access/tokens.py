"""`tokens.json`: the tokens of a data folder, of which only hashes are kept."""

import hashlib
import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, ConfigDict, ValidationError

from loregraph_api.access.callers import Caller, Role
from loregraph_api.failure import Failure

FILE = "tokens.json"
PREFIX = "lg_"


class TokensUnreadable(Failure):
    """There is a file of tokens, but it cannot be used. That never counts as having none."""


class _Strict(BaseModel):
    # To pass over a field that is not known could be to pass over a restriction.
    model_config = ConfigDict(frozen=True, extra="forbid")


class Named(_Strict):
    id: str
    name: str
    """As it was when the token was made."""


class AccessToken(_Strict):
    id: str
    name: str
    role: Role
    world: Named | None
    character: Named | None
    created_at: datetime
    sha256: str

    @cached_property
    def caller(self) -> Caller:
        return Caller(
            self.role,
            self.world.id if self.world else None,
            self.character.id if self.character else None,
            f"{self.name} ({self.id})",
        )


class _Contents(_Strict):
    tokens: list[AccessToken]


class Tokens:
    """Any number of processes can use one folder's tokens at once."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE
        self._known: tuple[object, dict[str, AccessToken]] = None, {}

    def current(self) -> dict[str, AccessToken]:
        """The tokens by id, as they are now. Unless the file has changed, this costs one `stat`."""
        try:
            status = self._path.stat()
            stamp = status.st_ino, status.st_mtime_ns, status.st_size
            if stamp != self._known[0]:
                contents = _Contents.model_validate_json(self._path.read_text("utf-8-sig"))
                self._known = stamp, {token.id: token for token in contents.tokens}
        except FileNotFoundError:
            return {}
        except (OSError, UnicodeError, ValidationError):
            raise TokensUnreadable(
                f"{FILE} in the data folder cannot be read. Check who owns it, put back a copy, "
                "or delete it and make new tokens."
            ) from None
        return self._known[1]

    def create(
        self, name: str, role: Role, world: Named | None = None, character: Named | None = None
    ) -> tuple[AccessToken, str]:
        """A new token, and its text, which can never be had again."""
        with self._editing() as tokens:
            while (id := secrets.token_hex(4)) in tokens:
                continue
            text = f"{PREFIX}{id}_{secrets.token_hex(24)}"
            tokens[id] = AccessToken(
                id=id,
                name=name,
                role=role,
                world=world,
                character=character,
                created_at=datetime.now(UTC).replace(microsecond=0),
                sha256=_hash(text),
            )
        return tokens[id], text

    def revoke(self, id: str) -> None:
        with self._editing() as tokens:
            tokens.pop(id, None)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, AccessToken]]:
        from filelock import FileLock

        from loregraph.store.folder import whole_file

        self._path.parent.mkdir(parents=True, exist_ok=True)
        # Unlocked, one command's write could bring back the token that another had just revoked.
        with FileLock(self._path.with_suffix(".lock"), mode=0o600):
            self._known = None, {}
            tokens = dict(self.current())
            yield tokens
            contents = _Contents(tokens=list(tokens.values()))
            with whole_file(self._path) as file:
                file.write(contents.model_dump_json(indent=2).encode())


def recognise(text: str, tokens: dict[str, AccessToken]) -> AccessToken | None:
    token = tokens.get(text.removeprefix(PREFIX).partition("_")[0])
    matches = token and hmac.compare_digest(_hash(text).encode(), token.sha256.encode())
    return token if matches else None


def _hash(text: str) -> str:
    # A token has 192 random bits, so a slow hash would protect nothing more.
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
