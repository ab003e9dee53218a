import subprocess
import sys

import numpy as np
import pytest
import torch

from prioritization.classifiers.loading import load_classifier
from prioritization.classifiers.spec import Spec
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, UNLABELLED
from prioritization.scenarios import SCENARIOS
from prioritization.scenarios.making import make_failures
from prioritization.scenarios.rotation import Rotation
from tests import models


@pytest.fixture(scope="module")
def lenet(shared_data):
    return load_classifier(shared_data / "models" / "mnist_lenet5.safetensors", device="cpu")


@pytest.fixture(scope="module")
def digits(shared_data, lenet):
    """Twenty images, of which the model gets the first two wrong."""
    with np.load(shared_data / "images" / "mnist_validation.npz") as arrays:
        images = arrays["images"][:20].reshape(20, 28, 28, 1)
    labels = predict(lenet, images)
    labels[:2] = (labels[:2] + 1) % 10
    return images, labels


@pytest.fixture
def onnx_model(tmp_path):
    return load_classifier(models.write_onnx_classifier(tmp_path / "m.onnx"), device="cpu")


def predict(classifier, images):
    return classifier.logits(classifier.preprocess(images)).argmax(dim=1).numpy()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_failure_is_wrong_in_eight_bits_and_repeatable(scenario, lenet, digits):
    images, labels = digits
    untouched = images.copy()
    failures, sources = make_failures(scenario, lenet, images, labels, seed=1)
    assert failures.dtype == np.uint8
    assert failures.shape == (len(sources), 28, 28, 1)
    assert len(sources) >= 2
    assert (np.diff(sources) > 0).all()
    assert (predict(lenet, failures) != labels[sources]).all()
    np.testing.assert_array_equal(images, untouched)
    np.testing.assert_array_equal(failures, make_failures(scenario, lenet, *digits, seed=1)[0])


@pytest.mark.parametrize(
    ("scenario", "natural"), [("original", 2), ("rotate", 0), ("jsma", 0), ("cw", 0), ("mix", 2)]
)
def test_only_original_and_mix_hold_natural_errors(scenario, natural, lenet, digits):
    failures, sources = make_failures(scenario, lenet, *digits)
    unchanged = (failures == digits[0][sources]).all(axis=(1, 2, 3))
    assert unchanged.sum() == (sources < 2).sum() == natural


def test_jsma_changes_few_pixels(lenet, digits):
    failures, sources = make_failures("jsma", lenet, *digits)
    assert len(sources) >= 15
    assert np.median((failures != digits[0][sources]).sum(axis=(1, 2, 3))) < 40


def test_cw_is_confident_after_rounding_and_stays_near_its_source(lenet, digits):
    failures, sources = make_failures("cw", lenet, *digits)
    top = lenet.logits(torch.from_numpy(failures)).topk(2).values
    assert len(sources) >= 15
    assert (top[:, 0] - top[:, 1]).min() >= 5
    change = (failures.astype(float) - digits[0][sources]).reshape(len(sources), -1)
    assert np.linalg.norm(change / 255, axis=1).mean() < 3.5


def test_rotate_works_without_gradients_and_leaves_no_black_corners(onnx_model):
    images = models.random_images(40) // 2 + 100
    failures, _ = make_failures("rotate", onnx_model, images, predict(onnx_model, images))
    assert len(failures) > 0
    assert failures.min() > 50


def test_a_flip_alone_mirrors_the_image(onnx_model):
    images, only_flip = models.random_images(40), Rotation(degrees=0, shift=0, flip=True)
    labels = predict(onnx_model, images)
    failures, sources = make_failures("rotate", onnx_model, images, labels, rotation=only_flip)
    assert len(sources) > 0
    np.testing.assert_array_equal(failures[..., 0], images[sources, :, ::-1])


def test_failures_come_at_the_models_size(onnx_model):
    images = list(models.random_images(3, side=20, channels=3))
    failures, sources = make_failures("original", onnx_model, images, np.full(3, NO_CLASS))
    assert failures.shape == (3, 8, 8, 1)
    assert sources.tolist() == [0, 1, 2]


def test_no_images_give_no_failures(onnx_model):
    failures, sources = make_failures("rotate", onnx_model, [], np.empty(0, int))
    assert (failures.shape, len(sources)) == ((0, 8, 8, 1), 0)


def test_attacks_work_with_two_classes(tmp_path):
    path = models.write_safetensors_classifier(tmp_path / "m", classes=2)
    classifier, images = load_classifier(path, Spec()), models.random_images(4, side=28)
    assert len(make_failures("jsma", classifier, images, predict(classifier, images))[1]) > 0


@pytest.mark.parametrize(
    ("scenario", "labels", "message"),
    [
        ("jsma", [0, 1], "gradients.*safetensors"),
        ("cw", [0, 1], "gradients"),
        ("mix", [0, 1], "gradients"),
        ("blur", [0, 1], "no scenario 'blur'"),
        ("rotate", [0], "1 labels were given for 2"),
        ("rotate", [0, UNLABELLED], "unlabelled"),
        ("rotate", [0, 3], "from 0 to 2"),
    ],
)
def test_a_refusal_says_why(scenario, labels, message, onnx_model):
    with pytest.raises(InputError, match=message):
        make_failures(scenario, onnx_model, models.random_images(2), np.array(labels))


def test_rotation_refuses_impossible_options():
    with pytest.raises(InputError, match="0 to 180 degrees"):
        Rotation(degrees=float("nan"))


def test_the_lists_of_scenarios_and_baselines_load_no_torch():
    imports = "import sys, prioritization.scenarios, prioritization.ranking.baselines"
    subprocess.run(
        [sys.executable, "-c", f"{imports}; assert 'torch' not in sys.modules"], check=True
    )
