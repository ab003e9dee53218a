"""A model whose cue is known: it says class 1 if a red spot is anywhere in its input."""

import numpy as np
from onnx import helper

from tests.models import write_graph


def write_red_spot_model(path, *, side=24, classes=2):
    nodes = [
        helper.make_node("Conv", ["x", "redness"], ["red"]),
        helper.make_node("Relu", ["red"], ["spots"]),
        helper.make_node("GlobalMaxPool", ["spots"], ["most"]),
        helper.make_node("Flatten", ["most"], ["flat"]),
        helper.make_node("Gemm", ["flat", "w", "b"], ["y"]),
    ]
    weights = {
        "redness": np.float32([1, -0.5, -0.5]).reshape(1, 3, 1, 1),
        "w": 60 * np.eye(1, classes, 1, np.float32),  # so sure that a probability would not move
        "b": np.eye(1, classes, 0, np.float32)[0],
    }
    return write_graph(path, nodes, weights, ["N", 3, side, side])


def with_spots(height, width, *, red=None, blue=None, radius=3):
    """Grey noise, with spots at (x, y)."""
    image = np.random.default_rng(0).integers(90, 160, (height, width, 1), np.uint8).repeat(3, 2)
    for place, colour in ((red, (255, 0, 0)), (blue, (0, 0, 255))):
        if place:
            x, y = place
            image[y - radius : y + radius, x - radius : x + radius] = colour
    return image
