"""The few mistakes that a page shows as images."""

from typing import NamedTuple

import numpy as np

from labelapp.core.cases.selectors import Case, cases_of
from labelapp.core.pools.models import Image
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue

_READ_FOR_EACH = 10  # since several entries may be one image


class Example(NamedTuple):
    case: Case
    image: Image


def surest_mistakes(queue: Queue, entries: np.ndarray, count: int) -> list[Example]:
    """Of these bugs, the ones that the model was surest of, each image once."""
    if queue.ranker is None or not len(entries):
        return []
    order = np.argsort(-arrays.confidences(queue.ranker)[entries], kind="stable")
    surest = entries[order[: _READ_FOR_EACH * count]].tolist()
    # A label may have been corrected since the caller read it.
    bugs = {case.entry: case for case in cases_of(queue, surest) if case.is_bug}
    by_image = {bugs[entry].image_id: bugs[entry] for entry in surest if entry in bugs}
    chosen = list(by_image)[:count]
    images = Image.objects.select_related("pack").in_bulk(chosen)
    return [Example(by_image[pk], images[pk]) for pk in chosen]
