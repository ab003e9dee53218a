from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy import hard_cases
from benchmarks.accuracy.queues import generated, run
from prioritization.statistics import shares
from prioritization.statistics.draws import Draws
from prioritization.statistics.shares import Marks
from prioritization.statistics.sign_off import Design, Planner

POOL = generated(3000, 0.08)


@pytest.mark.parametrize("flipped", [False, True])
@pytest.mark.parametrize("part", [np.ones(40, bool), np.arange(40) % 4 > 0])
def test_a_bet_on_the_next_draw_is_fair_at_the_true_share(flipped, part):
    random = np.random.default_rng(0)
    kind = random.choice(3, 40, p=[0.3, 0.5, 0.2])  # marked, unmarked, or not counted
    weights, guesses = random.random(40) * (np.arange(40) >= 8), random.random(40)
    earlier, mine = np.array([9, 20, 11]), kind[part]
    marks = Marks(mine == flipped, mine == (not flipped), mine < 0)
    share = marks.marked.sum() / (mine < 2).sum()
    choices = np.setdiff1d(np.flatnonzero(part & (weights > 0)), earlier)
    gains = []
    for entry in choices:
        draws = Draws.of_sample(np.append(earlier, entry), weights, guesses).among(part)
        gain, room = shares._steps(marks, draws, flipped).gains(share)
        assert gain[-1] >= -room[-1] - 1e-12
        gains.append(gain[-1])
    assert np.ptp(gains) > 0.5
    assert np.average(gains, weights=weights[choices]) == pytest.approx(0, abs=1e-9)


def test_the_truth_stays_inside_through_audits_and_a_sample():
    held = [hard_cases.measure(*case, runs=15)[0] for case in hard_cases.CASES.values()]
    assert np.mean(held) >= 0.95


def test_a_sample_favours_likely_bugs_and_is_weighted_back():
    signed = [run(POOL, 0, seed).signed_off(0.06, seed) for seed in range(20)]
    assert np.mean([each.bugs / len(each.served) for each in signed]) > 0.11
    found = [each.accuracy() for each in signed]
    assert np.mean([(each.low + each.high) / 2 for each in found]) == pytest.approx(0.92, abs=0.015)
    assert np.mean([each.width for each in found]) == pytest.approx(0.06, abs=0.012)


def test_a_narrower_plan_takes_more_labels_and_at_most_all():
    evidence = run(POOL, 200, 0).evidence()
    planner = Planner(evidence, Design.of(evidence, evidence.tally.is_unknown, 0.04))
    sizes = [planner.labels_for(width) for width in (0.5, 0.05, 0.02, 0)]
    assert 30 == sizes[0] < sizes[1] < sizes[2] < sizes[3] == 2800
    assert planner.width_after(sizes[1]) <= 0.05


def test_a_sample_that_was_seen_and_cancelled_makes_the_next_dearer():
    signed = run(POOL, 100, 0).signed_off(0.05, 0)
    evidence, last = signed.evidence(), signed.sample

    def width_after_cancelling(asked):
        first = Draws.of_sample(last.entries[:1], last.weights, last.guesses, asked)
        return replace(evidence, draws=[evidence.draws[0], first, last]).accuracy().width

    assert signed.accuracy().width == width_after_cancelling(0) < width_after_cancelling(1)


def test_an_unfinished_sample_narrows_the_interval_as_it_goes():
    signed = run(POOL, 0, 0).signed_off(0.04, 0)
    stages = [replace(signed, skipped=signed.served[n:]).accuracy() for n in (10, 50, 150)]
    assert stages[0].width > stages[1].width > stages[2].width > signed.accuracy().width
    assert stages[2].width < 0.2
