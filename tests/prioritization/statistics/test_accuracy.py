from dataclasses import replace

import numpy as np
import pytest

from benchmarks.accuracy.queues import (
    Run,
    generated,
    holds,
    reversed_ranker,
    run,
    true_accuracy,
    useless,
)
from prioritization.statistics.accuracy import Evidence, Interval, Tally
from prioritization.statistics.draws import Draws

POOL = generated(3000, 0.08)


@pytest.mark.parametrize(
    "pool",
    [
        generated(3000, 0.01),
        generated(3000, 0.4),
        generated(3000, 0.3, cannot_tell=0.4),
        useless(POOL),
        reversed_ranker(POOL),
    ],
)
def test_the_truth_is_inside_at_every_look_in_95_percent_of_runs(pool):
    assert sum(run(pool, 600, seed).held_throughout() for seed in range(100)) >= 95


def test_holding_throughout_is_holding_after_each_label():
    pool = generated(3000, 0.4, separation=0)
    runs = [run(pool, 60, seed, audit_share=1) for seed in range(200)]
    failed = [each for each in runs if not each.held_throughout()][:2]
    assert failed
    for each in (*failed, next(each for each in runs if each.held_throughout())):
        looks = [holds(each.first(n).accuracy(), true_accuracy(pool)) for n in range(1, 61)]
        assert all(looks) == each.held_throughout()


def test_the_estimate_is_near_the_truth_before_an_audit_has_met_a_bug():
    queue = run(POOL, 45, 0, audit_share=0)
    accuracy = queue.accuracy()
    assert accuracy.estimate == pytest.approx(0.92, abs=0.02)
    assert accuracy.high == pytest.approx(1 - queue.bugs / 3000)
    assert accuracy.low == pytest.approx((45 - queue.bugs) / 3000)


@pytest.mark.parametrize("power", [0.3, 3])
def test_labels_correct_a_ranker_whose_chances_are_far_off(power):
    skewed = POOL._replace(scores=POOL.scores**power)
    assert abs(skewed.scores.mean() - 0.08) > 0.05
    estimates = [run(skewed, 300, seed).accuracy().estimate for seed in range(5)]
    assert np.mean(estimates) == pytest.approx(0.92, abs=0.025)


def test_labels_that_were_chosen_for_being_bugs_do_not_spoil_the_estimate():
    def estimates(queue):
        known_bugs = np.setdiff1d(np.flatnonzero(POOL.truth), queue.served)[::6]
        both, scores = replace(queue, served=np.append(queue.served, known_bugs)), POOL.scores[0]
        evidence = Evidence.of(both.tally, queue.draws, scores, scores, ~queue.tally.is_unknown)
        return evidence.accuracy().estimate, both.accuracy().estimate

    kept_apart, as_own_picks = np.mean([estimates(run(POOL, 60, n)) for n in range(8)], axis=0)
    assert as_own_picks < 0.85
    assert kept_apart == pytest.approx(0.92, abs=0.02)


def test_default_audits_narrow_the_interval():
    widths = [[run(POOL, n, seed).accuracy().width for seed in range(10)] for n in (300, 1000)]
    assert (np.mean(widths, axis=1) < [0.19, 0.06]).all()


def test_skipped_audits_count_both_ways():
    queue = run(POOL, 400, 0)
    skipped = replace(queue, skipped=queue.served[queue.audits[::7]]).accuracy()
    assert skipped.low < queue.accuracy().low
    assert skipped.high >= queue.accuracy().high


def test_audits_that_the_labels_refute_give_no_false_certainty():
    entries = np.arange(1000)
    tally = Tally((entries >= 200) & (entries < 900), entries < 0, entries >= 900)
    chances = np.full(1000, 0.1)
    audits = Draws.of_audits(entries[:200], chances, entries[:900], entries[:200])
    accuracy = Evidence.of(tally, [audits], chances, chances, entries < 900).accuracy()
    assert (accuracy.low, accuracy.high) == pytest.approx((0.2, 0.3))


def test_a_fully_labelled_pool_is_known_exactly():
    accuracy = run(POOL, 3000, 0).accuracy()
    assert accuracy == Interval(*[accuracy.estimate] * 3)
    assert accuracy.estimate == pytest.approx(0.92)


def grown(seed, added, later_audits):
    """150 audits of 2,000 entries with 5% error. Those added are wrong half of the time."""
    random, size = np.random.default_rng(seed), 2000 + added
    is_bug = np.arange(size) % np.where(np.arange(size) < 2000, 20, 2) == 0
    early = random.permutation(2000)[:150]
    late = random.permutation(np.setdiff1d(np.arange(size), early))[:later_audits]
    served, chances = np.append(early, late), np.full(size, 0.05)
    known = np.isin(np.arange(size), served)
    draws = [
        Draws.of_audits(early, chances[:2000], served, np.arange(150)),
        Draws.of_audits(late, chances, served, 150 + np.arange(later_audits)),
    ]
    tally = Tally(is_bug & known, np.zeros(size, bool), ~known)
    return Evidence.of(tally, draws, chances, chances, known).accuracy(), 1 - is_bug.mean()


def test_new_entries_widen_the_interval_by_their_share_until_audits_reach_them():
    before = grown(0, 0, 0)[0].width
    assert before < grown(0, 10, 0)[0].width < before + 0.01
    assert 0.5 < grown(0, 2000, 0)[0].width < 0.5 + before
    assert grown(0, 2000, 150)[0].width < 0.25


@pytest.mark.parametrize("added", [30, 300, 2000])
def test_old_audits_never_speak_for_new_entries(added):
    assert sum(holds(*grown(seed, added, 60)) for seed in range(40)) >= 38


def test_a_part_of_the_pool_has_its_own_interval():
    part = np.arange(3000) % 3 == 0
    pool = POOL._replace(truth=np.where(part, np.arange(3000) % 2, POOL.truth))
    runs: list[Run] = [run(pool, 400, seed).signed_off(0.1, seed) for seed in range(20)]
    found = [each.evidence().among(part).accuracy() for each in runs]
    assert sum(holds(each, 0.5) for each in found) >= 19
    assert max(each.width for each in found) < 0.35
