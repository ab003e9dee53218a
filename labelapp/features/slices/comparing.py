"""The slices of a comparison's pool that got worse."""

import numpy as np

from labelapp.core.browsing.columns import column_of, column_titles
from labelapp.core.browsing.labels import STATES
from labelapp.core.browsing.table import Table
from labelapp.core.classifiers.exposure import exposure_of
from labelapp.core.labeling.models import Label
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.core.slices import scored_ranker
from prioritization.comparing_slices import WorseSlice, worse_slices


def worse_slices_of(queue: Queue) -> list[WorseSlice] | None:
    """None if no column divides the pool."""
    ranker, table = scored_ranker(queue), Table(queue)
    columns = {name: column_of(queue.pool, name, table.size) for name in column_titles(queue.pool)}
    if not (columns := {name: each for name, each in columns.items() if np.ptp(each.codes)}):
        return None
    return worse_slices(
        columns,
        table.earlier,
        table.predicted,
        table.labels.classes,
        arrays.order_to_serve(ranker)[:],
        arrays.known_before_draw(ranker),
        exposure_of(*queue.versions, queue.pool, table.size),
        cannot_tell=table.without_row | (table.labels.states == STATES[Label.State.CANNOT_TELL]),
        absent=table.without_row,
    )
