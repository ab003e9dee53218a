import numpy as np
import pytest
import torch
from onnx import helper
from scipy import ndimage

from prioritization.classifiers.loading import load_classifier
from prioritization.signals.probes import cross_median, probe_contests, viewed
from prioritization.signals.views import VIEWS, View
from tests import models


def under(view, images):
    return viewed(torch.from_numpy(images), view).numpy()


@pytest.mark.parametrize("size", [(1, 1), (2, 5), (28, 28), (224, 96)])
def test_no_view_darkens_an_edge(size):
    flat = np.full((2, *size, 3), 200, np.uint8)
    for view in VIEWS:
        np.testing.assert_array_equal(under(view, flat), flat)


@pytest.mark.parametrize(("side", "step"), [(8, 1), (32, 1), (224, 7)])
def test_shifts_scale_with_the_image(side, step):
    images = models.random_images(2, side=side, channels=3)
    expected = ndimage.shift(images, (0, -step, 2 * step, 0), order=0, mode="nearest")
    np.testing.assert_array_equal(under(View("shifted", 2, -1), images), expected)


def test_the_mirror_swaps_left_and_right():
    images = models.random_images(2, channels=3)
    np.testing.assert_array_equal(under(View("mirrored", 0, 0), images), images[:, :, ::-1])


def test_the_median_is_scipys():
    images = models.random_images(3, side=16, channels=3)
    cross = ndimage.generate_binary_structure(2, 1)[None, :, :, None]
    expected = ndimage.median_filter(images, footprint=cross, mode="nearest")
    np.testing.assert_array_equal(cross_median(torch.from_numpy(images)), expected)


@pytest.mark.parametrize(("side", "views"), [(8, [2, len(VIEWS)]), (65, [1, 1])])
def test_only_small_unsure_images_get_the_further_views(side, views, tmp_path):
    weights = {"w": np.tile(np.float32([1, 0]), (side**2, 1))}  # the brighter, the surer
    nodes = [
        helper.make_node("Flatten", ["x"], ["flat"]),
        helper.make_node("MatMul", ["flat", "w"], ["y"]),
    ]
    path = models.write_graph(tmp_path / "m", nodes, weights, ["N", 1, side, side])
    classifier = load_classifier(path)
    pixels = classifier.preprocess(np.uint8([np.full((side, side), grey) for grey in (255, 1)]))
    contests = probe_contests(
        classifier.logits, pixels, torch.tensor([[0, 1], [0, 1]]), torch.tensor([1.0, 0.56])
    )
    ran = contests[..., 0].isfinite().sum(dim=1)
    assert ran.tolist() == views
