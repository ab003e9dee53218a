"""The one reading of a pool's labels, behind the ranker, every figure and every export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from django.db import transaction
from django.db.models import Count, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.lookups import IsNull
from django.http import Http404

from labelapp.base.locks import lock_project
from labelapp.core.labeling.models import VERDICTS, Answer, Label, Purpose, QueueSettings
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.ranking.models import Queue
from prioritization.labels import NO_CLASS, UNLABELLED, is_bug

DRAWN_AT_RANDOM = (Purpose.AUDIT, Purpose.SIGN_OFF)
_LARGE_POOL = 20_000


def locked_queue(queue_id: int, lock: Callable[[int], None] = lock_project) -> Queue:
    """Locks the queue's project, and then reads the queue and its ranker."""
    queues = Queue.objects.filter(pk=queue_id)
    for project_id in queues.values_list("project", flat=True):
        lock(project_id)
    if found := queues.select_related("ranker").first():
        return found
    raise Http404(f"Queue {queue_id} has been deleted.")


def settings_of(queue: Queue) -> QueueSettings:
    return QueueSettings.objects.get_or_create(queue=queue)[0]


def standing_verdicts() -> QuerySet[Answer]:
    """Those not corrected or undone. Gold answers are among them, though they settle nothing."""
    return Answer.objects.filter(outcome__in=VERDICTS, successor=None)


def count_spent(queue_id: int) -> int:
    """What a budget limits: the standing verdicts that the queue served or governed."""
    verdicts = standing_verdicts()
    governed = verdicts.filter(item__governor=queue_id)
    return verdicts.filter(queue=queue_id).count() + governed.count()


def last_answer_id() -> int:
    """An answer with a lower id may still be on its way in: see `answers_complete_up_to`."""
    return Answer.objects.aggregate(last=Max("id", default=0))["last"]


@transaction.atomic
def answers_complete_up_to(project_id: int) -> int:
    """An id that parts the project's stored answers from all that it will get later.

    Ids do not rise in the order of commits, so this waits for the answers that are being stored.
    """
    lock_project(project_id)
    return last_answer_id()


def last_label_id() -> int:
    return Label.objects.aggregate(last=Max("id", default=0))["last"]


def still_to_ask(image_field: str) -> Q:
    """A filter for rows whose image has no standing verdict."""
    answered = Label.objects.filter(image=OuterRef(image_field))
    # A look-up for each row. PostgreSQL would turn NOT EXISTS into a join that reads every label.
    standing = answered.exclude(state=Label.State.WITHDRAWN).values("pk")[:1]
    return Q(IsNull(Subquery(standing), True))


def entries_with_labels(pool: Pool, size: int | None = None) -> QuerySet[Entry]:
    """Those with a Label row in any state. To look up a few by index, use `pool_entries`."""
    size = pool.size if size is None else size
    if size > _LARGE_POOL and 2 * last_label_id() < size:
        # Every id is in this range, which has SQLite start from the labels.
        return entries_by_image(pool, size).filter(image__label__id__range=(0, 2**62))
    return Entry.objects.filter(pool=pool, index__lt=size, image__label__isnull=False)


def labelled_entries(pool: Pool) -> QuerySet[Entry]:
    return entries_with_labels(pool).filter(image__label__state__in=Label.SETTLED)


def count_by_state(pool: Pool) -> dict[str, int]:
    return dict(entries_with_labels(pool).values_list("image__label__state").annotate(Count("id")))


def label_array(pool: Pool, class_ids: Sequence[int]) -> np.ndarray:
    """Labels as the library takes them. A class that the model lacks is wrong whatever it says."""
    output_of: dict[int | None, int] = {each: output for output, each in enumerate(class_ids)}
    labels = np.full(pool.size, UNLABELLED, dtype=np.int32)
    for index, category in labelled_entries(pool).values_list("index", "image__label__category"):
        labels[index] = output_of.get(category, NO_CLASS)
    return labels


@dataclass(frozen=True)
class AnsweredEntries:
    """Parallel arrays over a pool's entries that have a Label row, from one query."""

    index: np.ndarray
    label_id: np.ndarray
    state: np.ndarray
    label: np.ndarray  # a class id, NO_CLASS, or UNLABELLED unless it is settled
    by_audit: np.ndarray  # found by an audit or a sign-off sample
    by_comparison: np.ndarray  # found by a disagreement queue
    ranked_by: np.ndarray  # the queue that picked it by rank, or 0
    sliced_by: np.ndarray  # the queue that served it as part of a slice, or 0
    position: np.ndarray  # in that queue's order served

    @property
    def is_labelled(self) -> np.ndarray:
        return self.label != UNLABELLED

    def is_bug(self, predicted_classes: np.ndarray) -> np.ndarray:
        return is_bug(self.label, predicted_classes[self.index])

    def outside(self, mask: np.ndarray) -> "AnsweredEntries":
        """Without the entries of this mask."""
        return AnsweredEntries(*(each[~mask[self.index]] for each in vars(self).values()))


def answered_entries(pool: Pool, size: int) -> AnsweredEntries:
    of_label = ("id", "state", "category", "item__queue", "item__position", "purpose")
    columns = (f"image__label__{each}" for each in of_label)
    rows = list(entries_with_labels(pool, size).values_list("index", *columns))

    def numbers(column: int) -> np.ndarray:
        return np.array([row[column] or 0 for row in rows], dtype=np.int64)

    state = np.array([row[2] for row in rows], dtype=str)
    label = np.array([row[3] or NO_CLASS for row in rows], dtype=np.int64)
    is_ranked = np.array([row[6] == Purpose.RANKED for row in rows], dtype=bool)
    return AnsweredEntries(
        index=numbers(0),
        label_id=numbers(1),
        state=state,
        label=np.where(np.isin(state, Label.SETTLED), label, UNLABELLED),
        by_audit=np.array([row[6] in DRAWN_AT_RANDOM for row in rows], dtype=bool),
        by_comparison=np.array([row[6] == Purpose.COMPARISON for row in rows], dtype=bool),
        ranked_by=numbers(4) * is_ranked,
        sliced_by=numbers(4) * np.array([row[6] == Purpose.SLICE for row in rows], dtype=bool),
        position=numbers(5),
    )
