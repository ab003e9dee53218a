"""A pool's labels and a queue's ranking at one moment, as two numbers for each label."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from django.db import models

from labelapp.base.errors import Conflict
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.labels import NO_CLASS, UNLABELLED, is_bug


class Scope(models.TextChoices):
    LABELS = "labels", "All labels"
    BUGS = "bugs", "Bugs only"
    RANKING = "ranking", "The whole ranking"


class Ranking(NamedTuple):
    """By entry index. They stay on disk, and outlast a retrain that deletes their file."""

    confidences: np.ndarray
    scores: np.ndarray
    ranks: np.ndarray


@dataclass(frozen=True)
class Snapshot:
    pool: Pool
    ranker: Ranker | None
    labelled: np.ndarray  # entry indices, rising
    classes: np.ndarray  # their class ids, or NO_CLASS

    @classmethod
    def of(cls, source: Pool | Queue) -> Self:
        # The ranker first: a pool read after it is at least as long as its arrays.
        ranker = source.ranker if isinstance(source, Queue) else None
        pool = source.pool if isinstance(source, Queue) else source
        rows = labelled_entries(pool).values_list("index", "image__label__category")
        pairs = np.fromiter(
            ((index, class_id or NO_CLASS) for index, class_id in rows.iterator()),
            np.dtype((np.int32, 2)),
        )
        by_index = np.argsort(pairs[:, 0])
        return cls(pool, ranker, pairs[by_index, 0], pairs[by_index, 1])

    @cached_property
    def predicted(self) -> np.ndarray:
        """Shorter than the pool while new images are scored."""
        return arrays.predicted_classes(self.ranker) if self.ranker else np.empty(0, np.int32)

    @cached_property
    def ranking(self) -> Ranking | None:
        if self.ranker is None:
            return None
        scores, ranks = arrays.scores(self.ranker), arrays.ranks(self.ranker)
        return Ranking(arrays.confidences(self.ranker), scores.mapped(), ranks.mapped())

    @property
    def unscored(self) -> int:
        return self.pool.size - len(self.predicted)

    def labels_of(self, indices: np.ndarray) -> np.ndarray:
        if not len(self.labelled):
            return np.full(len(indices), UNLABELLED)
        places = np.searchsorted(self.labelled, indices.astype(np.int32)) % len(self.labelled)
        return np.where(self.labelled[places] == indices, self.classes[places], UNLABELLED)

    def require_predictions(self) -> Ranker:
        if self.ranker is None:
            raise Conflict("The queue has no predictions yet. Export once it has opened.")
        return self.ranker

    def indices(self, scope: Scope) -> np.ndarray:
        """The entries to export, in their order."""
        if scope == Scope.LABELS:
            return self.labelled
        ranker = self.require_predictions()
        if scope == Scope.RANKING:
            order = arrays.ranked_order(ranker).mapped()
            added = np.arange(len(order), self.pool.size, dtype=order.dtype)
            return np.concatenate([order, added]) if len(added) else order
        judged = self.labelled[self.labelled < len(self.predicted)]
        return judged[is_bug(self.classes[: len(judged)], self.predicted[judged])]

    def counts(self) -> dict[Scope, int]:
        """Of each scope that can be exported now."""
        if self.ranker is None:
            return {Scope.LABELS: len(self.labelled)}
        counts = {scope: len(self.indices(scope)) for scope in (Scope.LABELS, Scope.BUGS)}
        return counts | {Scope.RANKING: self.pool.size}
