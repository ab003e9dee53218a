"""Counts a queue's answers and bugs once. `settling` then moves the counts with every answer."""

from labelapp.base.transactions import repeatable
from labelapp.core.labeling.models import Tally
from labelapp.core.labeling.selectors import answered_entries, count_spent, locked_queue
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue


def spent(queue: Queue) -> int:
    """The running value of `count_spent`. Lock the project."""
    return _tally(queue).spent


@repeatable
def count(queue_id: int) -> Tally:
    """`bugs` is the dashboard's figure, and is counted again when the predictions have changed."""
    queue = locked_queue(queue_id)
    tally, ranker = _tally(queue), queue.ranker
    if ranker and not queue.is_comparison and tally.predictions_file != ranker.predictions_file:
        predicted = arrays.predicted_classes(ranker)
        tally.bugs = int(answered_entries(queue.pool, len(predicted)).is_bug(predicted).sum())
        tally.predictions_file = ranker.predictions_file
        tally.save()
    return tally


def _tally(queue: Queue) -> Tally:
    return Tally.objects.filter(pk=queue.pk).first() or Tally.objects.create(
        queue=queue, spent=count_spent(queue.pk)
    )
