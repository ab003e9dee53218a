"""The fair accuracy of a model that may have been trained on some of its queue's images."""

from dataclasses import dataclass, replace

import numpy as np

from labelapp.core.classifiers.exposure import exposed_entries
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures
from prioritization.statistics.accuracy import Interval, Tally

_MOST_EXPOSED = 0.1  # of the held-out images. With more, a figure would rest on what was learnt.


@dataclass(frozen=True)
class Exposed:
    images: int
    held_out: int
    held_out_accuracy: Interval | None


def exposed_part(queue: Queue, figures: Figures) -> Exposed | None:
    """None if the model can have learnt none of the images."""
    learnt = exposed_entries(queue.model, queue.pool)[: figures.images]
    if figures.evidence is None or not learnt.any():
        return None
    entries = queue.pool.entries.filter(index__lt=figures.images, image__side__is_held_out=True)
    is_held_out = np.zeros(figures.images, bool)
    is_held_out[list(entries.values_list("index", flat=True))] = True
    accuracy, known = None, figures.tally
    if is_held_out.any() and learnt[is_held_out].mean() <= _MOST_EXPOSED:
        # What it may know by heart counts both ways.
        tally = Tally(
            known.is_bug & ~learnt, known.cannot_tell & ~learnt, known.is_unknown | learnt
        )
        accuracy = replace(figures.evidence, tally=tally).among(is_held_out).accuracy()
    return Exposed(int(learnt.sum()), int(is_held_out.sum()), accuracy)
