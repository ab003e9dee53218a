import numpy as np
import pytest
from scipy.stats import hypergeom

from benchmarks.accuracy import samples
from benchmarks.accuracy.queues import Pool, generated_pool
from prioritization.statistics.sign_off import Design, Guess, design, design_for_width, evaluate


@pytest.mark.parametrize("entries", [1, 2, 7, 31, 500, 10**6])
@pytest.mark.parametrize("rate", [0.0001, 0.1, 0.999])
def test_a_design_spends_its_labels_and_leaves_no_stratum_out(entries, rate):
    for labels in {min(30, entries), max(min(30, entries), entries // 2), entries}:
        plan = design(entries, labels, Guess(rate))
        assert (plan.sizes.sum(), plan.draws.sum()) == (entries, labels)
        assert ((plan.draws > 0) & (plan.draws <= plan.sizes)).all()


@pytest.mark.parametrize("bugs", [0, 1, 8, 50, 100])
def test_with_one_stratum_the_interval_is_close_to_the_exact_one(bugs):
    totals, entries = np.arange(2001), np.arange(2000)
    tails = hypergeom.cdf(bugs, 2000, totals, 100), hypergeom.sf(bugs - 1, 2000, totals, 100)
    exact = totals[np.minimum(*tails) > 0.025]
    tally = Pool.of(entries < bugs).tally(entries[:100])
    estimate, low, high = evaluate(np.zeros(2000, np.int8), entries[:100], tally).bugs
    assert estimate == 20 * bugs
    assert exact[0] - 2 <= low <= exact[0]
    assert exact[-1] <= high <= exact[-1] + 2


@pytest.mark.parametrize(
    ("pool", "skipped"),
    [
        (generated_pool(3000, 0.003), 0),
        (generated_pool(3000, 0.08), 0.5),
        (generated_pool(3000, 0.03, separation=-2), 0),
        (generated_pool(3000, 0.3, cannot_tell=0.4), 0),
        (generated_pool(3000, 0.98), 0),
    ],
    ids=["few bugs", "bugs are skipped", "bugs rank last", "cannot tell", "nearly all bugs"],
)
def test_the_interval_covers(pool, skipped):
    measured = samples.measure(pool, labels=200, labelled=50, runs=300, skipped_bugs=skipped)
    assert measured.coverage >= 0.94


def test_a_good_ranking_beats_a_uniform_sample_and_the_plan_is_near_the_width():
    pool = generated_pool(5000, 0.1)
    ours = samples.measure(pool, labels=500, runs=100)
    assert ours.width < 0.85 * samples.measure(pool, samples.uniform, labels=500, runs=100).width
    assert ours.planned == pytest.approx(ours.width, rel=0.15)


def test_the_plan_is_the_smallest_sample_for_its_width():
    guess = Guess(0.1)
    plan = design_for_width(50_000, 1000, guess)
    smaller = design(50_000, int(plan.draws.sum()) - 20, guess)
    assert plan.expected_width(guess) <= 1000 < smaller.expected_width(guess)
    assert design_for_width(40, 0.5, guess).draws.sum() == 40


def test_a_census_is_exact():
    pool, entries = generated_pool(100, 0.25, cannot_tell=0.2), np.arange(100)
    strata = design(100, 100, Guess(0.1)).strata(entries, 100)
    accuracy = evaluate(strata, entries, pool.tally(entries)).accuracy
    assert (accuracy.estimate, accuracy.low, accuracy.high) == pytest.approx([0.75] * 3)


def test_later_labels_only_cut_off_what_is_impossible():
    entries = np.arange(1000)
    strata = Design(np.array([1000]), np.array([100])).strata(entries, 1000)
    pool = Pool.of(entries >= 100)

    def bugs_after(more):
        return evaluate(strata, entries[:100], pool.tally(entries[: 100 + more])).bugs

    high = bugs_after(0)[2]
    assert bugs_after(10) == (10, 10, high)
    assert bugs_after(500) == (500, 500, 900)


def test_there_is_no_accuracy_if_nobody_can_tell_the_sample():
    pool, entries = Pool(np.zeros(100, bool), np.ones(100, bool)), np.arange(30)
    assert evaluate(np.zeros(100, np.int8), entries, pool.tally(entries)).accuracy is None
