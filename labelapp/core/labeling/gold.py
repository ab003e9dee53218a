"""Gold images: ones with a trusted label, mixed in unseen to test the people who label."""

import random
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import Exists, OuterRef

from labelapp.base import sql
from labelapp.core.labeling import sources
from labelapp.core.labeling.models import GoldImage, Label, Purpose, QueueSettings
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.labeling.sources import Pick
from labelapp.core.pools.models import Entry, Image

# A draw looks no further, so it stays cheap for someone who has seen nearly all of them.
WINDOW = 50


def mix_in(
    picks: list[Pick], share: float, values: Mapping[str, Any], chance: random.Random
) -> list[Pick]:
    """As many picks, of which about `share` are gold. `values` are those of `sources.GOLD`.

    Gold only ever stands in for real work, so a finished queue is finished.
    """
    real, mixed = iter(picks), list[Pick]()
    for _ in picks:
        taken = [pick.image_id for pick in (*picks, *mixed)]
        test = _draw(values, taken, chance.random()) if chance.random() < share else None
        mixed.append(test or next(real))
    return mixed


def _draw(values: Mapping[str, Any], taken: list[int], lot: float) -> Pick | None:
    """The first gold image from `lot` on that suits the person, going round the random order."""
    images = GoldImage.objects.filter(queue=values["queue"])
    ids = images.order_by("lot").values_list("pk", flat=True)
    window = list(ids.filter(lot__gte=lot)[:WINDOW])
    window += ids.filter(lot__lt=lot)[: WINDOW - len(window)]
    rows = sql.run(sources.GOLD, window=window, found=taken, **values)
    usable = {row[0]: Pick(*row[1:]) for row in rows}
    return next((usable[pk] for pk in window if pk in usable), None)


def refill(options: QueueSettings) -> None:
    """After the settings changed. What a lead chose stays."""
    queue = options.queue
    queue.gold_images.filter(is_chosen=False).delete()
    trusted = standing_verdicts().filter(image=OuterRef("image"), purpose__in=_sources(options))
    if _sources(options):
        add(queue.pk, queue.pool.entries.filter(Exists(trusted)).values_list("id", "image"))


def add(queue_id: int, entries: Iterable[tuple[int, int]]) -> None:
    """`entries` are pairs of an entry's id and its image's."""
    rows = (
        GoldImage(queue_id=queue_id, entry_id=entry, image_id=image, lot=random.random())
        for entry, image in entries
    )
    GoldImage.objects.bulk_create(rows, batch_size=1000, ignore_conflicts=True)


def offer(images: Collection[int], source: Purpose) -> None:
    """New reviews and imports join the gold of each queue that takes them."""
    project = Image.objects.filter(pk=min(images)).values("project")
    with_gold = QueueSettings.objects.filter(gold_share__gt=0, queue__project__in=project)
    if not (takers := [x for x in with_gold.select_related("queue") if source in _sources(x)]):
        return
    entries = list(Entry.objects.filter(image_id__in=images).values_list("pool", "id", "image"))
    for options in takers:
        pool_id = options.queue.pool_id
        add(options.pk, [(entry, image) for pool, entry, image in entries if pool == pool_id])


def drop_untrusted(images: Collection[int]) -> None:
    """After an import was undone. What a lead chose stays while it has a label."""
    rows = GoldImage.objects.filter(image__in=images)
    rows.filter(image__label__state=Label.State.WITHDRAWN).delete()
    for options in QueueSettings.objects.filter(queue__in=rows.values("queue")):
        trusted = standing_verdicts().filter(image=OuterRef("image"), purpose__in=_sources(options))
        rows.filter(~Exists(trusted), queue=options.pk, is_chosen=False).delete()


def _sources(options: QueueSettings) -> list[Purpose]:
    wanted = {Purpose.REVIEW: options.gold_from_reviews, Purpose.IMPORT: options.gold_from_imports}
    return [source for source, is_on in wanted.items() if is_on and options.gold_share]
