"""Running counts for each queue. They are counted once, and then follow every answer.

Whoever reads or moves one holds the project's lock.
"""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Greatest

from labelapp.base import prepared
from labelapp.core.labeling.models import VERDICTS, Answer, Label, QueueSettings, Tally
from labelapp.core.labeling.selectors import answered_entries, standing_verdicts
from labelapp.core.pools.models import Entry
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue


def spent(queue: Queue) -> int:
    """What a budget limits: the standing verdicts given through the queue."""
    return _tally(queue).spent


def known_bugs(queue: Queue) -> int:
    """The dashboard's figure: every entry of the pool whose label is not its prediction."""
    assert queue.ranker
    tally = _tally(queue)
    if tally.predictions_file != queue.ranker.predictions_file:
        predicted = arrays.predicted_classes(queue.ranker)
        tally.bugs = int(answered_entries(queue.pool, len(predicted)).is_bug(predicted).sum())
        tally.predictions_file = queue.ranker.predictions_file
        tally.save()
    return tally.bugs


def follow_answer(stored: Answer) -> None:
    for answer, change in ((stored, 1), (stored.supersedes, -1)):
        if answer and answer.outcome in VERDICTS:
            _move(answer.queue_id, change, 0)
            _charge_successor(answer.queue_id, change)


def _charge_successor(queue_id: int | None, change: int) -> None:
    """A switch hands on what is left of the budget, and late answers still come out of that."""
    if successor := _successor_of(queue_id):
        limited = QueueSettings.objects.filter(pk=successor, budget__isnull=False)
        limited.update(budget=Greatest(F("budget") - change, 0))


def follow_labels(before: Mapping[int, Label], after: Mapping[int, Label]) -> None:
    """Both map image ids to labels."""
    entries = _entries_of(after)
    changes: Counter[int] = Counter()
    for tally in _counting_bugs_in({pool for pool, _, _ in entries}):
        assert tally.queue.ranker
        predicted = arrays.predicted_classes(tally.queue.ranker)
        for pool, index, image in entries:
            if pool == tally.queue.pool_id and index < len(predicted):
                said = int(predicted[index])
                changes[tally.pk] += is_bug(after[image], said) - is_bug(before.get(image), said)
    for queue_id, change in changes.items():
        if change:
            _move(queue_id, 0, change)


def is_bug(label: Label | None, predicted_class: int) -> bool:
    return bool(label and label.state in Label.SETTLED and label.category_id != predicted_class)


def _tally(queue: Queue) -> Tally:
    return _stored(queue.pk) or Tally.objects.create(
        queue=queue, spent=standing_verdicts().filter(queue=queue).count()
    )


@prepared.first
def _stored(queue_id: int) -> QuerySet[Tally]:
    return Tally.objects.filter(pk=queue_id)


@prepared.update
def _move(queue_id: int | None, spent: int, bugs: int) -> tuple[QuerySet[Tally], dict[str, Any]]:
    changes = {"spent": F("spent") + spent, "bugs": F("bugs") + bugs}
    return Tally.objects.filter(pk=queue_id), changes


@prepared.first
def _successor_of(queue_id: int | None) -> QuerySet[QueueSettings, int | None]:
    return QueueSettings.objects.filter(pk=queue_id).values_list("successor", flat=True)


@prepared.select
def _entries_of(image_ids: Collection[int]) -> QuerySet[Entry, tuple[int, int, int]]:
    return Entry.objects.filter(image__in=image_ids).values_list("pool", "index", "image")


@prepared.select
def _counting_bugs_in(pool_ids: Collection[int]) -> QuerySet[Tally]:
    current = Tally.objects.filter(predictions_file=F("queue__ranker__predictions_file"))
    return current.filter(queue__pool__in=pool_ids).select_related("queue__ranker")
