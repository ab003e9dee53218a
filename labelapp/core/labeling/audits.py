"""Audits: entries drawn at random, from which the pool's accuracy can be estimated."""

import random
from collections.abc import Collection, Iterable

from django.db.models import Exists, OuterRef, QuerySet

from labelapp.core.labeling.models import Audit, Label
from labelapp.core.labeling.selectors import last_label_id
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Candidate, Queue

GUESSES = 32
_MOST_GUESSES_PER_QUERY = 900

_chance = random.SystemRandom()


def draw_audits(queue_id: int, count: int) -> None:
    """Draws each uniformly from the entries with a prediction that were never answered.

    Leased entries take part. Leaving them out would make the population depend on answers that
    have not arrived; if one is drawn, its holder's answer serves as the audit.

    Nothing is locked, so a label that was being stored meanwhile can have an id up to `last_label`.
    Figures leave out a draw that hit such an entry, and the others are then uniform over the rest.
    """
    queue = Queue.objects.select_related("ranker", "pool").filter(pk=queue_id).first()
    if queue and queue.ranker:
        size = arrays.scored(queue.ranker)
        entries = [entry for _ in range(count) if (entry := _drawn(queue, size))]
        newest = (
            last_label_id()
        )  # after the draws, so that no entry with a later label was left out
        Audit.objects.bulk_create(
            Audit(pool=queue.pool, entry_id=entry, pool_size=size, last_label=newest)
            for entry in entries
        )


def _drawn(queue: Queue, size: int) -> int | None:
    # A head that holds all of them spares the search for the last few.
    whole_head = Candidate.objects.filter(
        queue=queue, queue__ranker=queue.ranker_id, queue__head_is_whole=True, image__label=None
    )
    return (
        (queue.head_is_whole and _any(whole_head.values_list("entry", flat=True)))
        or _guessed(queue.pool, size)
        or _any(_never_answered(queue.pool_id).filter(index__lt=size).values_list("id", flat=True))
    )


def _guessed(pool: Pool, size: int) -> int | None:
    """Rejection sampling, for as long as it is cheaper than reading the pool."""
    count, allowance = GUESSES, size // 4 + 1
    while count and allowance > 0:
        guesses = [_chance.randrange(size) for _ in range(count)]
        if hits := dict(_hits(pool.pk, guesses)):
            return next(hits[guess] for guess in guesses if guess in hits)
        count, allowance = min(2 * count, _MOST_GUESSES_PER_QUERY), allowance - count
    return None


def _never_answered(pool_id: int) -> QuerySet[Entry]:
    return Entry.objects.filter(
        ~Exists(Label.objects.filter(image=OuterRef("image"))), pool=pool_id
    )


def _hits(pool_id: int, indices: Collection[int]) -> QuerySet[Entry, tuple[int, int]]:
    return _never_answered(pool_id).filter(index__in=indices).values_list("index", "id")


def _any(entry_ids: Iterable[int]) -> int | None:
    ids = sorted(entry_ids)
    return _chance.choice(ids) if ids else None
