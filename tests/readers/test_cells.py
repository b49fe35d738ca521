import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loregraph.exchange.cells import cell_text, escape_formula, is_placeholder

PIECES = st.sampled_from(["'", "=", "+", "-", "@", "None", "?", "1032", ".0", "a", " ", "é"])


@settings(derandomize=True, max_examples=500)
@given(st.lists(PIECES, max_size=5).map("".join).map(str.strip))
def test_guarded_text_is_inert_and_comes_back(text):
    cell = escape_formula(text)
    assert not cell.startswith(("=", "+", "-", "@"))
    assert not is_placeholder(cell)
    assert cell_text(cell) == text


@pytest.mark.parametrize("typed", ["-312", "'Tis the season", "=1+1", "0212", "1.000"])
def test_what_a_user_types_is_left_alone(typed):
    assert cell_text(typed) == typed
