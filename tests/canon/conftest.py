import pytest

from canon.author import Author


@pytest.fixture
def author(api, library, world):
    return Author(api, library, world)


@pytest.fixture
def king(author):
    return author.entity("King Aldren")
