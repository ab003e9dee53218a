"""Gold images: ones with a trusted label, mixed in unseen to test the people who label."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db.models import Exists, OuterRef, Q

from labelapp.core.labeling.models import Answer, GoldImage, Label, Purpose, QueueSettings
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.pools.models import Entry
from labelapp.core.ranking.models import Queue

# A draw looks no further, so it stays cheap for someone who has seen nearly all of them.
WINDOW = 50


def draw(queue: Queue, allowed: Q, lot: float) -> Entry | None:
    """The first allowed gold image from `lot` on, going round the random order."""
    ids = queue.gold_images.order_by("lot").values_list("pk", flat=True)
    window = list(ids.filter(lot__gte=lot)[:WINDOW])
    window += ids.filter(lot__lt=lot)[: WINDOW - len(window)]
    usable = GoldImage.objects.filter(allowed, pk__in=window, image__label__state__in=Label.SETTLED)
    found = {each.pk: each.entry for each in usable.select_related("entry__image")}
    return next((found[pk] for pk in window if pk in found), None)


def refill(options: QueueSettings) -> None:
    """After the settings changed. What a lead chose stays."""
    queue = options.queue
    queue.gold_images.filter(is_chosen=False).delete()
    trusted = standing_verdicts().filter(image=OuterRef("image"), purpose__in=_sources(options))
    if _sources(options):
        add(queue.pk, queue.pool.entries.filter(Exists(trusted)).values_list("id", "image"))


def follow_answers(standing: Mapping[int, Sequence[Answer]]) -> None:
    """New reviews and imports join the gold of each queue that takes them."""
    for source in (Purpose.REVIEW, Purpose.IMPORT):
        images = [
            image
            for image, answers in standing.items()
            if any(answer.purpose == source for answer in answers)
        ]
        if images:
            _offer(images, source)


def add(queue_id: int, entries: Iterable[tuple[int, int]]) -> None:
    """`entries` are pairs of an entry's id and its image's."""
    rows = (
        GoldImage(queue_id=queue_id, entry_id=entry, image_id=image, lot=random.random())
        for entry, image in entries
    )
    GoldImage.objects.bulk_create(rows, batch_size=1000, ignore_conflicts=True)


def _offer(images: Collection[int], source: Purpose) -> None:
    entries = list(Entry.objects.filter(image_id__in=images).values_list("pool", "id", "image"))
    takers = QueueSettings.objects.filter(queue__pool__in={pool for pool, _, _ in entries})
    for options in takers.select_related("queue"):
        if source in _sources(options):
            pool_id = options.queue.pool_id
            add(options.pk, [(entry, image) for pool, entry, image in entries if pool == pool_id])


def _sources(options: QueueSettings) -> list[Purpose]:
    wanted = {Purpose.REVIEW: options.gold_from_reviews, Purpose.IMPORT: options.gold_from_imports}
    return [source for source, is_on in wanted.items() if is_on and options.gold_share]
