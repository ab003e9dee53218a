"""The check before anyone labels."""

import numpy as np
import pytest

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.presets import CURRENT, accuracies, presets_for, recommend
from prioritization.classifiers.preview import predict_with_presets, preview
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.symptoms import collapsed_class, suggested_order
from prioritization.signals.stages import run_stage
from tests import models
from tests.prioritization.classifiers.test_real_models import labelled_images, load


def test_the_preview_shows_what_is_left_after_the_crop(tmp_path):
    path = models.write_onnx_classifier(tmp_path / "m", channels=3)
    classifier = load_classifier(path, Spec(crop=8, channel_order="BGR"))
    images = models.random_images(3, side=12, channels=3)
    shown, signals = preview(classifier, images), run_stage("forward", classifier, images)
    np.testing.assert_array_equal(shown.pictures, images[:, 2:10, 2:10])
    np.testing.assert_array_equal(shown.predicted, signals["predicted"])
    np.testing.assert_allclose(shown.confidence, signals["confidence"], rtol=1e-5)


@pytest.mark.parametrize("loaded_as", ["0-255", "ImageNet, BGR"])
@pytest.mark.parametrize(
    "write", [models.write_onnx_classifier, models.write_safetensors_classifier]
)
def test_each_preset_predicts_as_a_reload_would(tmp_path, write, loaded_as):
    path, images = (
        write(tmp_path / "m", channels=3, classes=9),
        models.random_images(30, channels=3),
    )
    loaded = {
        name: load_classifier(path, x.applied_to(Spec())) for name, x in presets_for(3).items()
    }
    predictions = predict_with_presets(loaded[loaded_as], images)
    for name, classifier in (loaded | {CURRENT: loaded[loaded_as]}).items():
        np.testing.assert_array_equal(predictions[name], preview(classifier, images).predicted)
    assert len({each.tobytes() for each in predictions.values()}) > 2


def test_a_real_model_with_the_wrong_scale_is_given_the_right_one(shared_data):
    images, labels = (each[:100] for each in labelled_images(shared_data, "mnist"))
    wrong = load_classifier(shared_data / "models" / "mnist-12-int8.onnx")
    predictions = predict_with_presets(wrong, images)
    assert recommend(predictions, labels) == "0-255"
    assert (
        accuracies(predictions, labels)["0-255"] > 0.95 > accuracies(predictions, labels)[CURRENT]
    )
    right = load(shared_data, "mnist-12-int8.onnx")
    assert recommend(predict_with_presets(right, images), labels) is None


@pytest.mark.parametrize(
    ("current", "other", "ranked", "expected"),
    [
        (80, 84, False, None),
        (20, 50, False, "other"),
        (20, 50, True, None),
        (20, 90, True, "other"),
    ],
)
def test_only_a_clear_gain_is_recommended(current, other, ranked, expected):
    predictions = {CURRENT: np.arange(100) < current, "other": np.arange(100) < other}
    assert recommend(predictions, np.ones(100), ranked=ranked) == expected
    assert recommend(predictions, np.full(100, -1)) is None


def test_a_winner_that_has_not_beaten_the_runner_up_is_not_recommended():
    rows = np.arange(40)
    predictions = {CURRENT: rows < 5, "one": rows < 34, "other": rows >= 7}
    assert recommend(predictions, np.ones(40)) is None
    assert recommend(predictions | {"other": rows < 24}, np.ones(40)) == "one"


def test_a_collapse_needs_enough_images_and_allows_for_a_lopsided_pair():
    predicted = np.array([1] * 95 + [0] * 5)
    assert collapsed_class(predicted, 10) == (1, 0.95)
    assert collapsed_class(predicted, 2) is None
    assert collapsed_class(predicted[:5], 10) is None
    assert collapsed_class(np.arange(100) % 10, 10) is None


@pytest.mark.parametrize("name", ["mnist-net_256x2.onnx", "cifar10_small.onnx"])
def test_a_real_models_mistakes_do_not_suggest_a_permutation(shared_data, name):
    images, labels = (each[:4000] for each in labelled_images(shared_data, name))
    logits = run_stage("forward", load(shared_data, name), images)["logits"]
    contenders = np.argsort(-logits)
    mistakes = np.flatnonzero(contenders[:, 0] != labels)
    for rows in (mistakes[:20], mistakes[:50], mistakes, np.argsort(logits.max(1))[:200]):
        assert suggested_order(labels[rows], contenders[rows], 10) is None


def test_a_permuted_list_is_found_from_the_least_confident_images(shared_data):
    images, labels = labelled_images(shared_data, "mnist")
    signals = run_stage("forward", load(shared_data, "mnist-net_256x2.onnx"), images)
    rows, order = np.argsort(signals["confidence"])[:100], np.random.default_rng(0).permutation(10)
    contenders = np.argsort(-signals["logits"][rows])
    assert suggested_order(order[labels[rows]], contenders, 10) == order.tolist()


def test_two_swapped_classes_show_only_on_random_images():
    labels = np.arange(30) % 2
    contenders = np.column_stack([1 - labels, labels])
    assert suggested_order(labels, contenders, 2) is None
    assert suggested_order(labels, contenders, 2, at_random=True) == [1, 0]


def test_one_class_that_is_always_mistaken_is_not_a_swap():
    assert suggested_order(np.zeros(50, int), np.tile([1, 2], (50, 1)), 3) is None
