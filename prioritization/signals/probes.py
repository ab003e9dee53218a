"""Probes: does a prediction survive changes that a person would not notice?"""

from collections.abc import Callable

import torch

from prioritization.signals.sketch import contest_of
from prioritization.signals.views import (
    FOR_EVERY_IMAGE,
    FOR_SMALL_IMAGES,
    SMALL_PIXELS,
    UNSURE_BELOW,
    VIEWS,
    View,
)

_PIXELS_PER_STEP = 32


def probe_contests(
    logits_of: Callable[[torch.Tensor], torch.Tensor],
    pixels: torch.Tensor,
    contenders: torch.Tensor,
    confidence: torch.Tensor,
) -> torch.Tensor:
    """(N, views, columns): each image's contest under each of VIEWS. NaN where one was not run."""
    contenders = contenders.long()

    def run(view: View, rows: torch.Tensor | slice) -> torch.Tensor:
        return contest_of(logits_of(viewed(pixels[rows], view)), contenders[rows])

    first = run(VIEWS[FOR_EVERY_IMAGE], slice(None))
    contests = first.new_full((len(pixels), len(VIEWS), first.shape[1]), torch.nan)
    contests[:, FOR_EVERY_IMAGE] = first
    if pixels.shape[1] * pixels.shape[2] > SMALL_PIXELS:
        return contests
    contests[:, FOR_SMALL_IMAGES] = run(VIEWS[FOR_SMALL_IMAGES], slice(None))
    unsure = (torch.minimum(confidence, first.softmax(dim=1)[:, 0]) < UNSURE_BELOW).nonzero()[:, 0]
    if len(unsure):
        for place in sorted(set(range(len(VIEWS))) - {FOR_EVERY_IMAGE, FOR_SMALL_IMAGES}):
            contests[unsure, place] = run(VIEWS[place], unsure)
    return contests


def viewed(pixels: torch.Tensor, view: View) -> torch.Tensor:
    """NHWC pixels under a view. Edges are replicated, never filled with black."""
    down, right = (max(1, round(side / _PIXELS_PER_STEP)) for side in pixels.shape[1:3])
    if view.family == "mirrored":
        pixels = pixels.flip(2)
    elif view.family == "smoothed":
        pixels = cross_median(pixels)
    return _shift(_shift(pixels, 2, view.right * right), 1, view.down * down)


def cross_median(pixels: torch.Tensor) -> torch.Tensor:
    """The median of each pixel and its four neighbours, many times faster than by sorting."""
    a, b, c, d = (_shift(pixels, axis, step) for axis in (1, 2) for step in (-1, 1))
    # Neither the least nor the greatest of the four can be the median of the five.
    one = torch.maximum(torch.minimum(a, b), torch.minimum(c, d))
    other = torch.minimum(torch.maximum(a, b), torch.maximum(c, d))
    return pixels.clamp(torch.minimum(one, other), torch.maximum(one, other))


def _shift(pixels: torch.Tensor, axis: int, step: int) -> torch.Tensor:
    if step == 0:
        return pixels
    side = pixels.shape[axis]
    count = min(abs(step), side)
    kept = pixels.narrow(axis, 0 if step > 0 else count, side - count)
    edge = [pixels.narrow(axis, 0 if step > 0 else side - 1, 1)] * count
    return torch.cat([*edge, kept] if step > 0 else [kept, *edge], axis)
