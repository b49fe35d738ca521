"""Finding out who a request is from."""

import hmac
from dataclasses import dataclass, field

from starlette.types import Scope

from loregraph_api.access.callers import OWNER, SECRET, Caller
from loregraph_api.access.origins import Headers, Origins, follows_a_link, is_outward
from loregraph_api.access.sessions import Sessions
from loregraph_api.access.tokens import PREFIX, Token, Tokens, Unreadable, recognise

NO_TOKEN = (
    "This server needs a token. Send one in the header `Authorization: Bearer TOKEN`; "
    "`loregraph token create` makes one."
)
BAD_TOKEN = "This token is not known here: it is mistyped, or has been revoked. Ask for a new one."
STRANGE_HOST = (
    "This server has no tokens, so it answers only to localhost, and not through a proxy. Make one "
    "with `loregraph token create`, or start the server with --allow-host and its name."
)
STRANGE_PAGE = (
    "This request comes from a page of another site. To let that site call the API, start the "
    "server with --cors-origin; if the server has tokens, the page must send one."
)


class TurnedAway(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Door:
    tokens: Tokens
    origins: Origins
    exposed: bool
    """Whether other machines can reach the server. If so, it is shut even with no tokens."""
    sessions: Sessions = field(default_factory=Sessions)

    def identify(self, scope: Scope, headers: Headers) -> Caller:
        """The caller, or else `TurnedAway`: with a 401 if a token would help."""
        scheme, _, shown = headers.get(b"authorization", b"").partition(b" ")
        shown = shown.strip() if scheme.lower() == b"bearer" else b""
        if hmac.compare_digest(shown, SECRET.encode()):
            return OWNER
        tokens = self._current()
        address = scope.get("server") or ("",)
        shut = bool(tokens) or self.exposed or is_outward(address[0])
        # A program whose token was the last to be revoked must not become the author.
        if shown and (shut or shown.startswith(PREFIX.encode())):
            return self.holder(shown.decode("latin-1"), tokens).caller
        if shut:
            return self._signed_in(scope, headers, tokens)
        if not self.origins.expects_host(headers):
            raise TurnedAway(403, STRANGE_HOST)
        if not self.origins.is_invited(headers):
            self.check_page(scope, headers)
        return OWNER

    def holder(self, text: str, tokens: dict[str, Token] | None = None) -> Token:
        if token := recognise(text, tokens or self._current()):
            return token
        raise TurnedAway(401, BAD_TOKEN)

    def check_page(self, scope: Scope, headers: Headers) -> None:
        """Another site may link to the pages, and do nothing more."""
        if self.origins.is_own(headers):
            return
        is_page = scope["path"] in ("/", "/ui", "/docs") or scope["path"].startswith("/ui/")
        if not (is_page and follows_a_link(scope["method"], headers)):
            raise TurnedAway(403, STRANGE_PAGE)

    def _signed_in(self, scope: Scope, headers: Headers, tokens: dict[str, Token]) -> Caller:
        token_id = self.sessions.token_id(headers.get(b"cookie", b"").decode("latin-1"))
        if token_id not in tokens:
            raise TurnedAway(401, NO_TOKEN)
        self.check_page(scope, headers)
        return tokens[token_id].caller

    def _current(self) -> dict[str, Token]:
        try:
            return self.tokens.current()
        except Unreadable as error:
            raise TurnedAway(503, str(error)) from None
