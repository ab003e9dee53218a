"""Reads the probes. How far each can be trusted is judged from the pool, without labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from prioritization.auto.contests import doubt, lead
from prioritization.signals.store import Signals
from prioritization.signals.views import FOR_EVERY_IMAGE, VIEWS

SHIFTED, MIRRORED, SMOOTHED = range(len(FOR_EVERY_IMAGE))
_FAMILY = [[first.family for first in FOR_EVERY_IMAGE].index(view.family) for view in VIEWS]

_SURE_DOUBT = -4.5
_FAIRLY_SURE_DOUBT = (-3.0, -1.0)
_LEAST_AGREEMENT = 0.6  # of the best view's; a mirror that keeps fewer predictions changes classes


@dataclass(frozen=True)
class ProbeTrust:
    weights: np.ndarray  # for each family of views, from 0 to 1
    suspicion: float  # from 0 to 1: how much the pool looks attacked

    @classmethod
    def of(cls, pool: Signals) -> "ProbeTrust":
        """A view that suits the data leaves the model as decisive as the best view does."""
        views = pool["probe_contests"][:, : len(FOR_EVERY_IMAGE)].astype(np.float32)
        decisiveness = lead(views).mean(axis=0) + 1e-6
        agreement = (views.argmax(axis=2) == 0).mean(axis=0)
        keeps_classes = agreement >= _LEAST_AGREEMENT * agreement.max()
        weights = keeps_classes * (decisiveness / decisiveness[keeps_classes].max()) ** 4
        trust = cls(weights, 0.0)
        return cls(weights, _suspicion(doubt(pool["contest"]), trust.harsh_doubt(pool) > 0))

    def joint_contest(self, own: np.ndarray, views: np.ndarray) -> np.ndarray:
        """The image's own contest and those of its views, pooled by their weights.

        It lies between the geometric mean of their probabilities, which one sure view can carry,
        and the arithmetic mean, which one dissenting view can.
        """
        logs, shares, weight = own.copy(), softmax(own, axis=1), np.ones((len(own), 1), np.float32)
        for place, family in enumerate(_FAMILY):
            rows = ~np.isnan(views[:, place, 0])
            view = views[rows, place].astype(np.float32)
            logs[rows] += self.weights[family] * view
            shares[rows] += self.weights[family] * softmax(view, axis=1)
            weight[rows] += self.weights[family]
        return (logs / weight + np.log(shares + 1e-37)) / 2

    def harsh_doubt(self, signals: Signals) -> np.ndarray:
        """Doubt under the views that an attack is least likely to survive."""
        harsh = [each for each in (MIRRORED, SMOOTHED) if self.weights[each] > 0] or [SHIFTED]
        return doubt(signals["probe_contests"][:, harsh].astype(np.float32)).mean(axis=1)


def _suspicion(own_doubt: np.ndarray, is_overturned: np.ndarray) -> float:
    """On natural images, the surer a prediction, the more rarely a probe overturns it. Attacks
    that aim for high confidence break that pattern."""
    low, high = _FAIRLY_SURE_DOUBT
    sure = is_overturned[own_doubt < _SURE_DOUBT]
    fairly_sure = is_overturned[(own_doubt > low) & (own_doubt < high)]
    # The added counts keep a small pool from looking attacked by chance.
    rate = sure.sum() / (len(sure) + 100)
    usual = (fairly_sure.sum() + 2) / (len(fairly_sure) + 10)
    return float(np.clip((rate - 0.02) / 0.04, 0, 1) * np.clip((rate / usual - 0.15) / 0.15, 0, 1))
