import numpy as np
import pytest
import torch
from scipy.special import softmax

from prioritization.labels import NO_CLASS, UNLABELLED
from prioritization.loop import rank, simulate
from prioritization.metrics import rauc
from prioritization.ranking.boosting import unpack
from prioritization.ranking.reasons import Reason, reason_text
from prioritization.signals.sketch import sketch_of
from prioritization.signals.store import select
from tests.prioritization.made_up import CLASSES, IMAGES, NO_LABELS, first, pool, without_probes


def quality(signals, truth, labels=NO_LABELS, **options):
    """RAUC-50 among the images that have no label."""
    order = rank("auto", signals, labels, **options).order
    return rauc((truth != signals["predicted"])[order[labels[order] < 0]], 50)


def top_reason(ranking, labels=NO_LABELS):
    top = ranking.order[labels[ranking.order] < 0][0]
    return reason_text(ranking.reasons["reason"][top], ranking.reasons["reason_count"][top])


@pytest.mark.parametrize(
    ("group", "reason"),
    [
        ("probes", "prediction flips when"),
        ("peers", "2 other models predicted another class"),
        ("second_opinion", "the second opinion sees another class"),
    ],
)
def test_these_groups_need_no_labels_and_give_their_reason(group, reason):
    signals, truth = pool(group)
    assert quality(signals, truth) > 0.85
    assert quality(signals, truth, without=[group]) < 0.6
    assert top_reason(rank("auto", signals, NO_LABELS)).startswith(reason)


def test_the_first_pass_alone_ranks_by_confidence():
    signals, truth = pool("confidence")
    signals = without_probes(signals)
    assert quality(signals, truth) > 0.99
    assert top_reason(rank("auto", signals, NO_LABELS)).startswith("the model is only")


@pytest.mark.parametrize(
    ("telling", "group", "reason"),
    [
        ("actgraph", "trees", "its signals are like those of confirmed bugs"),
        ("known_bugs", "known_bugs", "labels of similar images speak against the prediction"),
    ],
)
def test_these_groups_are_learnt_and_the_report_credits_them(telling, group, reason):
    signals, truth = pool(telling)
    labels = first(200, truth)
    assert quality(signals, truth, labels) > 0.9
    assert quality(signals, truth, labels, without=[group, "trees"]) < 0.6
    ranking = rank("auto", signals, labels)
    shares = ranking.report["importance"]
    assert max(shares, key=shares.get) == group
    assert sum(shares.values()) == pytest.approx(1)
    assert top_reason(ranking, labels) == reason


def test_the_stored_ranker_holds_the_trees_and_the_weights():
    signals, truth = pool("actgraph")
    assert rank("auto", signals, NO_LABELS).ranker is None
    ranking = rank("auto", signals, first(200, truth))
    header, trees, _ = unpack(ranking.ranker)
    assert header["weights"] == ranking.report["weights"]
    assert trees.num_boosted_rounds() > 0
    again = rank("auto", signals, first(200, truth), current=ranking.ranker)
    np.testing.assert_array_equal(again.order, ranking.order)


def test_no_image_is_scored_by_its_own_label():
    signals, truth = pool(telling=None)
    signals["embedding"] = np.random.default_rng(0).normal(size=(IMAGES, 64)).astype(np.float16)
    scores, bugs = rank("auto", signals, truth).scores, truth != signals["predicted"]
    assert abs(scores[bugs].mean() - scores[~bugs].mean()) < 0.05


def calibrated(seed=0):
    """Signals, true labels that are drawn by the model's odds, and each image's chance of a bug."""
    signals, rng = without_probes(pool(None, seed)[0]), np.random.default_rng(seed)
    columns = (2 * signals["contest"] + rng.gumbel(size=(IMAGES, CLASSES))).argmax(axis=1)
    truth = signals["contenders"][np.arange(IMAGES), columns]
    return signals, truth, 1 - softmax(2 * signals["contest"], axis=1)[:, 0]


@pytest.mark.parametrize("scale", [0.02, 1, 30])
def test_scores_are_probabilities_however_the_logits_are_scaled(scale):
    signals, truth, chances = calibrated()
    signals["contest"] = scale * signals["contest"]
    ranking, bugs = rank("auto", signals, first(300, truth)), truth != signals["predicted"]
    assert ranking.expected_bugs(np.arange(300)) == bugs[:300].sum()
    assert ranking.expected_bugs(slice(300, None)) == pytest.approx(chances[300:].sum(), rel=0.3)
    assert ranking.report["expected_bugs"] == pytest.approx(ranking.expected_bugs(), abs=0.1)


def test_a_reference_set_that_was_gathered_for_its_bugs_does_not_inflate_the_scores():
    (signals, _, chances), (others, truth, _) = calibrated(), calibrated(seed=1)
    is_bug = truth != others["predicted"]
    half_bugs = np.where(is_bug | (np.arange(IMAGES) < is_bug.sum()), truth, UNLABELLED)
    ranking = rank("auto", signals, NO_LABELS, reference=(others, half_bugs))
    assert chances.mean() < 0.15
    assert ranking.scores.mean() < 0.3


@pytest.mark.parametrize("labelled", [5, 20])
def test_one_image_of_no_class_does_not_upset_the_scores(labelled):
    signals, truth, _ = calibrated()
    labels = first(labelled, truth)
    before = rank("auto", signals, labels).expected_bugs()
    labels[0] = NO_CLASS
    assert rank("auto", signals, labels).expected_bugs() < 2 * before


