"""What holds for every page: its headers, its errors, and where its forms may come from."""

from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from loregraph_api.web.rendering import HEADERS
from loregraph_api.web.visit import Visit

_FOREIGN = "That form was sent from another site, so nothing was changed. Use the form here."


class PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def as_page(request: Request) -> Response:
            visit, response = Visit(request), None
            try:
                if request.method == "POST" and _is_foreign(request):
                    raise HTTPException(403, _FOREIGN)
                with visit.attempt():
                    response = await handle(request)
            except HTTPException as error:
                visit.status, visit.problem = error.status_code, error.detail
            finally:
                await request.close()
            if response is None:
                inside = getattr(request.state, "visit", visit)
                response = visit.show("error.html", home=inside.base)
            response.headers.update(HEADERS)
            return response

        return as_page


def page_router() -> APIRouter:
    return APIRouter(route_class=PageRoute, include_in_schema=False)


def download(data: bytes, media_type: str, filename: str) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(filename)}"
    return Response(data, 200, {"Content-Disposition": disposition}, media_type)


def _is_foreign(request: Request) -> bool:
    """Any site can make a browser post a form to this machine, but cannot hide that it did."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
