"""A queue's labelled entries with their predictions. Every count in this app starts here."""

from typing import NamedTuple

from labelapp.core.labeling.models import Label
from labelapp.core.labeling.selectors import entries_with_labels
from labelapp.core.projects.classes import label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.labels import NO_CLASS, NO_ROW, is_bug

TOP_LEVEL = "."


class Case(NamedTuple):
    entry: int  # its index in the pool
    image_id: int
    file_name: str
    label: str  # a class's name, or NONE_OF_THESE
    predicted: str
    confidence: float | None

    @property
    def is_bug(self) -> bool:
        return is_bug(self.label, self.predicted)

    @property
    def folder(self) -> str:
        return folder_of(self.file_name)


def folder_of(file_name: str) -> str:
    return file_name.rpartition("/")[0] or TOP_LEVEL


def cases_of(queue: Queue, entries: list[int] | None = None) -> list[Case]:
    """In the pool's order. An entry that has no prediction yet is left out, as on the dashboard."""
    if queue.ranker is None:
        return []
    predicted = arrays.predicted_classes(queue.ranker)
    confidences = arrays.confidences(queue.ranker)
    if entries is None:
        labelled = entries_with_labels(queue.pool, len(predicted))
    else:
        labelled = queue.pool.entries.filter(
            index__in=[n for n in entries if 0 <= n < len(predicted)]
        )
    labelled = labelled.filter(image__label__state__in=Label.SETTLED)
    rows = sorted(labelled.values_list("index", "image", "file_name", "image__label__category"))
    names = label_names(queue.project_id)
    return [
        Case(
            n,
            image,
            name,
            names[label or NO_CLASS],
            names[predicted[n]],
            arrays.confidence_of(confidences, n),
        )
        for n, image, name, label in rows
        if predicted[n] != NO_ROW
    ]


def bugs_among(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case.is_bug]