def test_an_underconfident_model_with_many_classes_is_ranked_by_its_margins():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(IMAGES, 300)).astype(np.float32)
    logits[:, 0] = 4 + 6 * rng.random(IMAGES)
    flat, nothing = torch.tensor(logits / 20), torch.zeros(IMAGES, 0)
    forward = dict.fromkeys(["actgraph", "actgraph_summary", "hidden"], nothing) | {
        "logits": flat,
        "predicted": flat.argmax(dim=1),
        "confidence": flat.softmax(dim=1).amax(dim=1),
    }
    signals = {name: values.numpy() for name, values in sketch_of(forward).items()}
    scores = rank("auto", signals | {"look_alike": np.arange(IMAGES)}, NO_LABELS).scores
    assert np.corrcoef(scores, logits[:, 0])[0, 1] < -0.8


def test_a_baseline_expects_no_bugs():
    with pytest.raises(ValueError, match="Only auto"):
        rank("deepgini", pool()[0], NO_LABELS).expected_bugs()


def test_images_that_the_encoder_has_not_seen_are_judged_without_it():
    signals, truth = pool("second_opinion")
    signals["embedding"][300:] = 0
    ranking, bugs = rank("auto", signals, NO_LABELS), truth != signals["predicted"]
    assert bugs[:300][np.argsort(-ranking.scores[:300])[:40]].mean() > 0.9
    alone = rank("auto", signals, NO_LABELS, without=["second_opinion"])
    np.testing.assert_allclose(ranking.scores[300:], alone.scores[300:], atol=1e-5)


@pytest.mark.parametrize("answer", [1, NO_CLASS])
def test_a_few_bugs_of_a_blind_spot_bring_up_the_rest(answer):
    signals, _ = pool("confidence")
    is_sure = signals["confidence"] > 0.95
    fooled = np.flatnonzero(is_sure & (signals["predicted"] == 0))[:60]
    truth = signals["predicted"].copy()
    truth[fooled] = answer
    noise = np.random.default_rng(0).normal(0, 0.1, (IMAGES, CLASSES + 1))
    noise[fooled, CLASSES] += 1.5  # Only labels can say what this look means.
    signals["embedding"] = (np.eye(CLASSES + 1)[signals["predicted"]] + noise).astype(np.float16)
    labels = first(30, truth)
    labels[fooled] = UNLABELLED
    assert rank("auto", signals, labels).scores[fooled].max() < 0.2
    labels[fooled[:5]] = answer
    assert rank("auto", signals, labels).scores[fooled].min() > 0.5
    assert quality(signals, truth, labels) > 0.9


@pytest.mark.parametrize("name", ["embedding", "peer_predicted"])
def test_a_judge_that_knows_nothing_does_no_harm(name):
    signals, truth = pool("confidence")
    rng = np.random.default_rng(1)
    useless = {
        "embedding": rng.normal(size=(IMAGES, 32)).astype(np.float16),
        "peer_predicted": rng.integers(CLASSES, size=(IMAGES, 1)),
    }
    assert quality(signals | {name: useless[name]}, truth) > 0.98


def test_a_model_without_actgraph_features_still_learns():
    signals, truth = pool("known_bugs")
    signals |= dict.fromkeys(["actgraph_sketch", "actgraph_summary"], np.empty((IMAGES, 0), "f4"))
    assert quality(signals, truth, first(200, truth)) > 0.9


def with_copies_of_the_top(count):
    signals, truth = pool("confidence")
    rows = np.arange(IMAGES)
    rows[:count] = rank("auto", signals, NO_LABELS).order[0]
    signals, truth = select(signals, rows), truth[rows]
    noise = np.random.default_rng(0).integers(4, size=(count, 256), dtype="u1")
    signals["thumbnail"][:count] ^= noise
    return signals, truth, rows == rows[0]


def test_near_duplicates_do_not_flood_the_top():
    signals, truth, is_copy = with_copies_of_the_top(80)
    assert 2 <= is_copy[simulate("auto", signals, truth, budget=100)].sum() <= 6
    reasons = rank("auto", signals, NO_LABELS).reasons["reason"]
    assert (reasons[:80] == Reason.LOOK_ALIKE).sum() >= 79


def test_one_answer_settles_an_images_near_duplicates():
    signals, truth, _ = with_copies_of_the_top(5)
    assert rank("auto", signals, first(1, truth)).scores[1:5].min() > 0.9
    assert rank("auto", signals, first(1, signals["predicted"])).scores[1:5].max() < 0.1


def test_an_unknown_group_is_refused():
    with pytest.raises(ValueError, match="colour"):
        rank("auto", pool()[0], NO_LABELS, without=["colour"])


def test_the_summed_rest_of_many_classes_is_no_flip():
    signals, _ = pool(telling=None)
    signals["contenders"] = signals["contenders"][:, :-1]
    signals["contest"][:, -1] = signals["probe_contests"][:, :, -1] = 1
    reasons = rank("auto", signals, NO_LABELS).reasons["reason"]
    assert not np.isin(reasons, [Reason.SHIFTED, Reason.MIRRORED, Reason.SMOOTHED]).any()
