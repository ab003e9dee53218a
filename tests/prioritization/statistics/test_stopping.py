import numpy as np
import pytest

from benchmarks.accuracy.queues import generated_pool
from prioritization.statistics.stopping import Estimate, bugs_left, labels_saved, next_bugs


def forecast(picks, at_most=100):
    return next_bugs(np.array(picks, bool), labels=100, at_most=at_most)


def test_there_is_no_forecast_from_a_few_picks():
    assert forecast([True] * 49) is None


def test_the_forecast_follows_a_falling_yield_better_than_the_last_picks_do():
    bugs = generated_pool(5000, 0.08, separation=2.5).is_bug
    looks = range(100, 1000, 50)
    truth = np.array([bugs[n : n + 100].sum() for n in looks])
    ours = np.array(
        [(each.estimate, each.low, each.high) for each in (forecast(bugs[:n]) for n in looks)]
    )
    repeated = np.array([bugs[n - 100 : n].sum() for n in looks])
    assert np.abs(ours[:, 0] - truth).mean() < 0.7 * np.abs(repeated - truth).mean()
    assert ((ours[:, 1] <= truth) & (truth <= ours[:, 2])).mean() >= 0.8


@pytest.mark.parametrize(
    ("picks", "least", "most"),
    [
        ([1] * 60, 95, 100),
        ([0] * 5000, 0, 0),
        ([1] * 300 + [0] * 300, 0, 2),
        ([0] * 100 + [1] * 100, 90, 100),
        ([1, 0, 0, 0] * 500, 24, 26),
    ],
)
def test_the_forecast_stays_sensible_on_extreme_histories(picks, least, most):
    result = forecast(picks)
    assert least <= result.estimate <= most
    assert 0 <= result.low <= result.estimate <= result.high <= 100


def test_no_more_bugs_are_forecast_than_can_be_left():
    assert forecast([1] * 60, at_most=7) == Estimate(7, 7, 7)


def test_a_loose_range_gives_no_single_figure():
    assert bugs_left(150, 120, 200, found=100) == Estimate(50, 20, 100)
    assert bugs_left(400, 110, 600, found=100) == Estimate(None, 10, 500)


def test_labels_saved_are_those_of_a_shuffled_order_less_the_picks():
    random, bugs = np.random.default_rng(0), np.arange(500) < 40
    needed = np.mean([np.flatnonzero(random.permutation(bugs))[24] + 1 for _ in range(3000)])
    saved = labels_saved(picks=60, found=25, entries=500, missed=Estimate(15, 5, 50))
    assert saved.estimate == pytest.approx(needed - 60, abs=3)
    assert saved.low < saved.estimate < saved.high
    assert labels_saved(picks=60, found=0, entries=500, missed=Estimate(15, 5, 50)) is None
