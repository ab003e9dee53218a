"""Pairs of near-duplicates, and what a model's accuracy is without them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.jobs.failures import refuse_failure
from labelapp.core.labeling.evidence import results_of
from labelapp.core.labeling.exposed import exposed_part
from labelapp.core.pools.copies import copies_of
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue
from prioritization.statistics.accuracy import Interval


@dataclass(frozen=True)
class Pair:
    own: Tile
    other: Tile

    @property
    def is_exact(self) -> bool:
        return self.own.image_id == self.other.image_id

    @property
    def labels_differ(self) -> bool:
        return bool(self.own.label and self.other.label and self.own.label != self.other.label)


class Duplicates:
    """Those of a pool in another, or in itself."""

    def __init__(self, pool: Pool, against: Pool) -> None:
        self.pool, self.against, self.copies = pool, against, copies_of(pool, against)
        self.count = len(self.copies.rows)
        self.images = int(self.copies.mask(pool.size).sum())
        self.share = self.images / max(pool.size, 1)

    def pairs(self, places: Sequence[int]) -> list[Pair]:
        at = np.array(places, int)
        own = tiles_of(Table(self.pool), self.copies.rows[at])
        return list(map(Pair, own, tiles_of(Table(self.against), self.copies.others[at])))


@dataclass(frozen=True)
class Accuracies:
    accuracy: Interval | None
    accuracy_without: Interval | None  # None until one of the other images has a label
    exposed: int


def accuracies(queue: Queue, found: Duplicates) -> Accuracies:
    results = results_of(queue)
    if results.evidence is None:
        refuse_failure(queue.job, "The pool could not be scored.")
        raise Conflict("The pool has not been scored. Ask again when its job is done.")
    tally, exposed = results.tally, exposed_part(queue, results)
    rest = ~found.copies.mask(len(tally.is_bug))
    has_label = (tally.is_bug | tally.is_right)[rest].any()
    without = results.evidence.among(rest).accuracy() if has_label else None
    return Accuracies(results.accuracy, without, exposed.images if exposed else 0)
