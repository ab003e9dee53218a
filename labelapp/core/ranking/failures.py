"""The images without a prediction. A model's NaN is a bug, and a table's gap is in no figure."""

import numpy as np

from labelapp.core.pools.entries import pool_entries
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.labels import MOST_FAILURES_NAMED, NO_PREDICTION, failure_warning

IN_NO_FIGURE = "They are not served, and are in no figure."  # in every notice of a gap


def failure_notices(queue: Queue, ranker: Ranker | None) -> list[str]:
    if ranker is None:
        return []
    predictions = [(queue.model, arrays.predicted_classes(ranker))]
    if queue.baseline:
        predictions.append((queue.baseline, arrays.baseline_classes(ranker)))
    notices = []
    for model, predicted in predictions:
        if len(failed := np.flatnonzero(predicted == NO_PREDICTION)):
            notices.append(failure_warning(model.title, _first_names(queue, failed), len(failed)))
    if len(lacking := np.flatnonzero(arrays.without_row(ranker))):
        tables = " or ".join(model.title for model, _ in predictions if model.is_table)
        cause, advice = (
            f"{tables} has no row for",
            "The model's page lists them, and takes more rows.",
        )
        if not tables:
            cause, advice = "The file had changed or gone for", "Put the files back, and sync."
        notices.append(
            f"{cause} {len(lacking):,} of the images, such as "
            f"{', '.join(_first_names(queue, lacking)[:3])}. {IN_NO_FIGURE} {advice}"
        )
    return notices


def _first_names(queue: Queue, indices: np.ndarray) -> list[str]:
    first = pool_entries(queue.pool).filter(index__in=indices[:MOST_FAILURES_NAMED].tolist())
    return list(first.order_by("index").values_list("file_name", flat=True))
