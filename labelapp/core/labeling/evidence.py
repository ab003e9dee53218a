"""What a pool's labels and random draws say of a queue's model. Every accuracy comes from here."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from labelapp.core.labeling.models import Label, Sample
from labelapp.core.labeling.selectors import AnsweredEntries, answered_entries
from labelapp.core.pools.models import Pool
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.signals import store
from prioritization.statistics.accuracy import Evidence, Interval, Tally
from prioritization.statistics.draws import Draws

_Exclusion = tuple[np.ndarray, np.ndarray]  # a mask of audits, and entries that they could not draw


@dataclass(frozen=True)
class Results:
    """Of the entries that have a prediction or, before there are any, of the whole pool."""

    answered: AnsweredEntries
    tally: Tally
    is_own_pick: np.ndarray  # by entry: labelled as one of this queue's ranked picks
    evidence: Evidence | None  # None without predictions
    audits: int  # those with a label
    # By entry: a table lacks it. It is not among `answered`, and the tally cannot tell it.
    without_row: np.ndarray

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
    columns = rows.values_list("entry__index", "last_label", "pool_size", "id", "coverage")
    audits = np.array([(*row[:-1], row[-1] or 0) for row in columns], np.int64).reshape(-1, 5)
    answered = answered_entries(queue.pool, size)
    excluded = _exclusions(queue.pool, audits)  # last, as they take the place of deleted labels
    without_row = arrays.without_row(ranker) if ranker else np.zeros(size, bool)
    judged, label_ids = answered.outside(without_row), np.full(size, np.iinfo(np.int64).max)
    tally = _tally(judged, ranker, without_row)
    label_ids[answered.index] = answered.label_id
    is_fair = label_ids[audits[:, 0]] > audits[:, 1]  # See `draw_audits` for the others.
    for applies, entries in excluded:
        is_fair &= ~(applies & np.isin(audits[:, 0], entries))
    audits, excluded = audits[is_fair], [(x[is_fair], entries) for x, entries in excluded]
    evidence, picked = None, np.zeros(size, bool)
    picked[judged.index] = judged.ranked_by == queue.pk
    if ranker:
        doubt = arrays.doubts(ranker)
        draws = _in_order(audits, excluded, samples, answered, doubt)
        evidence = Evidence.of(tally, draws, arrays.chances(ranker), doubt, picked, without_row)
    # An entry that waits on a desk may be drawn again, and counts once.
    labelled = int(np.isin(judged.index[judged.is_labelled], audits[:, 0]).sum())
    return Results(judged, tally, picked, evidence, labelled, without_row)


def draws_of(sample: Sample) -> Draws:
    stored = store.from_bytes(bytes(sample.arrays))
    weights, guesses = (stored[name].astype(np.float32) for name in ("weights", "guesses"))
    return Draws.of_sample(stored["entries"], weights, guesses, sample.asked)


def _exclusions(pool: Pool, audits: np.ndarray) -> list[_Exclusion]:
    joined = defaultdict[tuple[int, int], list[int]](list)
    for each in pool.audit_exclusions.all():
        joined[each.from_label, each.last_audit] += each.entries
    found = [
        ((audits[:, 1] >= from_label) & (audits[:, 3] <= last_audit), np.array(entries))
        for (from_label, last_audit), entries in joined.items()
    ]
    for coverage in pool.coverages.filter(pk__in=set(audits[:, 4].tolist()) - {0}):
        had_row = np.unpackbits(np.frombuffer(coverage.bits, np.uint8))
        found.append((audits[:, 4] == coverage.pk, np.flatnonzero(had_row == 0)))
    return found


def _in_order(
    audits: np.ndarray,
    excluded: list[_Exclusion],
    samples: list[Sample],
    answered: AnsweredEntries,
    doubt: np.ndarray,
) -> list[Draws]:
    """A run of audits ends at a sample, where the pool grew, and at each end of an exclusion.

    The audits' guess is the model's own doubt, since today's ranker has seen their labels.
    """
    entries, last_labels, sizes = audits[:, 0], audits[:, 1], audits[:, 2]
    order = np.argsort(answered.label_id)
    taken = answered.index[order]
    before = answered.label_id[order].searchsorted(last_labels, side="right")
    places = np.searchsorted(last_labels, [each.last_label for each in samples]).tolist()
    runs = [(place, draws_of(each)) for place, each in zip(places, samples, strict=True)]
    differs = np.diff([sizes, *(applies for applies, _ in excluded)]).any(axis=0)
    edges = sorted({0, *places, *(np.flatnonzero(differs) + 1).tolist(), len(audits)})
    for start, stop in pairwise(edges):
        own = Draws.of_audits(entries[start:stop], doubt[: sizes[start]], taken, before[start:stop])
        if left_out := [indices for applies, indices in excluded if applies[start]]:
            could_be_drawn = ~np.isin(np.arange(sizes[start]), np.concatenate(left_out))
            own = replace(own, weights=could_be_drawn.astype(np.float32))
        runs.append((start, own))
    return [run for _, run in sorted(runs, key=lambda pair: pair[0])]


def _tally(answered: AnsweredEntries, ranker: Ranker | None, without_row: np.ndarray) -> Tally:
    (is_bug, is_labelled), cannot_tell = np.zeros((2, len(without_row)), bool), without_row.copy()
    if ranker:
        is_bug[answered.index] = answered.is_bug(arrays.predicted_classes(ranker))
    cannot_tell[answered.index] = answered.state == Label.State.CANNOT_TELL
    is_labelled[answered.index] = answered.is_labelled
    return Tally(is_bug, cannot_tell, ~is_labelled & ~cannot_tell)
