"""The SPARQL 1.1 Protocol: a request gives its whole reply in time, or an error."""

import json
import os
import re
import time
from typing import NamedTuple

import httpx

from loregraph.errors import Invalid, Unavailable

USER, PASSWORD, TOKEN = (f"LOREGRAPH_STORE_{name}" for name in ("USER", "PASSWORD", "TOKEN"))

Binding = dict[str, str]
"""One term, as the SPARQL results format in JSON gives it."""


class ResultSet(NamedTuple):
    names: list[str]
    rows: list[dict[str, Binding]]
    capped: bool
    """The engine stopped at its limit on rows."""


class Rejected(Unavailable):
    """The engine answered, with an error."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Dropped(Unavailable):
    """The connection broke."""


class SparqlEndpoint:
    def __init__(self, query_url: str, update_url: str | None, seconds: float) -> None:
        self._query_url = _checked(query_url)
        self._update_url = _checked(update_url or query_url)
        # A URL's parameters may hold a key.
        self.name = str(self._query_url.copy_with(query=None, fragment=None))
        self._seconds = seconds
        self._user, self._password, self._token = (
            os.environ.get(name, "") for name in (USER, PASSWORD, TOKEN)
        )
        headers = {"Accept": "application/sparql-results+json"}
        if self._token:
            if not re.fullmatch(r"[!-~]+", self._token.strip()):
                raise Invalid(f"{TOKEN} has a space or a character that no token has. Correct it.")
            headers["Authorization"] = f"Bearer {self._token.strip()}"
        # With a transport of its own, the client ignores HTTP_PROXY but still reads SSL_CERT_FILE.
        self._client = httpx.Client(
            headers=headers, timeout=seconds, transport=httpx.HTTPTransport()
        )

    def query(self, text: str) -> ResultSet:
        try:
            response, body = self._post(self._query_url, "query", text)
        except _Dropped:
            # A server may close a kept connection just as it is used. Reading twice is harmless.
            response, body = self._post(self._query_url, "query", text)
        try:
            result = json.loads(body)
            names, rows = result["head"]["vars"], result["results"]["bindings"]
        except (ValueError, KeyError, TypeError):
            raise Unavailable(
                f"The store at {self.name} did not send a whole SPARQL result. "
                "Check that this is its query URL, then try again."
            ) from None
        return ResultSet(names, rows, "X-SPARQL-MaxRows" in response.headers)

    def update(self, *operations: str) -> None:
        """Sent once and never again: after an error, it may or may not have been applied."""
        self._post(self._update_url, "update", " ;\n".join(operations))

    def close(self) -> None:
        self._client.close()

    def _post(self, url: httpx.URL, kind: str, text: str) -> tuple[httpx.Response, bytes]:
        signed_in = self._client.auth is not None
        response, body = self._exchange(url, kind, text)
        if response.status_code == 401 and self._user and not signed_in:
            digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
            scheme = httpx.DigestAuth if digest else httpx.BasicAuth
            self._client.auth = scheme(self._user, self._password)
            response, body = self._exchange(url, kind, text)
        if not response.is_success:
            raise self._rejection(response.status_code, kind, body)
        # Out of time, Virtuoso answers with what it has so far, and says so only here.
        if response.status_code == 206 or response.headers.get("X-SQL-State") == "S1TAT":
            raise Unavailable(
                f"The store at {self.name} ran out of time and gave only part of a result. "
                "Try again, or raise its limit on a query's time."
            )
        return response, body

    def _exchange(self, url: httpx.URL, kind: str, text: str) -> tuple[httpx.Response, bytes]:
        if self._client.is_closed:
            raise Unavailable("This library has been closed. Open it again to use it.")
        deadline = time.monotonic() + self._seconds
        try:
            # As a form, because Virtuoso never answers a query that is posted directly.
            with self._client.stream("POST", url, data={kind: text}) as response:
                chunks = []
                for chunk in response.iter_bytes():
                    chunks.append(chunk)
                    if time.monotonic() > deadline:
                        raise httpx.ReadTimeout("The reply is too slow in coming.")
                return response, b"".join(chunks)
        except httpx.TimeoutException:
            raise Unavailable(
                f"The store at {self.name} did not answer within {self._seconds:g} s. "
                "Try again, or raise the setting store_seconds."
            ) from None
        except httpx.ConnectError as error:
            raise Unavailable(
                f"The store at {self.name} cannot be reached: {error}. "
                "Check that it is running, then try again."
            ) from None
        except httpx.HTTPError:
            raise _Dropped(f"The store at {self.name} dropped the connection. Try again.") from None

    def _rejection(self, status: int, kind: str, body: bytes) -> Rejected:
        if status in (401, 403):
            return Rejected(
                f"The store at {self.name} does not allow this {kind} (HTTP {status}). Set {USER} "
                f"and {PASSWORD}, or {TOKEN}, to an account that may read and update it.",
                status,
            )
        # Later lines repeat the request, which may hold a world's secrets.
        cause = body.decode(errors="replace").strip().partition("\n")[0]
        for secret in filter(None, (self._password, self._token.strip())):
            cause = cause.replace(secret, "…")
        setting = "store" if kind == "query" else "store_update"
        return Rejected(
            f"The store at {self.name} failed to run the {kind} (HTTP {status}: {cause[:300]}). "
            f"Try again; if it goes on, check the store's log and the setting {setting}.",
            status,
        )


def _checked(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.userinfo:
        raise Invalid(f"The store's URL must not hold credentials. Set {USER} and {PASSWORD}.")
    if url.scheme not in ("http", "https") or not url.host:
        raise Invalid(
            "The store's address is not a URL. Give one like http://localhost:7878/query."
        )
    return url
