from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.queues import Run, generated, holds, run, true_accuracy, useless
from prioritization.exchange.binning import Column
from prioritization.ranking.narrowing import mixed
from prioritization.statistics.accuracy import Evidence
from prioritization.statistics.draws import Draws
from prioritization.statistics.slices import DrawsWithin, slices

SIZE = 2000
POOL = generated(SIZE, 0.15)
IS_BUG = POOL.truth != POOL.predicted


def by(codes):
    return Column(codes.astype(int), [str(code) for code in range(int(codes.max()) + 1)])


def slices_after(queue, column):
    evidence = queue.evidence()
    return slices(evidence, column, picked=~evidence.tally.is_unknown)


def weak_part(of_bugs, of_others):
    return np.random.default_rng(1).random(SIZE) < np.where(IS_BUG, of_bugs, of_others)


def test_without_a_label_the_range_is_the_certain_one():
    found = slices_after(run(POOL, 0, 0), by(np.arange(SIZE) % 3))
    assert {(x.accuracy.low, x.accuracy.high, x.labelled, x.flagged) for x in found} == {
        (0, 1, 0, False)
    }


def test_slices_add_up_to_the_pool_and_a_single_one_is_the_pool():
    queue = run(POOL, 300, 0)
    [whole] = slices_after(queue, by(np.zeros(SIZE)))
    assert vars(whole.accuracy) == pytest.approx(vars(queue.accuracy()))
    assert not whole.flagged
    found = slices_after(queue, by(np.arange(SIZE) % 4))
    assert sum(x.bugs for x in found) == queue.bugs
    assert np.mean([x.accuracy.estimate for x in found]) == pytest.approx(whole.accuracy.estimate)


def test_found_bugs_flag_a_weak_slice_early_and_it_comes_first():
    column = by(weak_part(0.2, 0.01))
    for seed in range(5):
        weak, rest = slices_after(run(POOL, 300, seed), column)
        assert (weak.value, weak.flagged, rest.flagged) == ("1", True, False)


def test_a_very_bad_slice_does_not_hide_a_bad_one():
    bugs, others, codes = np.flatnonzero(IS_BUG), np.flatnonzero(~IS_BUG), np.full(SIZE, 2)
    codes[bugs[:220]], codes[bugs[220:240]], codes[others[:80]] = 0, 1, 1
    assert [x.flagged for x in slices_after(run(POOL, SIZE, 0), by(codes))] == [True, True, False]


def test_a_few_images_that_are_all_bugs_are_not_flagged_among_many_slices():
    codes = 1 + np.arange(SIZE) % 50
    codes[np.flatnonzero(IS_BUG)[:3]] = 0
    found = slices_after(run(POOL, SIZE, 0), by(codes))
    assert found[0].accuracy.high == 0
    assert not any(each.flagged for each in found)


def test_a_slice_is_not_flagged_for_being_the_only_one_labelled():
    part = np.arange(SIZE) % 5 == 0
    hopeful = POOL._replace(scores=POOL.scores / 20, confidence=1 - POOL.scores[0] / 20)
    evidence = Run(hopeful, np.flatnonzero(part), np.zeros(0, int)).evidence()
    assert not any(x.flagged for x in slices(evidence, by(part), picked=np.zeros(SIZE, bool)))


@pytest.mark.parametrize("pool", [POOL, useless(POOL)], ids=["good ranker", "useless ranker"])
def test_on_shuffled_values_intervals_hold_and_hardly_anything_is_flagged(pool):
    flagged, held = [], []
    for seed in range(20):
        codes = np.random.default_rng([seed, 2]).integers(4, size=SIZE)
        truth = np.bincount(codes, ~IS_BUG) / np.bincount(codes)
        found = slices_after(run(pool, 80 * (seed + 1), seed), by(codes))
        flagged.append(any(each.flagged for each in found))
        held += [holds(each.accuracy, truth[each.code]) for each in found]
    assert sum(flagged) <= 1
    assert np.mean(held) >= 0.95


def narrowed(queue, part, labels, seed):
    """The queue after more labels of one part, among which every eighth is an audit of the pool."""
    random, is_left = np.random.default_rng([seed, 3]), part & queue.tally.is_unknown
    shuffled = random.permutation(np.flatnonzero(is_left))
    own = iter(mixed(POOL.order[is_left[POOL.order]], shuffled, len(shuffled)).tolist())
    served, audits = dict.fromkeys(queue.served.tolist()), queue.audits.tolist()
    at_random = iter(random.permutation(SIZE).tolist())
    for number in range(labels):
        audits += [len(served)] * (number % 8 == 0)
        served[next(x for x in (own if number % 8 else at_random) if x not in served)] = None
    guesses, before = 1 - POOL.confidence, np.arange(len(shuffled))
    draws = Draws(shuffled, is_left.astype(np.float32), guesses, shuffled, before)
    return replace(queue, served=np.array(list(served)), audits=np.array(audits)), draws


def test_labelling_one_slice_narrows_its_interval_and_biases_no_figure():
    part = weak_part(0.6, 0.25)
    truth = np.bincount(part, ~IS_BUG) / np.bincount(part)
    errors, held, widths = [], [], []
    for seed in range(20):
        first = run(POOL, 100, seed)
        queue, draws = narrowed(first, part, 200, seed)
        is_pick, scores = ~first.tally.is_unknown, POOL.scores[0]
        evidence = Evidence.of(queue.tally, queue.draws, scores, scores, is_pick)
        within, picked = [DrawsWithin(part, draws)], ~queue.tally.is_unknown
        found = sorted(
            slices(evidence, by(part), picked=picked, within=within), key=lambda x: x.code
        )
        shown = [*(each.accuracy for each in found), evidence.accuracy()]
        pairs = list(zip(shown, [*truth, true_accuracy(POOL)], strict=True))
        errors.append([interval.estimate - true for interval, true in pairs])
        held.append([holds(*pair) for pair in pairs])
        widths.append([shown[1].width, evidence.among(part).accuracy().width])
    assert np.abs(np.mean(errors, axis=0)).max() < 0.02
    assert np.mean(held, axis=0).min() >= 0.95
    with_own_draws, without = np.mean(widths, axis=0)
    assert with_own_draws < 0.7 * without
