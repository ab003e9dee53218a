"""Keeps the list of images that wait for a blind answer from a second person."""

import random
from collections.abc import Collection

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from labelapp.base.transactions import repeatable
from labelapp.core.labeling.models import Label, Purpose, QueueSettings, SecondRequest
from labelapp.core.labeling.selectors import locked_queue, settings_of, standing_verdicts
from labelapp.core.labeling.settling import label_code
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.ranking import arrays
from prioritization.labels import is_bug
from prioritization.statistics.consensus import SecondAnswerPolicy


def follow_answers(image_ids: Collection[int]) -> None:
    """The queue that found an image decides, or its governor, whichever served a later answer."""
    labels = Label.objects.filter(image__in=image_ids)
    finders = {pk for pair in labels.values_list("item__queue", "item__governor") for pk in pair}
    asking = QueueSettings.objects.filter(pk__in=finders - {None}).exclude(
        second_share=0, second_for_bugs=False
    )
    found = {
        options: labels.filter(Q(item__queue=options.pk) | Q(item__governor=options.pk))
        for options in asking.select_related("queue__ranker")
    }
    for its_labels in found.values():
        SecondRequest.objects.filter(image__in=its_labels.values("image")).delete()
    for options, its_labels in found.items():
        _ask(options, its_labels)


def refill(options: QueueSettings) -> None:
    """After the settings changed: a policy also covers the answers given before it."""
    options.queue.second_requests.all().delete()
    _ask(options, Label.objects.filter(item__queue=options.queue))
    _ask(options, Label.objects.filter(item__governor=options.queue))
    ranker = options.queue.ranker
    options.bugs_judged_on = ranker.predictions_file if ranker else ""
    options.save(update_fields=["bugs_judged_on"])


@repeatable
def follow_predictions(queue_id: int) -> None:
    """A corrected spec changes which answers claim a bug."""
    queue = locked_queue(queue_id)
    options, ranker = settings_of(queue), queue.ranker
    if options.second_for_bugs and ranker and ranker.predictions_file != options.bugs_judged_on:
        refill(options)


def _ask(options: QueueSettings, labels: QuerySet[Label]) -> None:
    queue, policy = options.queue, SecondAnswerPolicy(options.second_share, options.second_for_bugs)
    if policy == SecondAnswerPolicy():
        return
    # An image that it governs may have been answered before this queue has scored it.
    predicted = arrays.predicted_classes(queue.ranker) if queue.ranker else np.empty(0)
    verdicts = standing_verdicts().exclude(purpose=Purpose.GOLD)
    others = verdicts.filter(image=OuterRef("image")).exclude(pk=OuterRef("pk"))
    alone = verdicts.filter(~Exists(others), image__in=labels.values("image"))
    requests = []
    oldest_first = alone.exclude(purpose=Purpose.REVIEW).order_by("id")
    for answer in oldest_first.select_related("image__label__item__entry"):
        label = answer.image.label
        assert label.item
        entry = label.item.entry
        if entry.pool_id != queue.pool_id:
            copies = entries_by_image(queue.pool).filter(image=answer.image_id)
            if not (copy := copies.order_by("index").first()):
                continue
            entry = copy
        lot = random.Random(f"{queue.pk}:{answer.image.digest}").random()
        # A disagreement is a bug of one version or the other, and both must be checked alike.
        code = label_code(label.state, label.category_id)
        is_scored = entry.index < len(predicted)
        is_wrong = is_scored and bool(is_bug(code, predicted[entry.index]))
        claims_bug = queue.is_comparison or is_wrong
        if policy.asks(claims_bug=claims_bug, lot=lot):
            requests.append(
                SecondRequest(
                    queue=queue, image_id=entry.image_id, entry=entry, first_user_id=answer.user_id
                )
            )
    SecondRequest.objects.bulk_create(requests, batch_size=1000, ignore_conflicts=True)
