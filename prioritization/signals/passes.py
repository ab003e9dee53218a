"""What each stage computes for one batch, on the classifier's device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch

from prioritization.classifiers.protocol import Classifier
from prioritization.labels import NO_PREDICTION
from prioritization.signals.actgraph import ActGraph
from prioritization.signals.appearance import appearance_of
from prioritization.signals.half import forward_in_half, logits_in_half
from prioritization.signals.probes import probe_contests
from prioritization.signals.sketch import sketch_of

Tensors = dict[str, torch.Tensor]

_LEAST_LOGIT = -1e4
_ACTGRAPHS: WeakKeyDictionary[Classifier, ActGraph] = WeakKeyDictionary()


class Pass(NamedTuple):
    signals: Tensors
    logits: torch.Tensor | None = None  # as the model gave them, if "predicted" is a signal


def _predicted(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    logits = logits_in_half(classifier, pixels) if half else classifier.logits(pixels)
    with _one_thread():
        return Pass({"predicted": _prediction(logits)}, logits)


def _forward(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    if classifier not in _ACTGRAPHS:
        _ACTGRAPHS[classifier] = _actgraph(classifier)
    given, hidden = forward_in_half(classifier, pixels) if half else classifier.forward(pixels)
    with _one_thread():
        # An image without a prediction gets blank signals, so that it spoils no pool's statistics.
        predicted = _prediction(given)
        is_sound = (predicted != NO_PREDICTION)[:, None]
        logits = given.nan_to_num(neginf=_LEAST_LOGIT).where(is_sound, 0)
        hidden = tuple(each.nan_to_num(0, 0, 0).where(is_sound, 0) for each in hidden)
        probabilities = logits.softmax(dim=1)
        features = _ACTGRAPHS[classifier]([*hidden, probabilities])
        signals = {
            "predicted": predicted,
            "confidence": probabilities.amax(dim=1) * is_sound[:, 0],
            "logits": logits,
            "actgraph": features.centre,
            "actgraph_summary": features.summary,
            "hidden": hidden[-1] if hidden else logits[:, :0],
        }
        return Pass(signals, given)


def _prediction(logits: torch.Tensor) -> torch.Tensor:
    """Minus infinity alone is no failure: it is the logarithm of a probability of 0."""
    best, place = logits.max(dim=1)
    return place.int().where(best.isfinite(), NO_PREDICTION)


def _sketch(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    forward = _forward(classifier, pixels, earlier, half)
    with _one_thread():
        return forward._replace(signals=sketch_of(forward.signals) | appearance_of(pixels))


def _probes(classifier: Classifier, pixels: torch.Tensor, earlier: Tensors, half: bool) -> Pass:
    logits_of = partial(logits_in_half, classifier) if half else classifier.logits
    contests = probe_contests(logits_of, pixels, earlier["contenders"], earlier["confidence"])
    with _one_thread():
        was_sound = contests.isfinite().all(dim=2, keepdim=True)  # or it counts as not run
        return Pass({"probe_contests": contests.where(was_sound, torch.nan).half()})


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
