import os

import numpy as np
import onnxruntime
import pytest

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.signals.stages import run_stage
from prioritization.signals.views import FOR_EVERY_IMAGE

# Published accuracy on 10,000 test images, for the models that are quick to run on them all.
ACCURACY = {
    "mnist_lenet5.onnx": 99.10,
    "mnist_lenet5.safetensors": 99.10,
    "mnist-net_256x2.onnx": 98.08,
    "mnist-net_256x4.onnx": 97.64,
    "mnist-8.onnx": 98.90,
    "mnist-12-int8.onnx": 98.92,
    "cifar_base_kw.onnx": 58.53,
    "cifar_wide_kw.onnx": 61.62,
    "cifar_deep_kw.onnx": 55.31,
    "cifar10_small.onnx": 63.14,
}
# Minutes on two cores, so they run only with ALL_MODELS=1.
if os.environ.get("ALL_MODELS"):
    LARGE = {"cifar10_resnet20": 91.73, "cifar10_vgg16": 86.82, "cifar100_vgg19": 57.66}
    ACCURACY |= {f"{x}.{kind}": LARGE[x] for x in LARGE for kind in ("onnx", "safetensors")}
SUBJECTS = ["mnist_lenet5", "cifar10_resnet20", "cifar10_vgg16", "cifar100_vgg19"]


def load(data, name):
    path = data / "models" / name
    return load_classifier(path, Spec.parse(path.with_suffix(".json").read_bytes()), device="cpu")


def labelled_images(data, name):
    source = "mnist" if "mnist" in name else "cifar100" if "cifar100" in name else "cifar10"
    with np.load(data / "images" / f"{source}_test.npz") as arrays:
        return arrays["images"], arrays["labels"]


@pytest.mark.parametrize("name", ACCURACY)
def test_an_export_reaches_its_published_accuracy(shared_data, name):
    classifier, (images, labels) = load(shared_data, name), labelled_images(shared_data, name)
    signals = run_stage("forward", classifier, images)
    assert 100 * np.mean(signals["predicted"] == labels) == pytest.approx(ACCURACY[name], abs=0.15)
    assert signals["actgraph"].any()
    assert classifier.batch_size > 1
    assert classifier.warnings == []


@pytest.mark.parametrize("name", SUBJECTS)
def test_both_back_ends_give_the_same_features(shared_data, name):
    images = labelled_images(shared_data, name)[0][:20]
    results, contests = [], []
    for suffix in ("onnx", "safetensors"):
        classifier = load(shared_data, f"{name}.{suffix}")
        assert len(classifier.layers) == 4
        signals = run_stage("forward", classifier, images)
        sketch = run_stage("sketch", classifier, images)
        probes = run_stage("probes", classifier, images, sketch)
        results.append(signals)
        contests.append(probes["probe_contests"][:, FOR_EVERY_IMAGE])
    np.testing.assert_allclose(*contests, atol=0.05)
    for signal, values in results[0].items():
        np.testing.assert_allclose(results[1][signal], values, atol=2e-5 * np.abs(values).max())


@pytest.mark.parametrize("name", SUBJECTS[1:])
def test_logits_equal_those_of_the_untouched_file(shared_data, name):
    classifier, images = (
        load(shared_data, f"{name}.onnx"),
        labelled_images(shared_data, name)[0][:8],
    )
    values = (images / 255 - classifier.spec.mean) / classifier.spec.std
    session = onnxruntime.InferenceSession(
        shared_data / "models" / f"{name}.onnx", providers=["CPUExecutionProvider"]
    )
    [expected] = session.run(None, {"input": values.transpose(0, 3, 1, 2).astype(np.float32)})
    found = run_stage("forward", classifier, images)["logits"]
    np.testing.assert_allclose(found, expected, atol=1e-3)
