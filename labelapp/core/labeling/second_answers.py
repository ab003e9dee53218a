"""Keeps the list of images that wait for a blind answer from a second person."""

import random

from django.db.models import Exists, OuterRef, Q, QuerySet

from labelapp.base import prepared
from labelapp.core.accounts.models import User
from labelapp.core.labeling.models import Label, Purpose, QueueSettings, SecondRequest
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.labeling.tallies import is_bug
from labelapp.core.pools.models import Entry
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.statistics.consensus import SecondAnswerPolicy


def follow_answer(image_id: int) -> None:
    """The queue that found the image decides, whichever queue this answer came through."""
    if options := _asking_settings(image_id):
        SecondRequest.objects.filter(image_id=image_id).delete()
        _ask(options, Label.objects.filter(image_id=image_id))


@prepared.first
def _asking_settings(image_id: int) -> QuerySet[QueueSettings]:
    found_by = Label.objects.filter(image=image_id).values("item__queue")
    options = QueueSettings.objects.filter(queue__in=found_by)
    return options.exclude(second_share=0, second_for_bugs=False)


def refill(options: QueueSettings) -> None:
    """After the settings changed: a policy also covers the answers given before it."""
    options.queue.second_requests.all().delete()
    _ask(options, Label.objects.filter(item__queue=options.queue))
    ranker = options.queue.ranker
    options.bugs_judged_on = ranker.predictions_file if ranker else ""
    options.save(update_fields=["bugs_judged_on"])


def follow_predictions(queue: Queue, options: QueueSettings) -> None:
    """A corrected spec changes which answers claim a bug. The caller holds the project's lock."""
    ranker = queue.ranker
    if options.second_for_bugs and ranker and ranker.predictions_file != options.bugs_judged_on:
        refill(options)


def next_for(user: User, queue_id: int, allowed: Q) -> Entry | None:
    waiting = SecondRequest.objects.filter(allowed, queue=queue_id).select_related("entry__image")
    # Two ranges of the index, so that the user's own backlog is never read.
    firsts = (
        waiting.filter(side).order_by("first_user", "id").first()
        for side in (Q(first_user__lt=user.pk), Q(first_user__gt=user.pk))
    )
    oldest = min(filter(None, firsts), key=lambda request: request.pk, default=None)
    return oldest.entry if oldest else None


def _ask(options: QueueSettings, labels: QuerySet[Label]) -> None:
    queue, policy = options.queue, SecondAnswerPolicy(options.second_share, options.second_for_bugs)
    if policy == SecondAnswerPolicy() or queue.ranker is None:
        return
    predicted = arrays.predicted_classes(queue.ranker)
    verdicts = standing_verdicts().exclude(purpose=Purpose.GOLD)
    others = verdicts.filter(image=OuterRef("image")).exclude(pk=OuterRef("pk"))
    alone = verdicts.filter(~Exists(others), image__in=labels.values("image"))
    requests = []
    for answer in alone.exclude(purpose=Purpose.REVIEW).select_related("image__label__item__entry"):
        label = answer.image.label
        assert label.item
        entry = label.item.entry
        lot = random.Random(f"{queue.pk}:{answer.image.digest}").random()
        # A disagreement is a bug of one version or the other, and both must be checked alike.
        claims_bug = queue.is_comparison or is_bug(label, int(predicted[entry.index]))
        if policy.asks(claims_bug=claims_bug, lot=lot):
            requests.append(
                SecondRequest(
                    queue=queue, image_id=entry.image_id, entry=entry, first_user_id=answer.user_id
                )
            )
    SecondRequest.objects.bulk_create(requests, batch_size=1000, ignore_conflicts=True)
