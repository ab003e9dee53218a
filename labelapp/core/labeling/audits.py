"""Audits: entries drawn at random, from which the pool's accuracy can be estimated."""

import random
from collections.abc import Collection

from django.db.models import Exists, Manager, OuterRef, QuerySet

from labelapp.base import prepared
from labelapp.core.labeling.models import Audit, Label
from labelapp.core.labeling.selectors import last_label_id
from labelapp.core.pools.models import Entry, Pool
from labelapp.core.ranking.models import Candidate

GUESSES = 32
_MOST_GUESSES_PER_QUERY = 900

_chance = random.SystemRandom()


def draw_audit(pool: Pool, size: int, whole_head: Manager[Candidate] | None = None) -> Audit | None:
    """Draw uniformly from the never answered among the first `size` entries, under the lock.

    `size` is how many have a prediction: a pool may have grown since it was scored.
    `whole_head` is a head that holds all of those, which spares the search for the last few.
    Leased entries take part. Leaving them out would make the population depend on answers that
    have not arrived; if one is drawn, its holder's answer serves as the audit.
    """
    if whole_head is None:
        entry = _guessed(pool, size) or _any(_never_answered(pool.pk).filter(index__lt=size), "id")
    else:
        entry = _any(whole_head.filter(image__label=None), "entry")
    if entry is None:
        return None
    audit = Audit(pool=pool, entry_id=entry, pool_size=size, last_label=last_label_id())
    return prepared.insert(audit)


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


@prepared.select
def _hits(pool_id: int, indices: Collection[int]) -> QuerySet[Entry, tuple[int, int]]:
    return _never_answered(pool_id).filter(index__in=indices).values_list("index", "id")


def _any(rows: QuerySet[Entry] | QuerySet[Candidate], field: str) -> int | None:
    ids = list(rows.order_by(field).values_list(field, flat=True))
    return _chance.choice(ids) if ids else None
