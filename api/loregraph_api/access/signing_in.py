"""Signing in to the pages with a token, and out again."""

import re
from html import escape
from importlib.resources import files
from string import Template
from urllib.parse import parse_qsl, quote, urlencode

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response

from loregraph_api.access.callers import Caller
from loregraph_api.access.door import Door, TurnedAway
from loregraph_api.access.sessions import COOKIE
from loregraph_api.http.wiring import OpenLibrary

router = APIRouter(prefix="/ui", include_in_schema=False)

_PAGE = Template(files(__package__).joinpath("page.html").read_text("utf-8"))
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
_SIGN_IN = """<form method="post" action="{action}">
<label for="token">Token</label>
<input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
<button>Sign in</button>
</form>"""
_SIGN_OUT = """<ul>{worlds}</ul>
<form method="post" action="/ui/sign-out"><button>Sign out</button></form>"""
_WAYS_ON = '<p><a href="/ui/">Go to your worlds</a>, or <a href="/ui/sign-in">change token</a>.</p>'
_ON_THIS_SERVER = re.compile(r"/(?![/\\])[!-~]*")
_LONGEST_FORM = 4096


@router.get("/sign-in")
def sign_in_page(request: Request, library: OpenLibrary) -> Response:
    caller: Caller = request.state.caller
    if caller.signature:
        who = f"You are signed in with the {caller.role}'s token {caller.signature}."
        page = "ask" if caller.role == "player" else ""
        worlds = "".join(
            f'<li><a href="/ui/worlds/{info.id}/{page}">{escape(info.name)}</a></li>'
            for info in library.worlds(limit=1000)
        )
        return _page("Signed in", who, _SIGN_OUT.format(worlds=worlds))
    if caller.unlimited:
        return RedirectResponse(_onward(request), 303)
    return _form(request, "Paste the token that the author gave you.")


@router.post("/sign-in")
async def sign_in(request: Request) -> Response:
    door: Door = request.app.state.door
    try:
        door.check_page(request.scope, dict(request.headers.raw))
        token = door.holder((await _fields(request)).get("token", "").strip())
    except TurnedAway as refusal:
        return _form(request, str(refusal), refusal.status)
    door.sessions.end(request.headers.get("cookie", ""))
    response = RedirectResponse(_onward(request), 303)
    # A proxy that ends TLS need not say so, but the browser does.
    secure = request.headers.get("origin", request.url.scheme).startswith("https")
    response.set_cookie(
        COOKIE, door.sessions.begin(token.id), httponly=True, samesite="strict", secure=secure
    )
    return response


@router.post("/sign-out")
async def sign_out(request: Request) -> Response:
    door: Door = request.app.state.door
    try:
        door.check_page(request.scope, dict(request.headers.raw))
    except TurnedAway as refusal:
        return turned_away(request, refusal)
    door.sessions.end(request.headers.get("cookie", ""))
    response = RedirectResponse("/ui/sign-in", 303)
    response.delete_cookie(COOKIE, httponly=True, samesite="strict")
    return response


def turned_away(request: Request, refusal: TurnedAway) -> Response:
    """A refusal, as a browser should show it."""
    if request.scope["path"] == "/ui/" and getattr(request.state, "role", None) == "player":
        # The shelf shows the author's descriptions. A player's worlds are listed here instead.
        return RedirectResponse("/ui/sign-in", 303)
    if refusal.status != 401:
        return _page("Not allowed", str(refusal), _WAYS_ON, refusal.status)
    query = request.scope["query_string"].decode("latin-1")
    wanted = quote(request.scope["path"]) + (f"?{query}" if query else "")
    return RedirectResponse(_address(wanted if request.method == "GET" else "/ui/"), 303)


async def _fields(request: Request) -> dict[str, str]:
    """Anyone may post here, so little is read."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _LONGEST_FORM:
            raise TurnedAway(413, "That is too long to be a token. Copy it again.")
    return dict(parse_qsl(body.decode("latin-1")))


def _onward(request: Request) -> str:
    wanted = request.query_params.get("next", "")
    return wanted if _ON_THIS_SERVER.fullmatch(wanted) else "/ui/"


def _address(onward: str) -> str:
    return "/ui/sign-in?" + urlencode({"next": onward})


def _form(request: Request, message: str, status: int = 200) -> Response:
    form = _SIGN_IN.format(action=escape(_address(_onward(request))))
    return _page("Sign in", message, form, status)


def _page(title: str, message: str, markup: str, status: int = 200) -> Response:
    page = _PAGE.substitute(title=title, message=escape(message), markup=markup)
    return HTMLResponse(page, status, _HEADERS)
