import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="session")
def real_data():
    """The folder of public test data, which is not part of the project."""
    folder = Path(os.environ.get("LOREGRAPH_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the real test data is absent: set LOREGRAPH_TEST_DATA to its folder")
    return folder


@pytest.fixture(scope="session")
def needs():
    """`needs(found, reason)` skips a test whose tool is missing, but fails it in CI."""

    def check(found, reason):
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check
