import pytest

from loregraph_api.http.negotiation import acceptable

JSON, CSV, TURTLE = OFFERED = ["application/json", "text/csv", "text/turtle"]


@pytest.mark.parametrize(
    "header, expected",
    [
        (None, OFFERED),
        ("", OFFERED),
        ("nonsense;;,=", OFFERED),
        ("*/*", OFFERED),
        ("text/*", [CSV, TURTLE]),
        ("text/turtle, text/csv", [TURTLE, CSV]),
        ("*/*, text/turtle", [TURTLE, JSON, CSV]),
        ("text/csv;q=0.2, text/turtle;q=0.9, */*;q=0.5", [TURTLE, JSON, CSV]),
        ("*/*, text/csv;q=0", [JSON, TURTLE]),
        ("text/*;q=0, text/turtle", [TURTLE]),
        ("TEXT/CSV ; charset=UTF-8 ; Q = 0.5 , text/turtle", [TURTLE, CSV]),
        ("text/html, image/gif, *; q=.2, */*; q=.2", OFFERED),
        ("text/csv;q=high", [CSV]),
        ("image/png", []),
    ],
)
def test_accept(header, expected):
    assert acceptable(header, OFFERED) == expected
