"""A queue's figures for each value of a column."""

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.browsing.columns import PREDICTED, column_of
from labelapp.core.jobs.failures import refuse_failure
from labelapp.core.labeling.evidence import Results, results_of
from labelapp.core.labeling.focus import draws_within
from labelapp.core.metadata.exif import request_exif
from labelapp.core.metadata.storing import EXIF_COLUMNS
from labelapp.core.projects.classes import label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.exchange.binning import Column
from prioritization.statistics.slices import Slice, slices


def slices_of(queue: Queue, by: str, results: Results | None = None) -> list[Slice]:
    """The least accurate first. `by` is a column's name, or PREDICTED."""
    column, results = queue_column(queue, by), results or results_of(queue)
    assert results.evidence
    picked = results.is_own_pick.copy()
    picked[results.answered.index] |= results.answered.sliced_by == queue.pk
    within = draws_within(queue, arrays.doubts(scored_ranker(queue)))
    return slices(
        results.evidence, column, picked=picked, within=within, absent=results.without_row
    )


def queue_column(queue: Queue, by: str) -> Column:
    """Of the entries that have been scored. It starts the reading of EXIF tags that it needs."""
    if by in EXIF_COLUMNS and request_exif(queue.pool):
        raise Conflict("The images' EXIF tags are being read. Ask again soon.")
    ranker = scored_ranker(queue)
    if by != PREDICTED:
        return column_of(queue.pool, by, arrays.scored(ranker))
    class_ids, codes = np.unique(arrays.predicted_classes(ranker), return_inverse=True)
    names = label_names(queue.project_id)
    return Column(codes, [names.get(each, "") for each in class_ids.tolist()])  # NO_ROW has none.


def scored_ranker(queue: Queue) -> Ranker:
    if queue.ranker is None:
        refuse_failure(queue.job, "The pool could not be scored.")
        raise Conflict("The pool has not been scored. Ask again when its job is done.")
    return queue.ranker
