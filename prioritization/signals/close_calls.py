"""Keeps a shortcut from changing a prediction: half precision, or a reduced decode."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

SAFETY = 3  # The margin, as a multiple of the largest deviation that has been measured.
FIRST_SAMPLE = 256
LATER_SAMPLE = 8  # in each window, since other images may deviate more
_LEADERS = 5
_RISKIEST = 3


@dataclass
class CloseCalls:
    """What has been measured of one model: how far a shortcut moves its logits."""

    first_sample: int = FIRST_SAMPLE
    later_sample: int = LATER_SAMPLE
    deviation: float = 0  # the most that a gap between two leading classes has changed
    reach: float = 0  # the largest logit of any image that was measured
    risk_reach: np.ndarray | float = -np.inf  # the same for each kind of risk
    seen: int = 0
    measured: int = 0
    recomputed: int = 0

    @property
    def margin(self) -> float:
        return SAFETY * self.deviation

    def settle(
        self,
        logits: torch.Tensor,
        recompute: Callable[[np.ndarray], torch.Tensor],
        risks: np.ndarray | None = None,
    ) -> None:
        """Calls `recompute` with the rows of `logits` whose prediction is in doubt, and a sample.

        It gives their exact logits. If those widen the margin, more rows follow. `risks` are
        (N, kinds), higher where the shortcut may do more harm: the riskiest are measured too.
        """
        first, second = logits.topk(2, dim=1).values.T
        lead, size = torch.stack([first - second, logits.abs().amax(dim=1)]).cpu().numpy()
        count = min(len(logits), max(self.later_sample, self.first_sample - self.measured))
        chosen = ~np.isfinite(size)
        chosen[np.linspace(0, len(logits) - 1, count).astype(int)] = True
        if risks is not None:
            # A saturated model may move only near its boundaries, so a small lead is a risk too.
            chosen[self._riskiest(np.column_stack([risks, -np.nan_to_num(lead)]))] = True
        waiting = np.ones(len(logits), bool)
        while len(rows := np.flatnonzero(waiting & (chosen | self._is_close(lead, size)))):
            self._measure(logits[rows], recompute(rows))
            waiting[rows] = False
            self.recomputed += len(rows)
        self.seen += len(logits)

    def _riskiest(self, risks: np.ndarray) -> np.ndarray:
        """The first few rows by each kind, among those that pass all that has been measured."""
        rows = np.argsort(-risks, axis=0, kind="stable")[:_RISKIEST]
        is_beyond = np.take_along_axis(risks, rows, axis=0) > self.risk_reach
        self.risk_reach = np.maximum(self.risk_reach, risks.max(axis=0))
        return rows[is_beyond]

    def _is_close(self, lead: np.ndarray, size: np.ndarray) -> np.ndarray:
        # Errors grow with the values, so beyond those measured the margin does too.
        growth = np.maximum(1, np.nan_to_num(size, posinf=0) / self.reach) if self.reach else 1
        return lead <= self.margin * growth

    def _measure(self, quick: torch.Tensor, exact: torch.Tensor) -> None:
        usable = (quick - exact).sum(dim=1).isfinite()
        quick, exact = quick[usable], exact[usable]
        if len(exact):
            self.deviation = max(self.deviation, deviations(quick, exact).max().item())
            self.reach = max(self.reach, exact.abs().max().item())
            self.measured += len(exact)


def deviations(quick: torch.Tensor, exact: torch.Tensor) -> torch.Tensor:
    """(N,): the largest change of a gap between classes that lead in either result."""
    count = min(_LEADERS, exact.shape[1])
    leaders = torch.cat([each.topk(count, dim=1).indices for each in (quick, exact)], dim=1)
    errors = (quick - exact).gather(1, leaders)
    return errors.amax(dim=1) - errors.amin(dim=1)
