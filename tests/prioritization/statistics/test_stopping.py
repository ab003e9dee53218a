import numpy as np
import pytest

from benchmarks.accuracy.queues import generated, run
from prioritization.statistics.accuracy import Interval
from prioritization.statistics.stopping import Estimate, bugs_left, labels_saved, next_bugs

POOL = generated(5000, 0.08)


def forecast(queue, audit_share=0.15, at_most=100):
    return next_bugs(queue.evidence(), queue.waiting, audit_share=audit_share, at_most=at_most)


def test_the_forecast_follows_a_falling_yield_better_than_the_last_labels_do():
    queue, looks = run(POOL, 1100, 0, audit_share=0.15), range(100, 1000, 100)
    found = np.array([queue.first(n).bugs for n in range(0, 1100, 100)])
    repeated, truth = np.diff(found)[:-1], np.diff(found)[1:]
    ours = [forecast(queue.first(n)) for n in looks]
    errors = np.abs([each.estimate for each in ours] - truth)
    assert errors.mean() < 0.7 * np.abs(repeated - truth).mean()
    assert all(each.low <= real <= each.high for each, real in zip(ours, truth, strict=True))


def test_the_forecast_allows_for_audits_and_for_what_can_be_left():
    queue = run(POOL, 20, 0)
    assert forecast(queue, audit_share=1).estimate < 15 < 60 < forecast(queue, 0).estimate
    assert forecast(queue, at_most=7) == Estimate(7, 7, 7)


def test_the_bugs_left_are_whole_numbers_within_the_interval():
    assert bugs_left(Interval(150.4, 119.2, 200.9), found=100) == Estimate(50, 20, 100)


def test_labels_saved_are_those_of_a_shuffled_order_less_the_picks():
    random, bugs = np.random.default_rng(0), np.arange(500) < 40
    needed = np.mean([np.flatnonzero(random.permutation(bugs))[24] + 1 for _ in range(3000)])
    saved = labels_saved(picks=60, found=25, entries=500, missed=Estimate(15, 5, 50))
    assert saved.estimate == pytest.approx(needed - 60, abs=3)
    assert saved.low < saved.estimate < saved.high
    assert labels_saved(picks=60, found=0, entries=500, missed=Estimate(15, 5, 50)) is None
