"""Half precision that predicts what full precision would."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from prioritization.classifiers.protocol import Classifier, Outputs

SAFETY = 3  # The margin, as a multiple of the largest deviation that has been measured.
FIRST_SAMPLE = 256
LATER_SAMPLE = 8  # in each window, since other images may deviate more
_LEADERS = 5


def forward_in_half(classifier: Classifier, pixels: torch.Tensor) -> Outputs:
    """An overflow in an activation spoils the logits, even if a later tanh would have hidden it."""
    with torch.autocast(classifier.device.type, torch.float16):
        logits, activations = classifier.forward(pixels)
    activations = tuple(values.float() for values in activations)
    zero_or_nan = 0 * sum(values.sum(dim=1, keepdim=True) for values in activations)
    return Outputs(logits.float() + zero_or_nan, activations)


def logits_in_half(classifier: Classifier, pixels: torch.Tensor) -> torch.Tensor:
    """In full precision for images that overflow."""
    with torch.autocast(classifier.device.type, torch.float16):
        logits = classifier.logits(pixels).float()
    if len(rows := (~logits.sum(dim=1).isfinite()).nonzero()[:, 0]):
        logits[rows] = classifier.logits(pixels[rows])
    return logits


@dataclass
class CloseCalls:
    """What has been measured of one model: how far half precision moves its logits."""

    deviation: float = 0  # the most that a gap between two leading classes has changed
    reach: float = 0  # the largest logit of any image that was measured
    measured: int = 0
    recomputed: int = 0

    @property
    def margin(self) -> float:
        return SAFETY * self.deviation

    def settle(self, logits: torch.Tensor, recompute: Callable[[np.ndarray], torch.Tensor]) -> None:
        """Calls `recompute` with the rows of `logits` whose prediction is in doubt, and a sample.

        It gives their logits in full precision. If those widen the margin, more rows follow.
        """
        first, second = logits.topk(2, dim=1).values.T
        lead, size = torch.stack([first - second, logits.abs().amax(dim=1)]).cpu().numpy()
        count = min(len(logits), max(LATER_SAMPLE, FIRST_SAMPLE - self.measured))
        chosen = ~np.isfinite(size)
        chosen[np.linspace(0, len(logits) - 1, count).astype(int)] = True
        waiting = np.ones(len(logits), bool)
        while len(rows := np.flatnonzero(waiting & (chosen | self._is_close(lead, size)))):
            self._measure(logits[rows], recompute(rows))
            waiting[rows] = False
            self.recomputed += len(rows)

    def _is_close(self, lead: np.ndarray, size: np.ndarray) -> np.ndarray:
        # Rounding errors grow with the values, so beyond those measured the margin does too.
        growth = np.maximum(1, np.nan_to_num(size, posinf=0) / self.reach) if self.reach else 1
        return lead <= self.margin * growth

    def _measure(self, half: torch.Tensor, full: torch.Tensor) -> None:
        usable = (half - full).sum(dim=1).isfinite()
        half, full = half[usable], full[usable]
        if len(full):
            self.deviation = max(self.deviation, deviations(half, full).max().item())
            self.reach = max(self.reach, full.abs().max().item())
            self.measured += len(full)


def deviations(half: torch.Tensor, full: torch.Tensor) -> torch.Tensor:
    """(N,): the largest change of a gap between classes that lead in either precision."""
    count = min(_LEADERS, full.shape[1])
    leaders = torch.cat([each.topk(count, dim=1).indices for each in (half, full)], dim=1)
    errors = (half - full).gather(1, leaders)
    return errors.amax(dim=1) - errors.amin(dim=1)
