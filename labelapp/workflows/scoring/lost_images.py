"""Scores a chunk around the images whose file has changed or gone."""

from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np
from django.db.models import QuerySet

from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import file_batches
from labelapp.core.pools.models import Image, Unscored
from labelapp.core.pools.originals import is_available
from labelapp.core.pools.pictures import png
from prioritization.labels import NO_ROW
from prioritization.signals.store import Signals, select

# Takes batches of files, and an earlier stage's signals of the same images.
Scorer = Callable[[Iterable[list[bytes]], Signals], Signals]


def signals_of(work: Work, images: QuerySet[Image], score: Scorer, earlier: Signals) -> Signals:
    """A row for each image. A lost one's is zeros, and its prediction NO_ROW, until it is back."""
    ids = np.array(images.values_list("pk", flat=True))
    lost = set(images.filter(~is_available()).values_list("pk", flat=True))
    while True:
        is_read = ~np.isin(ids, list(lost))
        gaps: list[int] = []
        batches = filter(None, file_batches(images.exclude(pk__in=lost), lost=gaps))
        if first := next(batches, None):
            signals = score(chain([first], batches), select(earlier, is_read))
        else:  # A blank image gives every signal its width and type.
            blank = [[png(np.zeros((1, 1, 1), np.uint8))]]
            signals = select(score(blank, select(earlier, slice(1))), slice(0))
        if not gaps:
            break
        lost.update(ids[is_read][gaps].tolist())  # The earlier rows were out of step, so once more.
    if not lost:
        return signals
    with work.atomic():
        rows = [Unscored(image_id=each) for each in lost]
        Unscored.objects.bulk_create(rows, ignore_conflicts=True)
    return {name: _with_gaps(name, values, is_read) for name, values in signals.items()}


def _with_gaps(name: str, values: np.ndarray, is_read: np.ndarray) -> np.ndarray:
    filler = NO_ROW if name == "predicted" else 0
    whole = np.full((len(is_read), *values.shape[1:]), filler, values.dtype)
    whole[is_read] = values
    return whole
