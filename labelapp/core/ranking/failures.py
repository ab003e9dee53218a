"""The images for which a model gave NaN or infinity. Whatever their labels, they are bugs."""

import numpy as np

from labelapp.core.pools.entries import pool_entries
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.labels import MOST_FAILURES_NAMED, NO_PREDICTION, failure_warning


def failure_notices(queue: Queue, ranker: Ranker | None) -> list[str]:
    if ranker is None:
        return []
    predictions = [(queue.model, arrays.predicted_classes(ranker))]
    if queue.baseline:
        predictions.append((queue.baseline, arrays.baseline_classes(ranker)))
    notices = []
    for model, predicted in predictions:
        if len(failed := np.flatnonzero(predicted == NO_PREDICTION)):
            first = pool_entries(queue.pool).filter(index__in=failed[:MOST_FAILURES_NAMED].tolist())
            names = list(first.order_by("index").values_list("file_name", flat=True))
            notices.append(failure_warning(model.title, names, len(failed)))
    return notices
