import pytest
from hypothesis import given
from hypothesis import strategies as st

from prioritization.exchange.spreadsheet import as_text, from_text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1"])
def test_a_formula_becomes_text(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "cat", "a=b.png", "'tis", "7"])
def test_other_text_is_unchanged(cell):
    assert as_text(cell) == cell


@given(st.text("'=- a"))
def test_defusing_can_be_undone(cell):
    assert from_text(as_text(cell)) == cell
