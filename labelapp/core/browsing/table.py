"""What is known of a pool's entries, as arrays by entry index. Each is read when first used."""

from functools import cached_property

import numpy as np

from labelapp.core.browsing.labels import Labels, labels_of
from labelapp.core.pools.models import Pool
from labelapp.core.projects.classes import label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.labels import UNLABELLED, is_bug


class Table:
    """For one request. A queue's leaves out entries that await a prediction, as its figures do."""

    def __init__(self, source: Pool | Queue) -> None:
        self.source = source
        self.queue = source if isinstance(source, Queue) else None
        # The ranker first: a pool read after it is at least as long as its arrays.
        self.ranker = self.queue.ranker if self.queue else None
        self.pool = source.pool if isinstance(source, Queue) else source
        self.size = arrays.scored(self.ranker) if self.ranker else self.pool.size

    @property
    def is_comparison(self) -> bool:
        return bool(self.queue and self.queue.is_comparison)

    @cached_property
    def names(self) -> dict[int, str]:
        """Of whatever a label or a prediction can be."""
        return label_names(self.pool.project_id)

    @cached_property
    def labels(self) -> Labels:
        return labels_of(self.pool, self.size)

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return self.labels.classes != UNLABELLED

    @cached_property
    def is_bug(self) -> np.ndarray:
        return is_bug(self.labels.classes, self.predicted) if self.ranker else self.mask_of([])

    @property
    def predicted(self) -> np.ndarray:
        assert self.ranker
        return arrays.predicted_classes(self.ranker)

    @property
    def without_row(self) -> np.ndarray:
        """A mask of those that a table of predictions lacks. A listing has them only if asked."""
        return arrays.without_row(self.ranker) if self.ranker else self.mask_of([])

    @property
    def confidences(self) -> np.ndarray:
        assert self.ranker
        return arrays.confidences(self.ranker)

    @property
    def earlier(self) -> np.ndarray:
        """Of a comparison: what the old version predicts."""
        assert self.ranker
        return arrays.baseline_classes(self.ranker)

    def mask_of(self, entries: np.ndarray | list[int]) -> np.ndarray:
        """Takes indices, or a mask already."""
        if isinstance(entries, np.ndarray) and entries.dtype == bool:
            return entries
        mask = np.zeros(self.size, bool)
        mask[entries] = True
        return mask
