"""Sends suspect labels to Review, and counts what the reviews did to a model's bugs."""

from dataclasses import dataclass

import numpy as np
from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.core.labeling.models import Label, ReviewRequest
from labelapp.core.labeling.reviewing import standing_reviews, waiting_requests
from labelapp.core.labeling.settling import label_code
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.pools.models import Pool
from labelapp.features.suspects.listing import SuspectList
from prioritization.labels import NO_CLASS, is_bug

MOST_SENT = 500


def send_to_review(suspects: SuspectList, count: int) -> int:
    """The likeliest that are not there yet. They keep their labels, so no figure moves."""
    if not suspects.stored.is_ready:
        raise Conflict("The labels have not been ranked yet. List the suspect labels first.")
    indices, pool = suspects.unsent()[:count].tolist(), suspects.table.pool
    with transaction.atomic():
        lock_project(pool.project_id)
        entries = pool.entries.filter(index__in=indices, image__label__state__in=Label.SETTLED)
        rows = entries.values_list("index", "image", "image__label__category")
        ordered = sorted(rows, key=lambda row: indices.index(row[0]))
        ReviewRequest.objects.bulk_create(
            (ReviewRequest(image_id=image, category_id=label) for _, image, label in ordered),
            ignore_conflicts=True,
        )
    return len(ordered)


@transaction.atomic
def take_back(pool: Pool) -> int:
    """Those that have no review yet."""
    lock_project(pool.project_id)
    own = waiting_requests().filter(image__entries__pool=pool)
    return ReviewRequest.objects.filter(pk__in=own.values("pk")).delete()[0]


@dataclass(frozen=True)
class Reviewed:
    """The suspects that were sent to Review, and have been decided."""

    images: int
    changed: int
    bugs_cleared: int
    bugs_added: int


def reviewed_suspects(pool: Pool, predicted: np.ndarray) -> Reviewed:
    """`predicted` has a model's class ids, by entry index."""
    decided = ReviewRequest.objects.filter(image__in=standing_reviews().values("image"))
    entries = entries_by_image(pool, len(predicted)).filter(image__in=decided.values("image"))
    columns = ("image__review_request__category", "image__label__state", "image__label__category")
    rows = [
        (predicted[index], sent or NO_CLASS, label_code(state, category))
        for index, sent, state, category in entries.values_list("index", *columns)
    ]
    said, before, now = np.array(rows, np.int64).reshape(-1, 3).T
    was, still = is_bug(before, said), is_bug(now, said)
    counts = (before != now, was & ~still, still & ~was)
    return Reviewed(len(rows), *(int(each.sum()) for each in counts))
