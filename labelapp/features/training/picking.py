"""Picks a queue's images to train on from its stored signals, in ranking workers only."""

import numpy as np

from labelapp.core.browsing.labels import STATES
from labelapp.core.browsing.listing import Listing, Query
from labelapp.core.browsing.table import Table
from labelapp.core.cases.models import TrainingPicks
from labelapp.core.cases.training import groups_to_train_on
from labelapp.core.jobs.worker import Work
from labelapp.core.labeling.models import Label
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import stored_signals
from prioritization.exploring.training import pick_for_training

_WITHOUT_CLASS = [STATES[Label.State.NONE_OF_THESE], STATES[Label.State.CANNOT_TELL]]


def pick_images(work: Work, *, queue_id: int, count: int, filters: Query) -> None:
    queue = Queue.objects.get(pk=queue_id)
    signals, table = stored_signals(queue), Table(queue)
    safe = groups_to_train_on(queue.project_id, queue.pool.entries.filter(index__lt=table.size))
    groups = np.zeros(table.size, np.int64)
    groups[list(safe)] = list(safe.values())
    is_usable = table.mask_of(list(safe)) & ~np.isin(table.labels.states, _WITHOUT_CLASS)
    is_usable &= ~table.without_row  # No desk of this queue would serve them.
    matching = np.sort(Listing(table, filters)[:])
    picks = pick_for_training(
        signals, _chances(table), matching[is_usable[matching]], groups, count
    )
    with work.atomic():
        TrainingPicks.objects.filter(job=work.job).update(entries=picks.tolist())


def _chances(table: Table) -> np.ndarray:
    """A right prediction keeps the chance that it had, as a near miss teaches too."""
    ranker = table.ranker
    assert ranker
    if ranker.scores_are_chances:
        return np.where(table.is_bug, 1, arrays.whole(arrays.scores(ranker)))
    return np.where(table.is_bug, 1, arrays.doubts(ranker))
