"""What a pool's labels and random draws say of a queue's model. Every accuracy comes from here."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from labelapp.core.labeling.models import Label, Sample
from labelapp.core.labeling.selectors import AnsweredEntries, answered_entries
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.signals import store
from prioritization.statistics.accuracy import Evidence, Interval, Tally
from prioritization.statistics.draws import Draws


@dataclass(frozen=True)
class Results:
    """Of the entries that have a prediction or, before there are any, of the whole pool."""

    answered: AnsweredEntries
    tally: Tally
    evidence: Evidence | None  # None without predictions
    audits: int  # those with a label

    @cached_property
    def accuracy(self) -> Interval | None:
        """None until the pool has a label."""
        has_label = self.answered.is_labelled.any()
        return self.evidence.accuracy() if self.evidence and has_label else None


def results_of(queue: Queue) -> Results:
    ranker = queue.ranker
    size = arrays.scored(ranker) if ranker else queue.pool.size
    # Draws are read first, so that every label from before a draw is among those read next.
    samples = list(queue.pool.samples.filter(pool_size__lte=size).order_by("id"))
    rows = queue.pool.audits.filter(pool_size__lte=size).order_by("last_label", "id")
    columns = rows.values_list("entry__index", "last_label", "pool_size")
    audits = np.array(columns, np.int64).reshape(-1, 3)
    answered = answered_entries(queue.pool, size)
    tally, label_ids = _tally(answered, ranker, size), np.full(size, np.iinfo(np.int64).max)
    label_ids[answered.index] = answered.label_id
    audits = audits[label_ids[audits[:, 0]] > audits[:, 1]]  # See `draw_audits` for the others.
    evidence = None
    if ranker:
        doubt = 1 - arrays.confidences(ranker)
        guess = arrays.whole(arrays.scores(ranker)) if ranker.scores_are_chances else doubt
        evidence = Evidence.of(tally, _in_order(audits, samples, answered, doubt), guess, doubt)
    # An entry that waits on a desk may be drawn again, and counts once.
    labelled = int(np.isin(answered.index[answered.is_labelled], audits[:, 0]).sum())
    return Results(answered, tally, evidence, labelled)


def draws_of(sample: Sample) -> Draws:
    stored = store.from_bytes(bytes(sample.arrays))
    weights, guesses = (stored[name].astype(np.float32) for name in ("weights", "guesses"))
    return Draws.of_sample(stored["entries"], weights, guesses, sample.asked)


def _in_order(
    audits: np.ndarray, samples: list[Sample], answered: AnsweredEntries, doubt: np.ndarray
) -> list[Draws]:
    """A run of audits ends at a sample, and where the pool grew.

    The audits' guess is the model's own doubt, since today's ranker has seen their labels.
    """
    entries, last_labels, sizes = audits[:, 0], audits[:, 1], audits[:, 2]
    order = np.argsort(answered.label_id)
    taken = answered.index[order]
    before = answered.label_id[order].searchsorted(last_labels, side="right")
    places = np.searchsorted(last_labels, [each.last_label for each in samples]).tolist()
    runs = [(place, draws_of(each)) for place, each in zip(places, samples, strict=True)]
    edges = sorted({0, *places, *(np.flatnonzero(np.diff(sizes)) + 1).tolist(), len(audits)})
    for start, stop in pairwise(edges):
        own = Draws.of_audits(entries[start:stop], doubt[: sizes[start]], taken, before[start:stop])
        runs.append((start, own))
    return [run for _, run in sorted(runs, key=lambda pair: pair[0])]


def _tally(answered: AnsweredEntries, ranker: Ranker | None, size: int) -> Tally:
    is_bug, cannot_tell, is_labelled = np.zeros((3, size), bool)
    if ranker:
        is_bug[answered.index] = answered.is_bug(arrays.predicted_classes(ranker))
    cannot_tell[answered.index] = answered.state == Label.State.CANNOT_TELL
    is_labelled[answered.index] = answered.is_labelled
    return Tally(is_bug, cannot_tell, ~is_labelled & ~cannot_tell)
