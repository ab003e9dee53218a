import numpy as np
import pytest

from prioritization.comparing import Exposure, accuracy_difference, changes, fair_difference
from prioritization.labels import NO_CLASS, UNLABELLED


def pool(fixed, regressed, neither, agreed=0):
    """The old version says 0 everywhere, and the new one 1 where they disagree."""
    truth = np.repeat([1, 0, 2, 0], [fixed, regressed, neither, agreed])
    new = (np.arange(len(truth)) < fixed + regressed + neither).astype(int)
    return np.zeros_like(new), new, truth


def test_changes_are_counted_by_label():
    old, new = np.array([0, 1, 0, 2, 1, 0, 0]), np.array([1, 0, 1, 2, 1, 1, 1])
    found = changes(old, new, np.array([1, 1, 2, 2, NO_CLASS, UNLABELLED, 7]), 3)
    assert np.flatnonzero(found.fixed.mask).tolist() == [0]
    assert np.flatnonzero(found.regressed.mask).tolist() == [1]
    assert found.regressed.per_class.tolist() == [0, 1, 0]
    assert (found.still_wrong.count, found.still_wrong.per_class.tolist()) == (3, [0, 0, 1])
    assert found.still_right.count == 1
    with pytest.raises(ValueError, match="7 new ones and 2 labels"):
        changes(old, new, np.array([0, 1]), 3)


def test_the_interval_starts_at_the_certain_bounds_and_closes_to_the_exact_value():
    old, new, truth = pool(30, 10, 10, agreed=50)
    order, known = np.random.default_rng(0).permutation(45), np.arange(100) < 5
    start = accuracy_difference(old, new, np.where(known, truth, UNLABELLED), order, known)
    assert (start.estimate, start.low, start.high, start.better) == (None, -0.4, 0.5, None)
    assert (start.disagreements, start.unlabelled) == (50, 45)

    labels = np.where(old != new, truth, UNLABELLED)
    end = accuracy_difference(old, new, labels, order, known)
    assert (end.estimate, end.low, end.high, end.exact, end.better) == (0.2, 0.2, 0.2, True, "new")
    assert accuracy_difference(new, old, labels, order, known).better == "old"

    unclear = np.arange(100) < 20
    labels[unclear] = UNLABELLED
    end = accuracy_difference(old, new, labels, order, known, cannot_tell=unclear)
    assert (end.low, end.high) == (0, 0)
    assert accuracy_difference(old, old, labels, [], known).exact
    with pytest.raises(ValueError, match="twice"):
        accuracy_difference(old, new, labels, [1, 1], known)


def test_a_clear_difference_shows_long_before_the_last_label():
    old, new, truth = pool(600, 200, 200)
    order, labels = np.random.default_rng(0).permutation(1000), np.full(1000, UNLABELLED)
    labels[order[1:120]] = truth[order[1:120]]
    found = accuracy_difference(old, new, labels, order, np.zeros(1000, bool))
    assert 0 < found.low < 0.4 < found.high < 0.8
    assert found.estimate == pytest.approx(0.4, abs=0.15)


@pytest.mark.parametrize("trouble", ["none", "biased labels", "skips", "shared images"])
def test_the_interval_covers_the_truth_at_every_look(trouble):
    old, new, truth = pool(56, 56, 8)
    entries, random, runs, missed = np.arange(120), np.random.default_rng(1), 60, 0
    image = entries // 8 if trouble == "shared images" else entries
    early = (truth == 1) & (trouble == "biased labels")
    skipped = (truth == 0) & (entries % 2 == 0) & (trouble == "skips")
    for _ in range(runs):
        order, looks = random.permutation(120), []
        for count in (8, 20, 45, 90):
            has_label = (np.isin(image, image[order[:count]]) | early) & ~skipped
            labels = np.where(has_label, truth, UNLABELLED)
            looks.append(accuracy_difference(old, new, labels, order, np.zeros(120, bool)))
        missed += any(look.better for look in looks)
    assert missed <= 0.05 * runs


def on_held_out(old, new, labels, order, exposed=False):
    nothing = np.zeros(len(old), bool)
    exposure = Exposure(nothing, nothing | exposed, held_out=~nothing)
    return fair_difference(old, new, labels, order, nothing, exposure)


def test_the_held_out_interval_is_a_samples_and_never_closes():
    old, new, truth = pool(30, 10, 10, agreed=150)
    found = on_held_out(old, new, truth, np.random.default_rng(0).permutation(50))
    assert (found.estimate, found.better, found.exact) == (pytest.approx(0.1), "new", False)
    assert (found.low, found.high) == pytest.approx((0.035, 0.17), abs=0.002)
    same = on_held_out(old, old, truth, [])
    assert -0.03 < same.low < same.estimate == 0 < same.high < 0.03
    empty = on_held_out(*(each[:0] for each in (old, new, truth)), [])
    assert (empty.low, empty.estimate, empty.high) == (-1, None, 1)


def test_an_exposed_image_counts_both_ways_even_where_the_versions_agree():
    old, new, truth = pool(30, 0, 0, agreed=170)
    entries = np.arange(200)
    assert on_held_out(old, new, truth, entries, exposed=entries >= 195).better == "new"
    for exposed in (entries < 30, entries >= 170):
        found = on_held_out(old, new, truth, np.random.default_rng(0).permutation(200), exposed)
        assert (found.better, found.estimate, found.held_out.can_decide) == (None, None, False)


def test_a_large_held_out_sample_decides_long_before_its_last_label():
    old, new, truth = pool(1200, 400, 400, agreed=8000)
    order, labels = np.random.default_rng(0).permutation(2000), np.full(10_000, UNLABELLED)
    labels[order[:150]] = truth[order[:150]]
    found = on_held_out(old, new, labels, order)
    assert 0 < found.low < 0.08 < found.high < 0.15


def test_the_held_out_interval_covers_the_gain_on_fresh_images_at_every_look():
    random, runs, missed = np.random.default_rng(0), 100, 0
    for _ in range(runs):
        old, new, truth = pool(*random.multinomial(400, [0.15, 0.1, 0.05, 0.7]))
        order, looks = random.permutation((old != new).sum()), []
        for count in (30, 80, 400):
            known = np.isin(np.arange(400), order[:count]) | (truth == 1)  # a queue's known bugs
            looks.append(on_held_out(old, new, np.where(known, truth, UNLABELLED), order))
        missed += not all(look.low <= 0.05 <= look.high for look in looks)
    assert missed <= 0.05 * runs


def test_a_few_labels_at_the_head_of_the_order_give_no_estimate():
    old, new, truth = pool(50, 50, 0)
    order, known = np.arange(100), np.zeros(100, bool)

    def estimate(labelled):
        labels = np.where(order < labelled, truth, UNLABELLED)
        return accuracy_difference(old, new, labels, order, known).estimate

    assert estimate(9) is None
    assert estimate(10) > 0
