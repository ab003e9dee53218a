"""A pool's labels and a queue's ranking at one moment, as a few numbers for each label."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from django.db import models

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.exposure import record_export
from labelapp.core.labeling.selectors import labelled_entries
from labelapp.core.pools.models import Pool
from labelapp.core.pools.sides import lack_sides
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.labels import NO_CLASS, UNLABELLED, is_bug

OUTDATED = (
    "The model's spec was corrected. Its predictions, bugs and ranking can be exported once the "
    "pool has been scored again."
)
NO_SIDES = (
    "The held-out images are still being chosen, after an upgrade. The labels to train on can be "
    "exported once that job is done."
)


class Scope(models.TextChoices):
    TRAINING = "training", "Labels to train on"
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
    ranker: Ranker | None  # None without predictions of the spec in force
    is_outdated: bool  # the queue has only those of an earlier spec
    has_sides: bool  # False for a while after an upgrade
    labelled: np.ndarray  # entry indices, rising
    classes: np.ndarray  # their class ids, or NO_CLASS
    images: np.ndarray  # their images' ids
    for_training: np.ndarray  # a mask of those that are not held out

    @classmethod
    def of(cls, source: Pool | Queue) -> Self:
        # The ranker first: a pool read after it is at least as long as its arrays.
        ranker = source.ranker if isinstance(source, Queue) else None
        pool = source.pool if isinstance(source, Queue) else source
        is_outdated = False
        if ranker and not ranker.revision.model.is_table:  # More rows change no prediction.
            is_outdated = ranker.revision != ranker.revision.model.revision
        has_sides = not lack_sides(pool.project_id, labelled_entries(pool))
        columns = ("index", "image__label__category", "image", "image__side__is_held_out")
        rows = labelled_entries(pool).values_list(*columns).iterator()
        table = np.fromiter(
            ((at, label or NO_CLASS, image, held is False) for at, label, image, held in rows),
            "i4, i4, i8, ?",
        )
        table.sort()
        parts = (np.ascontiguousarray(table[name]) for name in table.dtype.names or ())
        return cls(pool, None if is_outdated else ranker, is_outdated, has_sides, *parts)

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
        if self.is_outdated:
            raise Conflict(OUTDATED)
        if self.ranker is None:
            raise Conflict("The queue has no predictions yet. Export once it has opened.")
        return self.ranker

    def indices(self, scope: Scope) -> np.ndarray:
        """The entries to export, in their order."""
        if scope == Scope.LABELS:
            return self.labelled
        if scope == Scope.TRAINING:
            if not self.has_sides:
                raise Conflict(NO_SIDES)
            return self.labelled[self.for_training]
        ranker = self.require_predictions()
        if scope == Scope.RANKING:
            order = arrays.ranked_order(ranker).mapped()
            added = np.arange(len(order), self.pool.size, dtype=order.dtype)
            return np.concatenate([order, added]) if len(added) else order
        judged = self.labelled[self.labelled < len(self.predicted)]
        return judged[is_bug(self.classes[: len(judged)], self.predicted[judged])]

    def counts(self) -> dict[Scope, int]:
        """Of each scope that can be exported now."""
        scopes = [Scope.TRAINING, Scope.LABELS] if self.has_sides else [Scope.LABELS]
        counts = {scope: len(self.indices(scope)) for scope in scopes}
        if self.ranker is None:
            return counts
        return counts | {Scope.BUGS: len(self.indices(Scope.BUGS)), Scope.RANKING: self.pool.size}

    def record_export(self, indices: np.ndarray) -> None:
        """A model that is uploaded from now on may have learnt these entries' labels."""
        record_export(self.pool, map(int, self.images[np.isin(self.labelled, indices)]))
