"""The OpenAI-compatible chat endpoint that the operator has configured, if any."""

import re
import time
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, ValidationError

from loregraph.errors import Unavailable
from loregraph.settings import Settings

if TYPE_CHECKING:
    import httpx

Message = Mapping[str, str]
"""A `role` (system, user or assistant) and its `content`."""

_MOST_BYTES = 4_000_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.DOTALL)
_EXAMPLE = "such as http://localhost:11434/v1"
_CHECK_URL = f"Check that LOREGRAPH_LLM_URL is the endpoint's base URL, {_EXAMPLE}."
_CHECK_KEY = "Set LOREGRAPH_LLM_KEY to a key that it accepts."
_REMEDIES = {
    400: "Check LOREGRAPH_LLM_MODEL, and that the request fits the model's context.",
    401: _CHECK_KEY,
    403: _CHECK_KEY,
    404: f"{_CHECK_URL} Check too that it serves the model in LOREGRAPH_LLM_MODEL.",
    429: "Its rate limit or quota is used up: wait, then try again.",
}


class _Said(BaseModel):
    content: str | None = None


class _Choice(BaseModel):
    message: _Said
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)


class _Complaint(BaseModel):
    message: str


class _Failure(BaseModel):
    error: _Complaint | str


class Chat:
    """No message holds the key, or the URL, which can have a key in it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._key = settings.llm_key.get_secret_value().strip() if settings.llm_key else ""

    @property
    def configured(self) -> bool:
        return bool(self._settings.llm_url)

    def require(self) -> None:
        """Raise `Unavailable`, saying how to configure a model, if there is none."""
        if not self.configured:
            raise Unavailable(
                "No language model is configured. Set LOREGRAPH_LLM_URL to the base URL of an "
                f"OpenAI-compatible endpoint, {_EXAMPLE}, LOREGRAPH_LLM_MODEL to the model's name "
                "and, if it needs one, LOREGRAPH_LLM_KEY."
            )

    def complete(self, messages: Sequence[Message], schema: Mapping[str, Any] | None = None) -> str:
        """The model's whole reply. With a JSON schema, it is asked for JSON that fits it."""
        self.require()
        body: dict[str, Any] = {"messages": [dict(each) for each in messages], "temperature": 0}
        if self._settings.llm_model:
            body["model"] = self._settings.llm_model
        if schema is not None:
            shape = {"name": "reply", "schema": dict(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": shape}
        status, content = self._post(body)
        if status != HTTPStatus.OK:
            remedy = _REMEDIES.get(status, _CHECK_URL if status < 500 else "Try again later.")
            reason = self._reason(status, content)
            raise Unavailable(f"The model's endpoint answered {status}{reason}. {remedy}")
        return _reply_in(content)

    def _post(self, body: dict[str, Any]) -> tuple[int, bytes]:
        import httpx

        if not re.fullmatch(r"[!-~]*", self._key):
            raise Unavailable(
                "LOREGRAPH_LLM_KEY has a space or a character that no key has. Copy it again."
            )
        seconds = self._settings.llm_seconds
        deadline = time.monotonic() + seconds
        try:
            base = httpx.URL((self._settings.llm_url or "").strip())
            path = base.path.rstrip("/").removesuffix("/chat/completions")
            with httpx.stream(
                "POST",
                base.copy_with(path=f"{path}/chat/completions"),
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else None,
                timeout=seconds,
                # A proxy from the environment cannot reach a model on this machine.
                trust_env=base.host not in _LOOPBACK,
            ) as response:
                return response.status_code, _read(response, deadline)
        except (httpx.TimeoutException, TimeoutError):
            problem = (
                f"The model did not reply within {seconds:g} seconds. "
                "Try again, or raise LOREGRAPH_LLM_SECONDS."
            )
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
            problem = f"LOREGRAPH_LLM_URL is not an http or https URL. Set it to one, {_EXAMPLE}."
        except (httpx.ConnectError, httpx.ProxyError):
            problem = f"The model's endpoint cannot be reached. Is it running? {_CHECK_URL}"
        except httpx.HTTPError:
            problem = "The connection to the model broke before its reply was whole. Try again."
        raise Unavailable(problem)

    def _reason(self, status: int, content: bytes) -> str:
        # An endpoint that refuses a key often quotes part of it.
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            return ""
        try:
            error = _Failure.model_validate_json(content).error
        except ValidationError:
            return ""
        said = error if isinstance(error, str) else error.message
        said = said.replace(self._key, "…") if self._key else said
        return f": “{' '.join(said.split())[:300]}”"


def _read(response: "httpx.Response", deadline: float) -> bytes:
    """httpx times each read alone, so a reply that trickles in would never run out of time."""
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(content) > _MOST_BYTES:
            raise Unavailable(f"The model's reply is over {_MOST_BYTES:,} bytes. {_CHECK_URL}")
    return bytes(content)


def _reply_in(content: bytes) -> str:
    try:
        choice = _Completion.model_validate_json(content).choices[0]
    except ValidationError:
        raise Unavailable(f"The endpoint's reply is not a chat completion. {_CHECK_URL}") from None
    if choice.finish_reason == "length":
        raise Unavailable(
            "The model's reply was cut off at its length limit. "
            "Send it less text, or raise the limit at the endpoint."
        )
    if choice.finish_reason == "content_filter":
        raise Unavailable(
            "The model's reply was cut off by its content filter. Reword, or use another model."
        )
    reply = _THINKING.sub("", choice.message.content or "").strip()
    if not reply:
        raise Unavailable("The model's reply was empty. Try again, or use another model.")
    return reply
