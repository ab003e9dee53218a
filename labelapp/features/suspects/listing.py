"""Asks for a queue's labels to be ranked, and reads that ranking beside today's labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import QuerySet

from labelapp.base import columns
from labelapp.core.browsing.table import Table
from labelapp.core.browsing.tiles import Tile, tiles_of
from labelapp.core.cases.models import Suspicion
from labelapp.core.cases.requests import ranking_of, request_result
from labelapp.core.jobs.failures import refuse_recent_failure
from labelapp.core.jobs.models import Task
from labelapp.core.labeling.reviewing import standing_reviews, waiting_requests
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stored_signals import require_signals
from prioritization.errors import InputError
from prioritization.labels import UNLABELLED

_MOST_UNJUDGED = 0.05  # of the labels, for a queue whose ranker is not retrained
_BY_RANK = ("entries", "scores", "suggested")


@dataclass(frozen=True)
class Suspect:
    tile: Tile
    suggested: str
    score: float
    is_in_review: bool


class SuspectList:
    """Without the labels that have a review, or have changed since they were ranked."""

    def __init__(self, queue: Queue) -> None:
        if queue.is_comparison:
            raise InputError("A comparison has no suspect labels. Use either version's queue.")
        self.queue, self.table = queue, Table(queue)
        stored = Suspicion.objects.filter(queue=queue).select_related("job").first()
        self.stored = stored or Suspicion(queue=queue)

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, rows: slice) -> list[Suspect]:
        if not len(places := self._places[rows]):
            return []
        entries, scores, suggested = (self._column(x)[places] for x in _BY_RANK)
        names = self.table.names
        return [
            Suspect(tile, names[other], score, bool(self.is_in_review[tile.entry]))
            for tile, score, other in zip(
                tiles_of(self.table, entries), scores.tolist(), suggested.tolist(), strict=True
            )
        ]

    def unsent(self, *, above: float = -1) -> np.ndarray:
        """The entries that are not in Review, the likeliest first."""
        if not len(self):
            return np.empty(0, np.int32)
        entries, scores = (self._column(name)[self._places] for name in _BY_RANK[:2])
        return entries[~self.is_in_review[entries] & (scores > above)]

    @cached_property
    def is_in_review(self) -> np.ndarray:
        return self._mask_of(waiting_requests())

    def refresh(self) -> bool:
        """Whether it is up to date. If not, it asks a worker, or raises an InputError."""
        if self.stored.is_ready and self.stored.basis == ranking_of(self.queue):
            unjudged = self._is_open & (self._judged_labels != self.table.labels.classes)
            if unjudged.sum() <= _MOST_UNJUDGED * self.table.is_labelled.sum():
                return True
        require_signals(self.queue)
        refuse_recent_failure(self.stored.job, "The labels could not be ranked.")
        if not self.stored.is_under_way:
            title = f"Find the suspect labels of {self.queue.title}"
            self.stored.job = request_result(Suspicion, self.queue, Task.RANK_SUSPECTS, title)
        return False

    @cached_property
    def _is_open(self) -> np.ndarray:
        return self.table.is_labelled & ~self._mask_of(standing_reviews())

    @cached_property
    def _judged_labels(self) -> np.ndarray:
        judged = self._column("labels")[: self.table.size]
        return np.pad(judged, (0, self.table.size - len(judged)), constant_values=UNLABELLED)

    @cached_property
    def _places(self) -> np.ndarray:
        """In the stored ranking."""
        if not self.stored.is_ready:
            return np.empty(0, np.int64)
        stands = self._is_open & (self._judged_labels == self.table.labels.classes)
        return np.flatnonzero(np.isin(self._column("entries"), np.flatnonzero(stands)))

    def _column(self, name: str) -> np.ndarray:
        return arrays.whole(columns.of(self.stored.file)[name])

    def _mask_of(self, rows: QuerySet[Any]) -> np.ndarray:
        entries = entries_by_image(self.table.pool, self.table.size)
        own = entries.filter(image__in=rows.values("image"))
        return self.table.mask_of(list(own.values_list("index", flat=True)))
