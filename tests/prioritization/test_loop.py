import json

import numpy as np
import pytest

from prioritization import loop
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, UNLABELLED
from prioritization.loop import rank, simulate
from prioritization.metrics import rauc
from prioritization.ranking.methods import METHODS
from prioritization.signals.store import select
from tests.prioritization.made_up import IMAGES, NO_LABELS, first, pool, without_probes


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("labelled", [0, 100])
def test_every_method_orders_all_images_by_score_and_repeats_itself(method, labelled):
    signals, truth = pool()
    ranking = rank(method, signals, first(labelled, truth))
    assert (ranking.order.dtype, ranking.scores.dtype) == (np.int32, np.float32)
    assert sorted(ranking.order) == list(range(IMAGES))
    if method != "auto":  # Its safety net takes some picks out of turn.
        assert (np.diff(ranking.scores[ranking.order]) <= 0).all()
    assert json.loads(json.dumps(ranking.report, allow_nan=False))["labels"] == labelled
    np.testing.assert_array_equal(
        rank(method, signals, first(labelled, truth)).order, ranking.order
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("size", [1, 2, 11])
def test_every_method_ranks_a_tiny_pool(method, size):
    signals, truth = pool("second_opinion")
    for labels in (NO_LABELS, truth):
        ranking = rank(method, select(signals, slice(size)), labels[:size])
        assert sorted(ranking.order) == list(range(size))
        assert np.isfinite(ranking.scores).all()


def test_ties_keep_the_order_of_the_pool():
    signals, _ = pool()
    signals["logits"][:] = signals["logits"][0]
    assert rank("deepgini", signals, NO_LABELS).order.tolist() == list(range(IMAGES))


@pytest.mark.parametrize("method", ["auto", "actgraph"])
@pytest.mark.parametrize("probes", [True, False])
def test_learning_from_the_queue_finds_bugs_that_confidence_misses(method, probes):
    signals, truth = pool()
    signals = signals if probes else without_probes(signals)
    bugs = truth != signals["predicted"]
    assert bugs[simulate("deepgini", signals, truth, budget=200)].sum() < 70
    assert bugs[simulate(method, signals, truth, budget=200)].sum() > 110


@pytest.mark.parametrize("method", ["auto", "actgraph"])
def test_a_reference_set_teaches_before_any_label(method):
    signals, truth = pool()
    reference, reference_labels = pool(seed=1)
    ranking = rank(
        method, signals, NO_LABELS, reference=(without_probes(reference), reference_labels)
    )
    assert rauc((truth != signals["predicted"])[ranking.order], 100) > 0.95


def test_the_queue_and_the_reference_set_are_counted_together():
    signals, _ = pool()
    reference = (signals, first(10, signals["predicted"]))
    report = rank("auto", signals, first(5, NO_CLASS), reference=reference).report
    assert (report["labels"], report["bugs"]) == (15, 5)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("telling", ["actgraph", "second_opinion"])
def test_labels_that_were_not_asked_for_change_nothing(method, telling):
    signals, truth = pool(telling)
    served = simulate(method, signals, truth, budget=130)
    assert len(set(served)) == 130
    altered = np.full(IMAGES, NO_CLASS)
    last_retrain = 112 if method == "auto" else 100
    altered[served[:last_retrain]] = truth[served[:last_retrain]]
    np.testing.assert_array_equal(simulate(method, signals, altered, budget=130), served)


@pytest.mark.parametrize(
    ("method", "every", "counts"),
    [
        ("auto", 10, [0, 5, 10, 15, 20, 25, 31, 38, 47, 57]),
        ("auto", 60, [0]),
        ("actgraph", 25, [0, 25, 50]),
    ],
)
def test_the_ranker_is_given_only_the_labels_served_so_far(method, every, counts, monkeypatch):
    given = []

    def watched(method, signals, labels, **options):
        given.append(set(np.flatnonzero(labels != UNLABELLED)))
        return rank(method, signals, labels, **options)

    monkeypatch.setattr(loop, "rank", watched)
    served = simulate(method, *pool(), budget=60, every=every)
    assert given == [set(served[:count]) for count in counts]


def test_an_unknown_method_is_refused_with_the_choices():
    with pytest.raises(InputError, match="auto, actgraph"):
        rank("best", pool()[0], NO_LABELS)
