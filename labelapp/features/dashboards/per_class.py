"""A queue's precision and recall for each class."""

from dataclasses import dataclass

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.labeling.evidence import Results
from labelapp.core.projects.classes import class_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.statistics.accuracy import Interval
from prioritization.statistics.per_class import PerClass

CLASSES_SHOWN = 20


@dataclass(frozen=True)
class ClassRow:
    name: str
    predictions: int
    false_alarms: int  # bugs found among those
    misses: int  # bugs found that have this label
    precision: Interval | None
    recall: Interval | None


class ClassRows:
    """The worst class first. Intervals take time, so only the rows of a slice are worked out."""

    def __init__(self, queue: Queue, results: Results) -> None:
        if queue.ranker is None or results.evidence is None:
            raise Conflict("The queue has no predictions yet. Ask again once it has opened.")
        ids, self._names = zip(*sorted(class_names(queue.project_id).items()), strict=True)
        answered, labels = results.answered, np.full(len(results.tally.is_bug), -1)
        labels[answered.index] = np.where(
            answered.label > 0, np.searchsorted(ids, answered.label), -1
        )
        likeliest = arrays.likeliest_classes(queue.ranker)[:][:, :2]
        said = arrays.predicted_classes(queue.ranker)
        # Whatever lacks a prediction stands as one more class, which gets no row.
        predicted = np.where(said < 0, len(ids), np.searchsorted(ids, said))
        runner_up = np.searchsorted(ids, likeliest[:, -1])
        self._classes = PerClass(results.evidence, labels, predicted, runner_up, len(ids) + 1)
        order = self._classes.worst_first()
        self._order = order[order < len(ids)].tolist() if answered.is_labelled.any() else []

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, rows: slice) -> list[ClassRow]:
        return [self._row(number) for number in self._order[rows]]

    def _row(self, number: int) -> ClassRow:
        known = self._classes
        counts = (int(x[number]) for x in (known.predictions, known.false_alarms, known.misses))
        predictions, false_alarms, misses = counts
        precision, recall = known.precision_and_recall(number)
        return ClassRow(self._names[number], predictions, false_alarms, misses, precision, recall)
