"""One belief over each image's true class: the softmax of its judges' weighted opinions.

Images are picked by their signals alone, so the likelihood of their labels needs no correction
for the picking.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from prioritization.ranking.auto.contests import is_answer, log_chances
from prioritization.ranking.auto.rows import Rows
from prioritization.ranking.reasons import Reason
from prioritization.signals.store import Signals

_SHARPNESS_SPREAD = 0.5  # of the log of a factor that all weights share
_SLIPS = 0.01  # the share of answers that are taken to be mistakes


class Judge(NamedTuple):
    name: str
    group: str  # of `GROUPS`
    weight: float  # before any label
    spread: float  # how far labels are expected to move it
    reason: Reason = Reason.NONE  # what is said of an image to which this judge objects most
    least: float = 0.0  # Labels can silence a judge, but not turn it round.


@dataclass
class Case:
    """Some rows, and what has been said of them so far."""

    rows: np.ndarray
    signals: Signals
    opinions: list[np.ndarray] = field(default_factory=list)  # a contest for each judge
    contest: np.ndarray = field(default_factory=lambda: np.empty(0))

    def weigh(self, weights: np.ndarray) -> None:
        self.contest = np.tensordot(weights, np.stack(self.opinions), axes=1)


class JudgeSet(NamedTuple):
    """Judges that share their work."""

    judges: list[Judge]
    opinions: Callable[[Case], list[np.ndarray]]
    # Of the labelled rows, each without its own label, from judges that have seen them.
    held_out: list[np.ndarray] | None = None


class Belief:
    def __init__(self, rows: Rows) -> None:
        self.rows, self.known = rows, Case(rows.known, rows.take(rows.known))
        self.answers = is_answer(rows.labels[rows.known], self.known.signals["contenders"])
        self.judges: list[Judge] = []
        self.weights = np.empty(0, np.float32)
        self._rounds: list[tuple[Sequence[JudgeSet], np.ndarray]] = []

    def add_judges(self, judge_sets: Sequence[JudgeSet]) -> None:
        """Adds judges, who may read the belief so far, and fits every weight again."""
        if not judge_sets:
            return
        for judge_set in judge_sets:
            self.judges += judge_set.judges
            self.known.opinions += judge_set.held_out or judge_set.opinions(self.known)
        self.weights = _fitted(self.judges, np.stack(self.known.opinions), self.answers)
        self.known.weigh(self.weights)
        self._rounds.append((judge_sets, self.weights))

    def about(self, rows: np.ndarray) -> Case:
        case = Case(rows, self.rows.take(rows))
        for judge_sets, weights in self._rounds:
            for judge_set in judge_sets:
                case.opinions += judge_set.opinions(case)
            case.weigh(weights)
        return case


def _fitted(judges: list[Judge], opinions: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The likeliest weights, under a normal prior for each and for their common sharpness."""
    prior, spread, least = np.array([(each.weight, each.spread, each.least) for each in judges]).T
    flat = opinions.reshape(len(judges), -1).astype(np.float64)

    def weights_at(steps: np.ndarray) -> tuple[np.ndarray, float]:
        sharpness = np.exp(_SHARPNESS_SPREAD * steps[-1])
        return sharpness * (prior + spread * steps[:-1]), sharpness

    def loss(steps: np.ndarray, slip: float) -> tuple[float, np.ndarray]:
        weights, sharpness = weights_at(steps)
        chances = np.exp(log_chances((weights @ flat).reshape(answers.shape)))
        given = chances[answers]
        slope = flat @ ((chances - answers) * (given / (given + slip))[:, None]).ravel()
        gradient = np.append(sharpness * spread * slope, _SHARPNESS_SPREAD * slope @ weights)
        return steps @ steps / 2 - np.log(given + slip).sum(), gradient + steps

    steps = np.zeros(len(judges) + 1)
    if len(answers):
        bounds = [*((low, None) for low in (least - prior) / spread), (-5, 5)]
        # First every answer is believed, or those against a sure judge would all pass for slips.
        for slip in (1e-200, _SLIPS / answers.shape[1]):
            steps = minimize(loss, steps, (slip,), "L-BFGS-B", jac=True, bounds=bounds).x
    return weights_at(steps)[0].clip(least).astype(np.float32)
