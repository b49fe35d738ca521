"""Templates, static files, and the headers that every page is sent with."""

import re
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import Response
from fastapi.responses import HTMLResponse
from markupsafe import Markup

from loregraph_api.client.words import counted
from loregraph_api.web import revisions, words
from loregraph_api.web.forms import new_key
from loregraph_api.web.revisions import difference

if TYPE_CHECKING:
    from jinja2 import Environment
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_SHORT_LINE = 56
_FOLDER = Path(__file__).parent
_POSTED_FORM = re.compile(r'<form\b[^>]*\bmethod="post"[^>]*>')
_KEY_FIELD = '<input type="hidden" name="once" value="{{ new_key() }}">'
STATIC = {
    "pages.css": "text/css",
    "editing.css": "text/css",
    "pages.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def render(template: str, status: int, context: dict[str, Any]) -> Response:
    html = _templates().get_template(template).render(context)
    return HTMLResponse(html.encode(errors="replace"), status)


@cache
def static_file(name: str) -> bytes:
    return (_FOLDER / "static" / name).read_bytes()


@cache
def _static_url(name: str) -> str:
    return f"/ui/static/{name}?v={blake2b(static_file(name), digest_size=4).hexdigest()}"


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader
    from jinja2.ext import Extension

    class KeyedForms(Extension):
        """Gives each posted form the key by which it acts only once, so no template can forget."""

        def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
            return _POSTED_FORM.sub(lambda tag: tag[0] + _KEY_FIELD, source)

    templates = Environment(
        extensions=[KeyedForms],
        loader=FileSystemLoader(_FOLDER / "templates"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: "" if value is None else value,
    )
    templates.globals.update(
        words=words, revisions=revisions, static=_static_url, new_key=new_key, difference=difference
    )
    templates.filters.update(plain=words.plain, prose=_prose, number="{:,}".format, count=counted)
    return templates


def _prose(text: str) -> Markup:
    return Markup(_markdown().render(text))


@cache
def _markdown() -> "MarkdownIt":
    """Emphasis, headings and lists. HTML, links and images stay the text that they are."""
    from markdown_it import MarkdownIt

    rules = ["heading", "list", "blockquote", "hr", "fence", "emphasis", "backticks", "escape"]
    markdown = MarkdownIt("zero").enable([*rules, "newline", "table"])
    # A column's alignment would be an inline style, and a page has one h1 of its own.
    for token, html in {
        "th_open": "<th>",
        "td_open": "<td>",
        "heading_open": "<h3>",
        "heading_close": "</h3>",
    }.items():
        markdown.add_render_rule(token, lambda *_, html=html: html)
    markdown.add_render_rule("softbreak", _line_break)
    return markdown


def _line_break(renderer: object, tokens: Sequence["Token"], place: int, *_: object) -> str:
    """A short line was ended on purpose, as in verse. A long one was only wrapped."""
    before = takewhile(lambda token: token.type != "softbreak", reversed(tokens[:place]))
    is_short = sum(len(token.content) for token in before) < _SHORT_LINE
    runs_on = any(token.content[:1].islower() for token in tokens[place + 1 : place + 2])
    return "<br>\n" if is_short and not runs_on else "\n"
