"""With the limits lowered, so that a small pool takes a large one's paths."""

import tracemalloc

import numpy as np
import pytest

from prioritization.labels import UNLABELLED, rows_to_learn_from
from prioritization.loop import rank
from prioritization.ranking.auto import nearby
from prioritization.ranking.auto.context import with_context
from prioritization.ranking.methods import METHODS
from prioritization.signals import store
from prioritization.signals.disk import spill
from tests.prioritization.made_up import IMAGES, first, pool


@pytest.mark.parametrize("method", METHODS)
def test_blocks_from_disk_rank_as_a_pool_in_memory_does(method, monkeypatch):
    (signals, truth), (reference, known) = pool("second_opinion"), pool("second_opinion", seed=1)
    whole = rank(method, signals, first(100, truth), reference=(reference, first(50, known)))
    monkeypatch.setattr(store, "BLOCK", 128)
    signals, reference = (spill(store.in_blocks(each)) for each in (signals, reference))
    parts = rank(method, signals, first(100, truth), reference=(reference, first(50, known)))
    np.testing.assert_allclose(parts.scores, whole.scores, atol=1e-3)
    assert parts.report["summary"] == whole.report["summary"]
    np.testing.assert_equal(parts.reasons, whole.reasons)


def test_labels_beyond_the_anchors_still_teach(monkeypatch):
    monkeypatch.setattr(nearby, "ANCHORS", 20)
    signals, truth = pool("known_bugs")
    scores = rank("auto", signals, first(300, truth), without=["trees"]).scores[300:]
    bugs = (truth != signals["predicted"])[300:]
    assert scores[bugs].mean() > scores[~bugs].mean() + 0.5


def test_copies_are_found_across_blocks(monkeypatch):
    monkeypatch.setattr(store, "BLOCK", 128)
    groups = with_context(store.select(pool()[0], rows := np.arange(IMAGES) % 300))["look_alike"]
    np.testing.assert_array_equal(groups, rows)
    assert not with_context(store.select(pool()[0], 0 * rows))["look_alike"].any()


def test_very_many_labels_are_thinned_and_the_report_says_so(monkeypatch):
    monkeypatch.setattr("prioritization.labels.MOST_OF_A_KIND", 100)
    signals, truth = pool()
    report = rank("auto", signals, truth).report
    assert report["labels"] == IMAGES
    assert "200 labels, 100 of them bugs" in report["summary"]
    before, after = (rows_to_learn_from(first(n, truth), signals["predicted"]) for n in (590, 600))
    assert len(np.setdiff1d(after, before)) <= 10


def test_memory_grows_by_far_less_than_an_images_signals(monkeypatch):
    monkeypatch.setattr(store, "BLOCK", IMAGES)
    monkeypatch.setattr(store, "SAMPLE", IMAGES)
    signals, truth = pool("second_opinion")
    signals = with_context(signals)

    def peak(copies):
        groups = (signals["look_alike"] + copy * IMAGES for copy in range(copies))
        stored = spill(signals | {"look_alike": each} for each in groups)
        labels = np.append(truth, np.full((copies - 1) * IMAGES, UNLABELLED))
        tracemalloc.start()
        try:
            rank("auto", stored, labels)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    each_image = sum(values.nbytes for values in signals.values()) / IMAGES
    assert (peak(24) - peak(12)) / (12 * IMAGES) < each_image / 4


def test_with_thousands_of_classes_no_array_has_one_for_each_image(monkeypatch):
    monkeypatch.setattr(nearby, "ANCHORS", 20)
    signals, truth = pool()
    last = 21_000 // int(signals["contenders"].max())
    spread_out = signals | {x: signals[x].astype(int) * last for x in ("predicted", "contenders")}
    tracemalloc.start()
    rank("auto", spread_out, first(300, truth * last))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 21_000 * 4


def test_picking_the_contenders_ranks_as_working_out_every_class_does(monkeypatch):
    signals, truth = pool("second_opinion")
    whole = rank("auto", signals, first(100, truth))
    monkeypatch.setattr(nearby, "_FEW_CLASSES", 0)
    picked = rank("auto", signals, first(100, truth))
    np.testing.assert_allclose(picked.scores, whole.scores, atol=1e-3)
