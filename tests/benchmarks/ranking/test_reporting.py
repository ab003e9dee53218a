from itertools import product

import numpy as np
import pytest

from benchmarks.common.data import SUBJECTS
from benchmarks.common.tables import compared
from benchmarks.ranking import catalogue
from benchmarks.ranking.plan import PAPER_SCENARIOS
from benchmarks.ranking.published import published
from benchmarks.ranking.runs import Run


@pytest.mark.parametrize(("method", "mean"), [("actgraph", 0.871), ("deepgini", 0.739)])
def test_the_published_cells_average_to_the_papers_own_mean(method, mean):
    cells = list(product(SUBJECTS, PAPER_SCENARIOS))
    assert published(3, "100", method, cells) == pytest.approx(mean, abs=5e-4)
    assert published(3, "100", "auto", cells) is None


def test_a_figure_shows_its_spread_and_the_papers():
    figures = [np.array([0.1, 0.2, 0.3]), np.array([0.5, 0.5, 0.5])]
    assert compared(figures, [0.9, None]) == ["0.200 ±0.100 (0.900)", "**0.500** ±0.000"]


def test_a_third_of_the_subjects_are_kept_out_of_tuning():
    assert 3 * sum(each.held_out for each in catalogue.SUBJECTS.values()) >= len(catalogue.SUBJECTS)


def test_a_run_counts_the_bugs_in_as_many_labels_as_there_are_bugs():
    bugs, confidence = np.array([1, 0, 1, 1, 0], bool), np.array([0.5, 0.5, 0.95, 0.99, 0.99])
    run = Run(np.array([0, 1, 3, 2, 4]), bugs, confidence, expected=3)
    assert run.found_in_e() == pytest.approx(2 / 3)
    assert run.found_in_e(above=0.9) == pytest.approx(1 / 2)
