import numpy as np
import pytest

from prioritization.errors import InputError
from prioritization.labels import UNLABELLED
from prioritization.ranking import boosting
from prioritization.ranking.baselines import BASELINES, PaperRanker, TreeSettings, rank_baseline
from prioritization.ranking.baselines.dsa import surprise

FEATURE = {"actgraph": "actgraph", "act": "hidden", "prima": "mutants"}


def pool(count=200, *, seed=0, telling=None):
    """Signals and true labels. Only the signal named `telling` gives the bugs away."""
    rng = np.random.default_rng(seed)
    signals = {
        name: rng.normal(size=(count, 4)).astype("f4") for name in ("logits", *FEATURE.values())
    }
    signals["predicted"] = signals["logits"].argmax(axis=1)
    bugs = rng.random(count) < 0.2
    if telling:
        signals[telling][bugs] += 5
    return signals, (signals["predicted"] + bugs) % 4


def ranked(method, signals, **options):
    return rank_baseline(method, signals, np.full(len(signals["logits"]), UNLABELLED), **options)


def share_of_bugs_on_top(ranking, signals, truth):
    bugs = truth != signals["predicted"]
    return bugs[ranking.order[: bugs.sum()]].mean()


@pytest.mark.parametrize("method", BASELINES)
def test_the_order_holds_every_image_and_follows_the_scores(method):
    ranking = ranked(method, pool()[0], reference=pool(seed=1))
    assert sorted(ranking.order) == list(range(200))
    assert (np.diff(ranking.scores[ranking.order]) <= 0).all()
    assert 0 <= ranking.scores.min() < ranking.scores.max() <= 1
    assert ranking.report["labels"] == 200


@pytest.mark.parametrize("method", FEATURE)
@pytest.mark.parametrize("telling", FEATURE.values())
def test_a_learner_reads_its_own_features_and_no_others(method, telling):
    signals, truth = pool(telling=telling)
    ranking = ranked(method, signals, reference=pool(seed=1, telling=telling))
    share = share_of_bugs_on_top(ranking, signals, truth)
    assert share > 0.9 if telling == FEATURE[method] else share < 0.5


def test_labels_in_the_pool_teach_as_a_reference_set_does():
    signals, truth = pool(telling="actgraph")
    ranking = rank_baseline("actgraph", signals, np.where(np.arange(200) < 80, truth, UNLABELLED))
    assert share_of_bugs_on_top(ranking, signals, truth) > 0.9
    assert ranking.report["summary"].startswith("ActGraph ranks, trained on 80 labels")


@pytest.mark.parametrize("method", [*FEATURE, "dsa"])
def test_without_labels_deepgini_stands_in_and_the_report_says_so(method):
    signals, _ = pool()
    ranking = ranked(method, signals)
    np.testing.assert_array_equal(ranking.order, ranked("deepgini", signals).order)
    assert "DeepGini stands in" in ranking.report["summary"]
    assert "reference set" in ranking.report["summary"]
    assert ranking.ranker is None


@pytest.mark.parametrize(("method", "name"), [("actgraph", "actgraph"), ("dsa", "hidden")])
def test_deepgini_stands_in_for_a_model_without_the_layers(method, name):
    signals, truth = pool()
    signals[name] = signals[name][:, :0]
    assert "this model has" in rank_baseline(method, signals, truth).report["summary"]


def test_prima_waits_for_its_mutants():
    signals, _ = pool()
    del signals["mutants"]
    assert (
        "until all of its signals" in ranked("prima", signals, reference=pool()).report["summary"]
    )


def test_mcp_visits_every_pair_of_classes_before_it_returns_to_one():
    logits = np.array([[5, 4.9, 0], [5, 4.8, 0], [5, 0, 1], [4, 5, 0], [5, 4.95, 0], [2, 5, 0]])
    signals = {"logits": logits.astype("f4"), "predicted": logits.argmax(axis=1)}
    assert ranked("mcp", signals).order.tolist() == [4, 3, 2, 0, 5, 1]


def test_dsa_measures_its_second_distance_from_the_nearest_known_point():
    known, classes = np.array([[0.0], [2], [10]]), np.array([0, 0, 1])
    found = surprise(np.array([[3.0], [4], [1]]), np.array([0, 1, 2]), known, classes)
    np.testing.assert_allclose(found, [1 / 8, 6 / 8, np.inf])


def test_dsa_finds_images_far_from_the_right_predictions():
    signals, truth = pool(telling="hidden")
    ranking = ranked("dsa", signals, reference=pool(seed=1, telling="hidden"))
    assert share_of_bugs_on_top(ranking, signals, truth) > 0.9


def test_the_random_order_depends_on_the_seed_alone():
    first, again, other = (ranked("random", pool(seed=n)[0], seed=n // 2).order for n in range(3))
    assert first.tolist() == again.tolist() != other.tolist()


def test_a_stored_ranker_keeps_its_settings_and_scores():
    signals, settings = pool()[0], TreeSettings(max_depth=1, trees=7)
    ranking = ranked("act", signals, reference=pool(seed=1), settings=settings)
    ranker = PaperRanker.from_bytes(ranking.ranker)
    assert (ranker.method, ranker.settings) == ("act", settings)
    assert [tree.count("leaf") for tree in ranker.trees.get_dump()] == [2] * 7
    np.testing.assert_allclose(1 / (1 + np.exp(-ranker.score(signals))), ranking.scores, rtol=1e-5)


@pytest.mark.parametrize(
    ("header", "message"), [({"format_version": 99}, "newer release"), ({}, "another method")]
)
def test_a_ranker_that_cannot_be_read_is_refused(header, message):
    with pytest.raises(InputError, match=message):
        PaperRanker.from_bytes(boosting.pack(header, None))
