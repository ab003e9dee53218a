"""A signal that misleads must cost a few labels, and not the queue."""

import numpy as np
import pytest

from prioritization.loop import rank, simulate
from prioritization.metrics import rauc
from prioritization.ranking.auto.ordering import mixed, safety_share
from tests.prioritization.made_up import CLASSES, IMAGES, NO_LABELS, first, pool


def misled_by(judge):
    """Confidence tells the bugs, and this judge is sure that 60 right predictions are wrong."""
    signals, truth = pool("confidence")
    predicted = signals["predicted"]
    slandered = np.flatnonzero(truth == predicted)[:60]
    seen = predicted.copy()
    seen[slandered] = signals["contenders"][slandered, 1]
    if judge == "probes":
        signals["probe_contests"][slandered, :, 1] = 12
    elif judge == "second opinion":
        noise = np.random.default_rng(0).normal(0, 0.1, (IMAGES, CLASSES))
        signals["embedding"] = (np.eye(CLASSES)[seen] + noise).astype(np.float16)
    else:
        signals["peer_predicted"] = seen[:, None]
    return signals, truth, slandered


@pytest.mark.parametrize("judge", ["probes", "second opinion", "other model"])
def test_a_misleading_judge_is_overruled(judge):
    signals, truth, slandered = misled_by(judge)
    served = simulate("auto", signals, truth, budget=120)
    assert np.isin(rank("auto", signals, NO_LABELS).order[:120], slandered).sum() > 20
    assert np.isin(served, slandered).sum() <= 10
    assert rauc((truth != signals["predicted"])[served], total_bugs=120) > 0.85


def test_a_probe_that_changes_a_whole_class_has_no_say_there_until_labels_give_it_one():
    signals, truth = pool("confidence")
    is_changed = signals["predicted"] == 0
    before = rank("auto", signals, NO_LABELS).scores[is_changed]
    signals["probe_contests"][is_changed, :, 1] = 12
    after = rank("auto", signals, NO_LABELS).scores[is_changed]
    np.testing.assert_allclose(after, before, atol=0.01)
    truth[is_changed] = signals["contenders"][is_changed, 1]
    weights = rank("auto", signals, first(100, truth)).report["weights"]
    assert weights["mirrored, where it mostly flips"] > 0


def test_right_predictions_teach_before_the_first_bug():
    signals, truth, slandered = misled_by("second opinion")
    before = rank("auto", signals, NO_LABELS)
    assert np.isin(before.order[:40], slandered).sum() > 30
    labels = NO_LABELS.copy()
    labels[slandered[:8]] = truth[slandered[:8]]
    after = rank("auto", signals, labels)
    assert after.report["bugs"] == 0
    assert after.scores[slandered[8:]].mean() < before.scores[slandered[8:]].mean() / 3


def test_the_least_confident_images_get_picks_whatever_the_judges_say():
    signals, _, _ = misled_by("second opinion")
    least_sure = rank("deepgini", signals, NO_LABELS).order[:5]
    assert np.isin(least_sure, rank("auto", signals, NO_LABELS).order[:41]).all()
    without_net = rank("auto", signals, NO_LABELS, without=["safety_net"])
    assert not np.isin(least_sure, without_net.order[:41]).any()


def test_the_safety_net_follows_the_verdict_of_the_labels():
    bugs, noise = np.arange(40) < 20, np.random.default_rng(0).random(40)
    good, undecided = bugs + noise, safety_share(noise, noise, bugs)
    assert undecided == pytest.approx(1 / 8)
    assert safety_share(good, noise, bugs) < 0.01
    assert safety_share(noise, good, bugs) > 0.9


def test_a_small_share_gets_its_picks_between_frequent_retrains():
    waiting = np.arange(IMAGES)
    rounds = (mixed(waiting, [(waiting, 0.04)], labelled)[:5] for labelled in range(0, 500, 5))
    assert sum((picks > 5).sum() for picks in rounds) == pytest.approx(20, abs=2)


def test_sure_mistakes_are_found_although_every_unsure_prediction_is_right():
    signals, _ = pool("confidence")
    attacked = np.flatnonzero(signals["confidence"] > 0.98)[:100]
    signals["contest"][attacked] *= 2
    signals["probe_contests"][attacked, :, 1:] = -4
    signals["probe_contests"][attacked, 2, 1] = 1
    truth = signals["predicted"].copy()
    truth[attacked] = signals["contenders"][attacked, 1]
    assert np.isin(simulate("auto", signals, truth, budget=150), attacked).sum() > 50
    blind = simulate("auto", signals, truth, budget=150, without=["exploring"])
    assert np.isin(blind, attacked).sum() < 10
