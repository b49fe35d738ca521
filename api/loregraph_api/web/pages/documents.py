"""A world's documents, to read."""

from fastapi import Response

from loregraph_api.web.routing import page_router
from loregraph_api.web.visit import Inside

router = page_router()

_LISTED, _CHARACTERS = 50, 8000


@router.get("/documents")
def documents(visit: Inside) -> Response:
    page = visit.world.views.documents(visit.typed("q"), visit.skip(), _LISTED)
    return visit.show("documents.html", documents=page, limit=_LISTED)


@router.get("/documents/{document_id}")
def document(visit: Inside, document_id: str) -> Response:
    """`skip` counts characters. A page is made of whole paragraphs where it can be."""
    found, skip = visit.world.documents.get(document_id), visit.skip()
    start, end = (_break_before(found.text, at) for at in (skip, skip + _CHARACTERS))
    return visit.show(
        "document.html", document=found, text=found.text[start:end], limit=_CHARACTERS
    )


def _break_before(text: str, place: int) -> int:
    found = text.rfind("\n\n", max(0, place - _CHARACTERS // 2), place)
    return place if found < 0 or place >= len(text) else found
