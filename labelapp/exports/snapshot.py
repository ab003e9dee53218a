"""A pool's labels and a queue's ranking at one moment, as a few numbers for each entry."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from django.db import models

from labelapp.errors import Conflict
from labelapp.labeling.selectors import labelled_entries
from labelapp.pools.models import Pool
from labelapp.ranking import arrays
from labelapp.ranking.models import Queue

UNKNOWN = -1  # no label, or no prediction
NONE_OF_THESE_ID = 0


class Scope(models.TextChoices):
    LABELS = "labels", "All labels"
    BUGS = "bugs", "Bugs only"
    RANKING = "ranking", "The whole ranking"


@dataclass(frozen=True)
class Snapshot:
    """Arrays by entry index. Those from the ranker are shorter while new images are scored."""

    pool: Pool
    labels: np.ndarray
    predicted: np.ndarray
    confidences: np.ndarray
    scores: np.ndarray
    order: np.ndarray

    @classmethod
    def of(cls, source: Pool | Queue) -> Self:
        # The ranker first: a pool read after it is at least as long as its arrays.
        ranker = source.ranker if isinstance(source, Queue) else None
        pool = source.pool if isinstance(source, Queue) else source
        labels = np.full(pool.size, UNKNOWN, dtype=np.int64)
        rows = labelled_entries(pool).values_list("index", "image__label__category")
        for index, class_id in rows.iterator():
            labels[index] = class_id or NONE_OF_THESE_ID
        if ranker is None:
            nothing = np.empty(0, dtype=np.int64)
            return cls(pool, labels, nothing, nothing, nothing, nothing)
        predicted, confidences = arrays.predicted_classes(ranker), arrays.confidences(ranker)
        scores, order = arrays.scores(ranker)[:], arrays.ranked_order(ranker)[:]
        return cls(pool, labels, predicted, confidences, scores, order)

    @property
    def unscored(self) -> int:
        return len(self.labels) - len(self.predicted)

    def require_predictions(self) -> None:
        if not len(self.predicted):
            raise Conflict("The queue has no predictions yet. Export once it has opened.")

    def indices(self, scope: Scope) -> np.ndarray:
        """The entries to export, in their order."""
        if scope == Scope.LABELS:
            return np.flatnonzero(self.labels != UNKNOWN)
        self.require_predictions()
        if scope == Scope.RANKING:
            return np.concatenate([self.order, np.arange(len(self.order), len(self.labels))])
        judged = self.labels[: len(self.predicted)]
        return np.flatnonzero((judged != UNKNOWN) & (judged != self.predicted))

    def counts(self) -> dict[Scope, int]:
        """Of each scope that can be exported now."""
        scopes = list(Scope) if len(self.predicted) else [Scope.LABELS]
        return {scope: len(self.indices(scope)) for scope in scopes}
