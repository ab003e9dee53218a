"""What reaches a model's first batch norms, which remember the training images' statistics."""

import contextlib
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from onnx import numpy_helper
from torch import nn

from prioritization.classifiers.onnx_backend import OnnxClassifier
from prioritization.classifiers.onnx_edits import with_outputs
from prioritization.classifiers.onnx_session import Session
from prioritization.classifiers.protocol import Classifier
from prioritization.classifiers.torch_backend import TorchClassifier

_LAYERS = 3  # Later ones tell more of what the images show than of how they were normalised.
_EPSILON = 1e-5

# A layer's input, (N, channels, ...), with the mean and the variance that the layer has stored.
_Seen = tuple[np.ndarray, np.ndarray, np.ndarray]


class _SeenEnough(Exception):
    """Ends a forward pass early."""


def moments_reader(classifier: Classifier) -> Callable[[torch.Tensor], np.ndarray]:
    """From one batch of pixels to `clues.Outputs.moments`. Most exports have folded these away."""
    read: Callable[[torch.Tensor], list[_Seen]] | None = None
    if isinstance(classifier, TorchClassifier):
        read = _torch_reader(classifier)
    elif isinstance(classifier, OnnxClassifier):
        read = _onnx_reader(classifier)

    def moments(pixels: torch.Tensor) -> np.ndarray:
        layers = [_moments(*each) for each in read(pixels)] if read else []
        return np.concatenate([np.empty((len(pixels), 2, 0), np.float32), *layers], axis=2)

    return moments


@np.errstate(all="ignore")  # A wrong preset may overflow.
def _moments(values: np.ndarray, mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    values = values.astype(np.float32, copy=False).reshape(*values.shape[:2], -1)
    variance = variance.astype(np.float32) + _EPSILON
    offset = (values.mean(axis=2) - mean) / np.sqrt(variance)
    return np.stack([offset, offset**2 + values.var(axis=2) / variance], axis=1)


def _torch_reader(classifier: TorchClassifier) -> Callable[[torch.Tensor], list[_Seen]] | None:
    layers = [
        each
        for each in classifier.module.modules()
        if isinstance(each, nn.BatchNorm1d | nn.BatchNorm2d) and each.running_mean is not None
    ]
    return partial(_run_hooked, classifier, layers) if layers else None


@torch.no_grad()
def _run_hooked(
    classifier: TorchClassifier, layers: list[nn.BatchNorm1d | nn.BatchNorm2d], pixels: torch.Tensor
) -> list[_Seen]:
    seen: list[_Seen] = []

    def record(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        stored = (layer.get_buffer(name) for name in ("running_mean", "running_var"))
        values, mean, variance = (each.float().cpu().numpy() for each in (inputs[0], *stored))
        if len(values) == len(pixels):  # Some transformers fold their tokens into the batch.
            seen.append((values.copy(), mean, variance))
        if len(seen) == _LAYERS:
            raise _SeenEnough

    with contextlib.ExitStack() as stack, contextlib.suppress(_SeenEnough):
        for layer in layers:
            stack.enter_context(layer.register_forward_pre_hook(record))
        classifier.module(classifier.normalise(pixels))
    return seen


def _onnx_reader(classifier: OnnxClassifier) -> Callable[[torch.Tensor], list[_Seen]] | None:
    graph = classifier.bare_model.graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    nodes = {
        node.input[0]: [numpy_helper.to_array(stored[name]) for name in node.input[3:5]]
        for node in graph.node
        if node.op_type == "BatchNormalization"
        and all(name in stored and len(stored[name].dims) == 1 for name in node.input[3:5])
    }
    if not (names := list(nodes)[:_LAYERS]):
        return None
    session = Session(with_outputs(classifier.bare_model, names), classifier.device)
    fixed_batch = max(graph.input[0].type.tensor_type.shape.dim[0].dim_value, 0)

    def read(pixels: torch.Tensor) -> list[_Seen]:
        batch = np.resize(pixels.numpy(), (fixed_batch or len(pixels), *pixels.shape[1:]))
        outputs = session.run(classifier.input.feed(batch))
        return [
            (values[: len(pixels)], nodes[name][0], nodes[name][1])
            for name, values in zip(names, outputs, strict=True)
            if len(values) == len(batch)
        ]

    return read
