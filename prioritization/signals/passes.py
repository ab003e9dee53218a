"""What each stage computes for one batch, on the classifier's device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch

from prioritization.classifiers.protocol import Classifier
from prioritization.signals.actgraph import ActGraph
from prioritization.signals.appearance import appearance_of
from prioritization.signals.half import forward_in_half, logits_in_half
from prioritization.signals.probes import probe_contests
from prioritization.signals.sketch import sketch_of
from prioritization.signals.views import FOR_EVERY_IMAGE

Tensors = dict[str, torch.Tensor]

_ACTGRAPHS: WeakKeyDictionary[Classifier, ActGraph] = WeakKeyDictionary()


class Pass(NamedTuple):
    signals: Tensors
    checksum: torch.Tensor  # (N,), which one NaN or infinite output spoils
    logits: torch.Tensor | None = None  # behind "predicted", if that is among the signals


def _predicted(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    logits = logits_in_half(classifier, pixels) if half else classifier.logits(pixels)
    with _one_thread():
        return Pass({"predicted": logits.argmax(dim=1).int()}, logits.sum(dim=1), logits)


def _forward(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    if classifier not in _ACTGRAPHS:
        _ACTGRAPHS[classifier] = _actgraph(classifier)
    logits, hidden = forward_in_half(classifier, pixels) if half else classifier.forward(pixels)
    with _one_thread():
        probabilities = logits.softmax(dim=1)
        features = _ACTGRAPHS[classifier]([*hidden, probabilities])
        signals = {
            "predicted": logits.argmax(dim=1).int(),
            "confidence": probabilities.amax(dim=1),
            "logits": logits,
            "actgraph": features.centre,
            "actgraph_summary": features.summary,
            "hidden": hidden[-1] if hidden else logits[:, :0],
        }
        return Pass(signals, logits.sum(dim=1), logits)


def _sketch(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    forward = _forward(classifier, pixels, earlier, half)
    with _one_thread():
        return forward._replace(signals=sketch_of(forward.signals) | appearance_of(pixels))


def _probes(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    logits_of = partial(logits_in_half, classifier) if half else classifier.logits
    contests = probe_contests(logits_of, pixels, earlier["contenders"], earlier["confidence"])
    with _one_thread():
        checksum = contests[:, FOR_EVERY_IMAGE].sum(dim=1)
        return Pass({"probe_contests": contests.half()}, checksum)


@contextmanager
def _one_thread() -> Iterator[None]:
    """For many small operations. In parallel each would wait for a core that may be busy, and
    leave threads spinning on the cores that ONNX Runtime needs next."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _actgraph(classifier: Classifier) -> ActGraph:
    layers, spec, device = classifier.layers, classifier.spec, classifier.device
    return ActGraph(
        [torch.as_tensor(layer.weight, device=device) for layer in layers],
        edges=[
            None if layer.edges is None else torch.as_tensor(layer.edges, device=device)
            for layer in layers
        ],
        layer_count=spec.layer_count,
        output_layers=spec.output_layers,
        aggregation=spec.aggregation,
    )


PASSES: dict[str, Callable[[Classifier, torch.Tensor, Tensors, bool], Pass]] = {
    "predicted": _predicted,
    "forward": _forward,
    "sketch": _sketch,
    "probes": _probes,
}
