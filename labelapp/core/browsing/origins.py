"""How labelled entries were found. Each gives the entries behind a count on the dashboard."""

import numpy as np

from labelapp.core.browsing.table import Table
from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.models import Purpose
from labelapp.core.labeling.selectors import answered_entries, entries_with_labels

ORIGINS = {
    "ranked": "The ranking",
    "audit": "Audits",
    "sample": "A sign-off sample",
    "import": "An import",
}


def ranked_picks(table: Table) -> np.ndarray:
    """The queue's labelled picks, in the order served."""
    assert table.queue
    answered = answered_entries(table.pool, table.size)
    own = answered.is_labelled & (answered.ranked_by == table.queue.pk)
    return answered.index[own][np.lexsort((answered.index[own], answered.position[own]))]


def found_by(table: Table, origin: str) -> np.ndarray:
    assert table.queue
    if origin == "ranked":
        return ranked_picks(table)
    mask = table.mask_of([])
    if origin == "import":
        entries = entries_with_labels(table.pool, table.size)
        imported = entries.filter(image__label__purpose=Purpose.IMPORT)
        mask[list(imported.values_list("index", flat=True))] = True
    elif evidence := results_of(table.queue).evidence:
        for run in evidence.draws:
            if run.is_sample == (origin == "sample"):
                mask[run.entries[: run.asked]] = True
    return mask & table.is_labelled
