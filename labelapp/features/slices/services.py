import numpy as np

from labelapp.core.browsing.columns import PREDICTED, column_of, column_titles
from labelapp.core.labeling import focus
from labelapp.core.labeling.models import Focus
from labelapp.core.ranking.models import Queue
from labelapp.core.slices import queue_column
from prioritization.errors import InputError


def titles_of(queue: Queue) -> dict[str, str]:
    """Of whatever its slices can be by."""
    return column_titles(queue.pool) | {PREDICTED: "Prediction"}


def dividing_columns(queue: Queue) -> dict[str, str]:
    """`titles_of`, without the columns in which all images are alike."""
    pool = queue.pool
    return {
        name: title
        for name, title in titles_of(queue).items()
        if name == PREDICTED or (pool.size and np.ptp(column_of(pool, name, pool.size).codes))
    }


def narrow_to_slice(queue: Queue, by: str, value: str) -> Focus:
    column = queue_column(queue, by)
    if value not in column.values:
        raise InputError(f"No image has the value {value!r} of {by!r}. Write it as it is shown.")
    title = f"{titles_of(queue).get(by, by)}: {value}"
    return focus.narrow(queue, column.codes == column.values.index(value), title)
