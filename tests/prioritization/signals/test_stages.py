import subprocess
import sys

import numpy as np
import pytest
from onnx import helper
from scipy.special import softmax

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.ranking.auto.context import with_context
from prioritization.signals import feeding
from prioritization.signals.stages import run_stage
from tests import models, needs
from tests.prioritization.signals.oracle import centre_node_features


@pytest.fixture(params=[models.write_onnx_classifier, models.write_safetensors_classifier])
def model_path(request, tmp_path):
    return request.param(tmp_path / "model")


@pytest.fixture
def classifier(model_path):
    return load_classifier(model_path, device="cpu")


def all_stages(classifier, images):
    signals = run_stage("forward", classifier, images) | run_stage("sketch", classifier, images)
    return signals | run_stage("probes", classifier, images, signals)


@pytest.mark.parametrize("count", [0, 1, 5])
def test_signals_have_a_row_for_each_image(classifier, count):
    signals = all_stages(classifier, list(models.random_images(count)))
    hidden = classifier.layers[-2].width
    assert {name: (values.shape, values.dtype) for name, values in signals.items()} == {
        "predicted": ((count,), np.int32),
        "confidence": ((count,), np.float32),
        "logits": ((count, 3), np.float32),
        "actgraph": ((count, hidden + 3), np.float32),
        "actgraph_summary": ((count, 9), np.float32),
        "hidden": ((count, hidden), np.float32),
        "contenders": ((count, 3), np.int32),
        "contest": ((count, 3), np.float32),
        "actgraph_sketch": ((count, hidden + 3), np.float32),
        "hidden_sketch": ((count, hidden), np.float16),
        "appearance": ((count, 7), np.float32),
        "thumbnail": ((count, 256), np.uint8),
        "probe_contests": ((count, 8, 3), np.float16),
    }


def test_prediction_and_confidence_follow_from_the_logits(classifier):
    signals = run_stage("forward", classifier, models.random_images(20))
    assert (signals["predicted"] == signals["logits"].argmax(1)).all()
    np.testing.assert_allclose(signals["confidence"], softmax(signals["logits"], 1).max(1), 1e-5)


@pytest.mark.parametrize(
    "spec",
    [Spec(), Spec(layer_count=3, output_layers=1, aggregation="max")],
    ids=["default", "max"],
)
def test_features_equal_the_oracle_on_a_model(model_path, spec):
    classifier, images = load_classifier(model_path, spec, device="cpu"), models.random_images(3)
    found = run_stage("forward", classifier, images)["actgraph"]

    logits, activations = classifier.forward(classifier.preprocess(images))
    for index in range(3):
        rows = [values[index].numpy() for values in (*activations, logits.softmax(1))]
        cnf = centre_node_features([x.weight for x in classifier.layers], rows, spec.aggregation)
        expected = np.concatenate(cnf[-spec.output_layers :])
        np.testing.assert_allclose(found[index], expected, rtol=1e-5, atol=1e-5)


def test_batching_does_not_change_the_signals(classifier, monkeypatch):
    images = models.random_images(11)
    whole = all_stages(classifier, images)
    classifier.batch_size = 2
    monkeypatch.setattr(feeding, "_CHUNK_PIXEL_VALUES", 4 * classifier.input_shape.size)
    for name, values in all_stages(classifier, images).items():
        np.testing.assert_allclose(values, whole[name], rtol=2e-3, atol=1e-3)


def test_a_contest_leads_with_the_predicted_class(classifier):
    signals = all_stages(classifier, models.random_images(20))
    assert (signals["contenders"][:, 0] == signals["predicted"]).all()
    logits = np.take_along_axis(signals["logits"], signals["contenders"], axis=1)
    np.testing.assert_allclose(signals["contest"], logits - logits[:, :1], atol=1e-5)


def test_probes_leave_a_flat_images_contest_as_it_was(classifier):
    signals = all_stages(classifier, np.full((1, 8, 8), 230, np.uint8))
    for view in signals["probe_contests"][0, 1:3]:
        np.testing.assert_allclose(view, signals["contest"][0], rtol=2e-3, atol=1e-3)


def test_auto_stores_under_4_kb_an_image_for_a_wide_model_with_1000_classes(tmp_path):
    path = models.write_onnx_classifier(tmp_path / "m", classes=1000, hidden=(64, 2048, 2048))
    classifier, images = load_classifier(path), models.random_images(200)
    signals = run_stage("sketch", classifier, images)
    signals |= run_stage("probes", classifier, images, signals)
    signals = with_context(signals)
    assert sum(values.nbytes for values in signals.values()) == 2624 * len(images)

    # The last column of a contest stands for all the classes that are no contenders.
    shares = softmax(signals["contest"], axis=1)
    np.testing.assert_allclose(shares[:, 0], signals["confidence"], rtol=1e-4)


def test_probes_refuse_signals_of_other_images(classifier):
    with pytest.raises(ValueError, match="same images"):
        run_stage("probes", classifier, models.random_images(2), {"predicted": np.zeros(3)})


@pytest.mark.parametrize(("hidden", "width"), [((), 0), ((5,), 5)])
def test_a_shallow_model_has_no_features_and_says_so(tmp_path, hidden, width):
    classifier = load_classifier(models.write_onnx_classifier(tmp_path / "m", hidden=hidden))
    signals = run_stage("forward", classifier, models.random_images(4))
    assert signals["actgraph"].shape == (4, 0)
    assert signals["hidden"].shape == (4, width)
    assert "other signals" in classifier.describe()["warnings"][-1]


def test_nan_on_one_image_is_no_prediction_and_spoils_no_signal(tmp_path):
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("ReduceMax", ["flat"], ["top"], axes=[1]),
        helper.make_node("Div", ["flat", "top"], ["y"]),
    ]
    classifier = load_classifier(models.write_graph(tmp_path / "m", nodes, {}, ["N", 1, 2, 2]))
    images = np.uint8([[[0, 0], [0, 0]], [[1, 2], [9, 3]]])
    for stage in ("predicted", "forward", "sketch"):
        signals = run_stage(stage, classifier, images)
        assert signals["predicted"].tolist() == [-1, 2]
        assert all(np.isfinite(each).all() for each in signals.values())
    assert np.isnan(run_stage("probes", classifier, images, signals)["probe_contests"][0]).all()


@pytest.mark.parametrize(
    ("modules", "banned"),
    [
        ("classifiers.spec", {"torch", "onnx", "onnxruntime"}),
        ("signals.stages, prioritization.classifiers.loading", {"xgboost", "django"}),
    ],
)
def test_imports_stay_within_what_their_process_may_load(modules, banned):
    code = f"import sys, prioritization.{modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=needs.ROOT)
    assert not banned & set(loaded.split())
