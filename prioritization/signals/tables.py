"""The signals of a model that is only a table of its predictions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.classifiers.preprocessing import Images, InputShape, fit_images
from prioritization.classifiers.spec import Spec
from prioritization.images.decoding import decode_images
from prioritization.labels import NO_ROW
from prioritization.signals.appearance import THUMBNAIL_SIDE, appearance_of
from prioritization.signals.sketch import sketch_of
from prioritization.signals.store import Signals, concatenate

LOOKS = ("appearance", "thumbnail")
_SHAPE = InputShape(96, 96, 3)
_AT_ONCE = 64
# Only the ranking starts from this. It is never shown as a confidence.
_USUAL_CHANCE = 0.9
_SUREST = 1 - 1e-6
_TIE_BREAK = 1e-3
_OUTLINE_SIDE, _OUTLINE_WEIGHT = 8, 0.5


class Given(NamedTuple):
    """What a table says of some images."""

    predicted: np.ndarray  # an output, or NO_ROW
    confidence: np.ndarray  # NaN where it gives none
    logits: np.ndarray | None  # (images, outputs), if it has each class's score


def looks_of(images: Images) -> Signals:
    """The signals that need no model."""
    parts = []
    for start in range(0, len(images), _AT_ONCE):
        pixels = torch.from_numpy(fit_images(images[start : start + _AT_ONCE], _SHAPE, Spec()))
        parts.append({name: each.numpy() for name, each in appearance_of(pixels).items()})
    return concatenate(parts)


def looks_of_files(batches: Iterable[Sequence[bytes]], limits: Limits = DEFAULT_LIMITS) -> Signals:
    decoded = (decode_images(each, limits, at_least=2 * _SHAPE.height) for each in batches)
    return concatenate(list(map(looks_of, decoded)))


def table_signals(given: Given, class_count: int, looks: Signals | None = None) -> Signals:
    """Those of the "forward" stage or, with the images' `looks`, those of the "sketch" stage."""
    has_row = given.predicted != NO_ROW
    logits = _assumed_logits(given, class_count) if given.logits is None else given.logits
    empty = np.zeros((len(has_row), 0), np.float32)
    forward = {
        "predicted": given.predicted.astype(np.int32),
        "confidence": np.where(has_row, given.confidence, np.nan).astype(np.float32),
        "logits": np.where(has_row[:, None], logits, 0).astype(np.float32),
        **dict.fromkeys(("actgraph", "actgraph_summary", "hidden"), empty),
    }
    if looks is None:
        return forward
    sketch = sketch_of({name: torch.from_numpy(each) for name, each in forward.items()})
    # Images of one predicted class may all have the same scores, so their outlines part them.
    outlines = _OUTLINE_WEIGHT * _outlines(looks["thumbnail"])
    sketch["hidden_sketch"] = torch.cat([sketch["hidden_sketch"], outlines.half()], dim=1)
    return {name: each.numpy() for name, each in sketch.items()} | looks


def _assumed_logits(given: Given, class_count: int) -> np.ndarray:
    """The other classes share the rest, in a random order, so that none passes for a runner-up."""
    chance = np.nan_to_num(given.confidence.astype(np.float64), nan=_USUAL_CHANCE)
    chance = chance.clip(1 / class_count, _SUREST)
    logits = _TIE_BREAK * np.random.default_rng(0).random((len(chance), class_count), np.float32)
    lead = np.log(chance * (class_count - 1) / (1 - chance))
    logits[np.arange(len(chance)), given.predicted.clip(min=0)] = lead + _TIE_BREAK
    return logits


def _outlines(thumbnails: np.ndarray) -> torch.Tensor:
    planes = torch.tensor(thumbnails).float().reshape(-1, 1, THUMBNAIL_SIDE, THUMBNAIL_SIDE)
    coarse = functional.adaptive_avg_pool2d(planes, _OUTLINE_SIDE).flatten(1)
    return functional.normalize(coarse - coarse.mean(dim=1, keepdim=True))
