import socket
import traceback

import pytest

from loregraph import Settings, Unavailable
from loregraph.chat import Chat

KEY = "sk-lantern-0123456789"
HELLO = [{"role": "user", "content": "Hello"}]


def chat_at(url, **settings):
    return Chat(Settings(**{"llm_url": url, "llm_model": "tiny", "llm_key": KEY} | settings))


def failure(chat):
    with pytest.raises(Unavailable) as caught:
        chat.complete(HELLO)
    assert "lantern" not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_a_request_has_the_model_the_key_and_the_messages(endpoint, ending):
    assert chat_at(endpoint.url + ending).complete(HELLO) == "Yes."
    [request] = endpoint.requests
    assert request["path"] == "/v1/chat/completions"
    assert request["headers"]["Authorization"] == f"Bearer {KEY}"
    assert request["body"] == {"model": "tiny", "messages": HELLO, "temperature": 0}


def test_a_schema_asks_for_structured_output(endpoint):
    Chat(Settings(llm_url=endpoint.url)).complete(HELLO, {"type": "object"})
    [request] = endpoint.requests
    assert request["body"]["response_format"]["json_schema"]["schema"] == {"type": "object"}
    assert "Authorization" not in request["headers"]


def test_a_models_thinking_is_no_part_of_its_reply(endpoint):
    endpoint.says("<think>Perhaps\nnot.</think>\n\nYes.")
    assert chat_at(endpoint.url).complete(HELLO) == "Yes."


def test_with_no_endpoint_it_says_how_to_configure_one():
    chat = Chat(Settings())
    assert not chat.configured
    assert "Set LOREGRAPH_LLM_URL" in failure(chat)


@pytest.mark.parametrize(
    ("status", "body", "expected"),
    [
        (401, {"error": {"message": "Wrong key: sk-lantern***"}}, "Set LOREGRAPH_LLM_KEY"),
        (429, {"error": {"message": f"Slow down, {KEY}"}}, "429: “Slow down, …”. Its rate limit"),
        (404, {"error": "model 'tiny' not found"}, "model 'tiny' not found"),
        (502, b"<html>Bad gateway</html>", "answered 502. Try again later"),
        (200, b"<html>Welcome</html>", "not a chat completion"),
        (200, b"\xff\xfe", "not a chat completion"),
        (200, {"choices": []}, "not a chat completion"),
        pytest.param(200, b" " * 5_000_000, "over 4,000,000 bytes", id="huge"),
    ],
)
def test_a_bad_response_is_explained(endpoint, status, body, expected):
    endpoint.sends(status, body)
    assert expected in failure(chat_at(endpoint.url))


@pytest.mark.parametrize(
    ("content", "finish_reason", "expected"),
    [
        (None, "stop", "was empty"),
        (" \n", "stop", "was empty"),
        ("<think>Well", "stop", "was empty"),
        ("Alice works at", "length", "cut off at its length limit"),
        ("Alice works at", "content_filter", "cut off by its content filter"),
    ],
)
def test_half_a_reply_is_no_reply(endpoint, content, finish_reason, expected):
    endpoint.says(content, finish_reason)
    assert expected in failure(chat_at(endpoint.url))


def test_a_broken_connection_is_explained(endpoint):
    endpoint.sends(200, b'{"choices": [', missing=50)
    assert "broke before its reply was whole" in failure(chat_at(endpoint.url))


@pytest.mark.parametrize("pause", [0.05, 0.5], ids=["trickling", "silent"])
def test_a_slow_reply_runs_out_of_time(endpoint, pause):
    endpoint.sends(200, endpoint.body, pause=pause)
    assert "within 0.2 seconds" in failure(chat_at(endpoint.url, llm_seconds=0.2))


def test_a_refused_connection_is_explained():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1?key={KEY}"
        assert "cannot be reached" in failure(chat_at(url))


@pytest.mark.parametrize("url", ["localhost:11434/v1", "my model", "http://127.0.0.1:port/v1"])
def test_a_url_that_is_none_is_explained(url):
    assert "not an http or https URL" in failure(chat_at(url))


@pytest.mark.parametrize("key", [f"{KEY}\nmore", f"{KEY}é"])
def test_a_damaged_key_is_never_sent_or_shown(endpoint, key):
    assert "Copy it again" in failure(chat_at(endpoint.url, llm_key=key))
    assert not endpoint.requests
