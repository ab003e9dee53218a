"""Each class's precision and recall, from the same evidence as the accuracy."""

import numpy as np

from prioritization.statistics.accuracy import Evidence, Interval
from prioritization.statistics.shares import RISK

_RUNNER_UP_IN_BUGS = 5  # so many found bugs weigh as much as the model's own second choices


class PerClass:
    """Classes are numbered from 0. `labels` is negative where no class is known."""

    def __init__(
        self,
        evidence: Evidence,
        labels: np.ndarray,
        predicted: np.ndarray,
        runner_up: np.ndarray,
        classes: int,
    ) -> None:
        self._evidence, self._labels, self._predicted = evidence, labels, predicted
        hidden, is_bug = evidence.hidden_bugs, evidence.tally.is_bug
        self.predictions = np.bincount(predicted, minlength=classes)
        self.false_alarms = np.bincount(predicted[is_bug], minlength=classes)
        missed = is_bug & (labels >= 0)
        self.misses = np.bincount(labels[missed], minlength=classes)
        # A hidden bug's true class is like those of the found bugs with its prediction.
        self._hidden_false_alarms = np.bincount(predicted, hidden, classes)
        voices = self.false_alarms + _RUNNER_UP_IN_BUGS
        for_each_found = (self._hidden_false_alarms / voices)[predicted[missed]]
        self._hidden_misses = np.bincount(labels[missed], for_each_found, classes) + np.bincount(
            runner_up, hidden * _RUNNER_UP_IN_BUGS / voices[predicted], classes
        )

    def worst_first(self) -> np.ndarray:
        """The classes by the bugs that they are expected to have a part in."""
        bugs = self.false_alarms + self._hidden_false_alarms + self.misses + self._hidden_misses
        return np.argsort(-bugs, kind="stable")

    def precision_and_recall(self, number: int) -> tuple[Interval | None, Interval | None]:
        """Each is None if it would be a share of no images."""
        said = self._predicted == number
        inside, outside = self._evidence.among(said), self._evidence.among(~said)
        known = inside.tally
        untold = (1 - inside.tellable) * known.is_unknown.sum()
        hidden = float(self._hidden_false_alarms[number] + untold)
        # Recall needs two counts, which share the risk.
        hits = inside.count(known.is_bug | known.cannot_tell, hidden, RISK / 2)
        hits = hits.taken_from(int(said.sum()))
        is_missed = self._labels[~said] == number
        misses = outside.count(is_missed, self._hidden_misses[number], RISK / 2, as_bugs=False)
        recall = None
        if hits.estimate + misses.estimate >= 0.5:
            recall = Interval.around(
                _share(hits.estimate, misses.estimate),
                _share(hits.low, misses.high) if misses.high else 1,
                _share(hits.high, misses.low),
            )
        return inside.accuracy(), recall


def _share(hits: float, misses: float) -> float:
    return float(hits / (hits + misses)) if hits > 0 else 0
