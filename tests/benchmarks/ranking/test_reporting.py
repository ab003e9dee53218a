from itertools import product

import numpy as np
import pytest

from benchmarks.common.data import SUBJECTS
from benchmarks.common.page import with_part
from benchmarks.common.tables import compared
from benchmarks.ranking.__main__ import PAGE, PARTS
from benchmarks.ranking.plan import PAPER_SCENARIOS
from benchmarks.ranking.published import published
from benchmarks.ranking.targets import record


def test_a_part_is_replaced_and_the_prose_survives():
    page = "Before\n<!-- generated: a -->\nold\n<!-- end: a -->\nAfter"
    assert with_part(page, "a", "new") == page.replace("old", "new")
    with pytest.raises(ValueError, match="no place for b"):
        with_part(page, "b", "new")


@pytest.mark.parametrize("part", PARTS)
def test_the_page_has_a_place_for_every_part(part):
    assert "a new table" in with_part(PAGE.read_text("utf-8"), part, "a new table")


@pytest.mark.parametrize(("method", "mean"), [("actgraph", 0.871), ("deepgini", 0.739)])
def test_the_published_cells_average_to_the_papers_own_mean(method, mean):
    cells = list(product(SUBJECTS, PAPER_SCENARIOS))
    assert published(3, "100", method, cells) == pytest.approx(mean, abs=5e-4)
    assert published(3, "100", "auto", cells) is None


def test_a_figure_shows_its_spread_and_the_papers():
    figures = [np.array([0.1, 0.2, 0.3]), np.array([0.5, 0.5, 0.5])]
    assert compared(figures, [0.9, None]) == ["0.200 ±0.100 (0.900)", "**0.500** ±0.000"]


def test_lost_cells_are_listed_with_the_baseline_that_won():
    cells = {
        ("mnist_lenet5", scenario): {
            "auto": np.array([own]),
            "deepgini": np.array([0.5]),
            "random": np.array([0.1]),
        }
        for scenario, own in (("rotate", 0.6), ("jsma", 0.5), ("cw", 0.4))
    }
    text = record("Test", cells)
    assert "wins 1, ties 1 and loses 1" in text
    assert text.endswith("| LeNet-5, C&W | 0.400 | DeepGini, 0.500 |")
