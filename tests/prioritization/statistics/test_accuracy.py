import numpy as np
import pytest

from benchmarks.accuracy import audits, queues
from prioritization.statistics.accuracy import BugInterval, Draw, bug_interval
from prioritization.statistics.sign_off import Guess, design


def run(seed, *, bugs, entries=2000, audits=100, ranked=5, unknown_share=0.0):
    """(draws, found, left) after each audit, between which a good ranker picks `ranked` entries.

    `unknown_share` of the bugs met are skipped or undone, the worst case for the upper bound.
    """
    random = np.random.default_rng(seed)
    is_bug = np.arange(entries) < bugs
    waiting = list(np.argsort(is_bug + random.normal(0, 0.5, entries)))
    draws, found, unknown = [], 0, 0
    for _ in range(audits):
        for turn in range(ranked + 1):
            left_before = len(waiting)
            bug = bool(is_bug[waiting.pop(random.integers(left_before) if turn == 0 else -1)])
            hidden = bug and random.random() < unknown_share
            if turn == 0:
                draws.append(Draw(found, unknown, left_before, None if hidden else bug))
            found, unknown = found + (bug and not hidden), unknown + hidden
        yield list(draws), found, len(waiting) + unknown


def by_definition(draws, found, left):
    totals = np.arange(draws[0].left_before + 1) + draws[0].bugs_before
    log = np.zeros(len(totals))
    for draw in draws:
        chance = (totals - draw.bugs_before) / draw.left_before
        term = np.where((chance < 0) | (chance > 1), 0, chance if draw.bug else 1 - chance)
        with np.errstate(divide="ignore"):
            log += np.log(term)
    likelihood = np.exp(log - log.max())
    kept = totals[likelihood > 0.05 * likelihood.mean()]
    return max(kept[0], found), min(kept[-1], found + left)


@pytest.mark.parametrize("bugs", [0, 20, 600, 2000])
def test_the_interval_is_every_total_with_a_high_enough_likelihood(bugs):
    for draws, found, left in list(run(1, bugs=bugs))[::11]:
        interval = bug_interval(draws, found=found, left=left)
        expected = by_definition(draws, found, left)
        assert (interval.low, interval.high) == pytest.approx(expected, abs=1)
        assert found <= interval.low <= interval.estimate <= interval.high <= found + left


@pytest.mark.parametrize(("bugs", "unknown_share"), [(20, 0), (160, 0), (600, 0), (600, 0.4)])
def test_the_truth_is_inside_at_every_look_in_95_percent_of_runs(bugs, unknown_share):
    def holds(seed):
        looks = list(run(seed, bugs=bugs, unknown_share=unknown_share))[9::15]
        intervals = (bug_interval(draws, found=found, left=left) for draws, found, left in looks)
        return all(interval.low <= bugs <= interval.high for interval in intervals)

    assert sum(map(holds, range(60))) >= 57


def test_unknowns_widen_the_interval_both_ways():
    def interval(last_bugs, bugs_before=0, unknown_before=0):
        outcomes = [True] * 10 + [False] * 40 + [last_bugs] * 5
        draws = [
            Draw(bugs_before + min(index, 10), unknown_before, 5000 - index, bug)
            for index, bug in enumerate(outcomes)
        ]
        return bug_interval(draws, found=10, left=6000)

    unknown = interval(None, unknown_before=100)
    assert unknown.low == interval(False).low
    assert unknown.high == interval(True, bugs_before=100).high > interval(False).high


def test_without_an_answered_audit_there_are_only_the_certain_bounds():
    assert bug_interval([], found=3, left=10) == BugInterval(None, 3, 13)
    assert bug_interval([Draw(3, 0, 10, None)], found=3, left=10) == BugInterval(None, 3, 13)


def test_a_fully_labelled_pool_is_known_exactly():
    assert bug_interval([Draw(0, 0, 10, False)], found=4, left=0) == BugInterval(4, 4, 4)


def test_audits_that_the_labels_refute_give_no_false_certainty():
    draws = [Draw(0, 0, 1000 - index, False) for index in range(200)]
    interval = bug_interval(draws, found=500, left=100)
    assert (interval.low, interval.high) == (500, 600)


def test_thousands_of_audits_narrow_a_pool_of_a_million():
    draws = [Draw((i + 9) // 10, 0, 10**6 - i, i % 10 == 0) for i in range(5000)]
    interval = bug_interval(draws, found=500, left=10**6 - 5000)
    assert interval.estimate == pytest.approx(100_000, rel=0.001)
    assert 80_000 < interval.low < 90_000 < 110_000 < interval.high < 120_000


@pytest.mark.parametrize(("error", "cannot_tell"), [(0.01, 0), (0.08, 0), (0.3, 0), (0.3, 0.4)])
def test_a_simulated_queues_accuracy_holds_at_every_look_and_narrows(error, cannot_tell):
    pool = queues.generated_pool(20_000, error, cannot_tell=cannot_tell)
    measured = audits.measure(pool, audits=300, runs=20, audit_share=0.2)
    assert measured.coverage >= 0.94
    assert abs(measured.bias) < 0.02
    assert error != 0.08 or measured.widest < 0.14


def test_a_sign_off_sample_between_audits_does_not_bias_them():
    pool, entries, errors, sampled = queues.generated_pool(3000, 0.1), np.arange(3000), [], []
    for seed in range(40):
        random = np.random.default_rng(seed)
        early = random.permutation(entries)[:100]
        rest = np.setdiff1d(entries, early)
        sample = design(len(rest), 300, Guess(0.1)).draw(rest, random)
        late = random.permutation(np.setdiff1d(rest, sample))[:100]
        is_audit = np.repeat([True, False, True], [100, 300, 100])
        sampled.append(pool.is_bug[sample].mean())
        _, accuracy = queues.Run(pool, np.concatenate([early, sample, late]), is_audit).after(500)
        assert accuracy.low <= 0.9 <= accuracy.high
        errors.append(accuracy.estimate - 0.9)
    assert np.mean(sampled) > 0.14  # so mistaking it for audits would show
    assert abs(np.mean(errors)) < 0.008
