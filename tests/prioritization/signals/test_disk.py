import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prioritization.signals.disk import DiskArray, scatter, spill

# Large enough for a file, and for rows that lie in separate reads.
VALUES = np.random.default_rng(0).normal(size=(3000, 4, 128)).astype(np.float32)
ROWS = st.lists(st.integers(0, len(VALUES) - 1), max_size=40).map(lambda rows: np.array(rows, int))


@pytest.fixture(scope="module")
def stored():
    return spill({"wide": part} for part in np.array_split(VALUES, 7))["wide"]


@given(rows=ROWS | st.slices(len(VALUES)))
def test_rows_read_as_they_do_from_an_array(stored, rows):
    np.testing.assert_array_equal(stored[rows], VALUES[rows], strict=True)


def test_parts_in_any_order_make_the_same_array():
    parts = np.array_split(np.random.default_rng(0).permutation(len(VALUES)), 50)
    made = scatter((rows, {"wide": VALUES[rows], "number": rows}) for rows in parts)
    assert isinstance(made["wide"], DiskArray)
    np.testing.assert_array_equal(made["wide"][:], VALUES)
    np.testing.assert_array_equal(made["number"], np.arange(len(VALUES)))


def test_rows_may_have_no_columns():
    nothing = spill([{"wide": VALUES[:, 0, :0]}])["wide"]
    assert nothing[np.array([5, 1])].shape == nothing[:2].shape == (2, 0)


def test_it_is_never_loaded_whole_by_accident_and_has_no_rows_past_its_end(stored):
    with pytest.raises(TypeError, match="on disk"):
        np.mean(stored)
    with pytest.raises(IndexError):
        stored[np.array([len(VALUES)])]


def test_it_reaches_another_process_as_an_array(stored):
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(stored)), VALUES)
