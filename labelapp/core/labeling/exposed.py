"""The fair accuracy of a model that may have been trained on some of its queue's images."""

import math
from dataclasses import dataclass, replace

from labelapp.core.classifiers.exposure import exposure_of
from labelapp.core.labeling.evidence import Results
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.statistics import paired
from prioritization.statistics.accuracy import Evidence, Interval, Tally
from prioritization.statistics.shares import RISK

_MOST_EXPOSED = 0.1  # of the held-out images. With more, a figure would rest on what was learnt.


@dataclass(frozen=True)
class Exposed:
    images: int
    held_out: int
    needs_fresh_pool: bool
    held_out_accuracy: Interval | None = None  # None until a held-out image has a label


def exposed_part(queue: Queue, results: Results) -> Exposed | None:
    """None if the whole pool can speak for the model, as it does in a comparison."""
    if queue.ranker is None or results.evidence is None:
        return None
    exposure = exposure_of(queue.model, queue.model, queue.pool, len(results.tally.is_bug))
    learnt, known = exposure.new & ~results.without_row, results.tally
    if exposure.held_out is None or not learnt.any():
        return None
    held_out = exposure.held_out & ~results.without_row
    needs_fresh_pool = not held_out.any() or learnt[held_out].mean() > _MOST_EXPOSED
    part = Exposed(int(learnt.sum()), int(held_out.sum()), bool(needs_fresh_pool))
    # What it may know by heart counts both ways.
    tally = Tally(known.is_bug & ~learnt, known.cannot_tell & ~learnt, known.is_unknown | learnt)
    if needs_fresh_pool or not (tally.is_bug | tally.is_right)[held_out].any():
        return part
    own = replace(results.evidence, tally=tally).among(held_out)
    # The ranker's chances are of no use here, since it has learnt from the memorised labels.
    doubt = arrays.doubts(queue.ranker)[held_out]
    evidence = Evidence.of(own.tally, own.draws, doubt, doubt, results.is_own_pick[held_out])
    return replace(part, held_out_accuracy=_on_fresh_images(evidence))


def _on_fresh_images(sample: Evidence) -> Interval | None:
    """The held-out images are a sample, so half of the risk goes to the luck of their draw."""
    if (found := sample.accuracy(RISK / 2)) is None:
        return None
    size = int((~sample.tally.cannot_tell).sum())
    low, _ = paired.share_between(math.floor(found.low * size + 1e-6), size, RISK / 4)
    _, high = paired.share_between(math.ceil(found.high * size - 1e-6), size, RISK / 4)
    return Interval(found.estimate, low, high)
