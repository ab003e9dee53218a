"""A queue's counts, RAUC and accuracy, derived from labels and predictions on request."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Exists, F, OuterRef

from labelapp.base.errors import Conflict
from labelapp.core.jobs.models import Job
from labelapp.core.labeling.evidence import Results, results_of
from labelapp.core.labeling.models import Answer, Label
from labelapp.core.labeling.selectors import DRAWN_AT_RANDOM, entries_with_labels
from labelapp.core.ranking.models import Queue
from prioritization.metrics import live_rauc, rauc
from prioritization.statistics.accuracy import Interval

RAUC_DEPTHS = {"100": 100, "500": 500, "1000": 1000, "all": None}


@dataclass(frozen=True)
class Range:
    low: float
    high: float


@dataclass(frozen=True)
class Figures(Results):
    """Counts are of entries. "Cannot tell" entries are in no figure but their own."""

    picks: np.ndarray  # rows of `answered`: the queue's labelled, ranked picks in the order served
    # Rows that this queue could have picked, and that an import or another queue then labelled.
    passed_over: np.ndarray
    lags: list[str]  # where the predictions are behind the pool or the model

    @cached_property
    def bug_total(self) -> Interval | None:
        return self.evidence.bugs() if self.evidence and self.accuracy else None

    @cached_property
    def is_unanswered(self) -> np.ndarray:
        """By entry. A disputed one needs a review, and not another answer."""
        unanswered = self.tally.is_unknown.copy()
        unanswered[self.answered.index[self.answered.state == Label.State.DISPUTED]] = False
        return unanswered

    @property
    def is_complete(self) -> bool:
        """Whether no image is left to label, and none is on its way."""
        return bool(self.images) and not self.undecided and not self.lags

    @property
    def sampled(self) -> int:
        """Labelled entries that a sign-off sample drew."""
        runs = self.evidence.draws if self.evidence else []
        drawn = [run.entries[: run.asked] for run in runs if run.is_sample]
        labelled = self.answered.index[self.answered.is_labelled]
        return int(np.isin(labelled, np.concatenate(drawn)).sum()) if drawn else 0

    @property
    def size(self) -> int:
        """The length of the arrays by entry."""
        return len(self.tally.is_bug)

    @property
    def rows_missing(self) -> int:
        return int(self.without_row.sum())

    @property
    def images(self) -> int:
        return self.size - self.rows_missing

    @property
    def labelled(self) -> int:
        return int(self.answered.is_labelled.sum())

    @property
    def cannot_tell(self) -> int:
        return int(self.tally.cannot_tell.sum()) - self.rows_missing

    @property
    def disputed(self) -> int:
        return int((self.answered.state == Label.State.DISPUTED).sum())

    @property
    def undecided(self) -> int:
        """Entries that may yet turn out to be bugs."""
        return int(self.tally.is_unknown.sum())

    @property
    def bugs(self) -> int | None:
        return int(self.tally.is_bug.sum()) if self.evidence else None

    def are_bugs(self, rows: np.ndarray) -> np.ndarray:
        return self.tally.is_bug[self.answered.index[rows]]

    @property
    def pick_is_bug(self) -> np.ndarray:
        return self.are_bugs(self.picks)

    @property
    def pick_positions(self) -> np.ndarray:
        return self.answered.position[self.picks]

    @property
    def bugs_passed_over(self) -> int:
        return int(self.are_bugs(self.passed_over).sum())

    @property
    def pickable(self) -> int:
        """The entries that this queue picked or could have picked."""
        return len(self.picks) + len(self.passed_over) + self.undecided

    @property
    def bugs_to_find(self) -> int:
        """The least that RAUC's E can be: bugs not known at the first pick, nor drawn at random."""
        return int(self.pick_is_bug.sum()) + self.bugs_passed_over

    def rauc_at(self, depth: int | None) -> Range | None:
        """Bugs that a slice took before the last of these picks were not there to be found."""
        ids, rows = self.answered.label_id, self.passed_over
        last = ids[self.picks[:depth]].max(initial=0)
        taken = (self.answered.sliced_by[rows] > 0) & (ids[rows] < last)
        missed = int(self.are_bugs(rows[~taken]).sum())
        return rauc_range(self.pick_is_bug, depth, missed, self.undecided)

    @property
    def rauc(self) -> dict[str, Range | None]:
        return {name: self.rauc_at(depth) for name, depth in RAUC_DEPTHS.items()}

    @property
    def labels_digest(self) -> str:
        """It changes with any entry's label, and with the predictions that make labels bugs."""
        classes = np.zeros(self.size, np.int64)
        classes[self.answered.index] = self.answered.label.clip(min=0)
        parts = (classes, self.tally.is_bug, self.tally.cannot_tell, self.tally.is_unknown)
        return hashlib.sha256(b"".join(each.tobytes() for each in parts)).hexdigest()


def rauc_range(
    pick_is_bug: np.ndarray, depth: int | None, missed: int, undecided: int
) -> Range | None:
    """Beside the picks there were `missed` known bugs to find, and perhaps `undecided` more."""
    bounds = live_rauc(pick_is_bug, depth, unlabelled=missed + undecided)
    if bounds is None:
        return None
    least = max(int(pick_is_bug.sum()) + missed, 1)
    return Range(bounds[0], rauc(pick_is_bug, depth, total_bugs=least))


def refuse_disagreement_queue(queue: Queue, what: str) -> None:
    if queue.is_comparison:
        raise Conflict(f"A disagreement queue ranks nothing, so it has no {what}.")


def queue_figures(queue: Queue) -> Figures:
    results = results_of(queue)
    answered = results.answered
    is_pick = answered.ranked_by == queue.pk
    picks = np.flatnonzero(answered.is_labelled & is_pick)
    came_later = (answered.label_id > queue.opened_at_label) & bool(queue.served)
    at_random = answered.by_audit | np.isin(answered.index, _drawn_by_deleted_queues(queue))
    return Figures(
        **vars(results),
        picks=picks[np.lexsort((answered.index[picks], answered.position[picks]))],
        passed_over=np.flatnonzero(answered.is_labelled & came_later & ~is_pick & ~at_random),
        lags=_lags(queue, len(results.tally.is_bug)),
    )


def _lags(queue: Queue, scored: int) -> list[str]:
    notes = []
    if queue.pool.segments.filter(is_complete=False, job__state__in=Job.ACTIVE).exists():
        notes.append("Images are being imported, and are in no figure yet.")
    if (added := queue.pool.size - scored) > 0:
        notes.append(
            f"The pool's newest images ({added:,}) are in no figure until they are scored."
        )
    if queue.ranker and queue.ranker.revision != queue.model.revision:
        notes.append(
            "The table's new rows are in no figure until they are scored."
            if queue.model.is_table
            else "The figures are for the model's earlier spec until the new one is scored."
        )
    return notes


def _drawn_by_deleted_queues(queue: Queue) -> list[int]:
    """Entries found by their audits and samples. The items are gone, but the answers still tell."""
    # As a sum, so that SQLite looks answers up by their image, and not by their missing item.
    drawn = Answer.objects.alias(own_item=F("item") + 0)
    drawn = drawn.filter(purpose__in=DRAWN_AT_RANDOM, own_item__isnull=True)
    entries = entries_with_labels(queue.pool).filter(
        Exists(drawn.filter(image=OuterRef("image"))), image__label__item=None
    )
    return list(entries.values_list("index", flat=True))
