"""A queue's counts, RAUC and audited accuracy, derived from labels and predictions on request."""

import hashlib
from dataclasses import dataclass

import numpy as np
from django.db.models import Exists, F, OuterRef

from labelapp.base.errors import Conflict
from labelapp.core.labeling.models import Answer, Label
from labelapp.core.labeling.selectors import (
    DRAWN_AT_RANDOM,
    AnsweredEntries,
    answered_entries,
    entries_with_labels,
)
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.metrics import live_rauc, rauc
from prioritization.statistics.accuracy import Accuracy, BugInterval, Tally, audited_accuracy

RAUC_DEPTHS = {"100": 100, "500": 500, "1000": 1000, "all": None}


@dataclass(frozen=True)
class Range:
    low: float
    high: float


@dataclass(frozen=True)
class Figures:
    """Counts are of entries. "Cannot tell" entries are in no figure but their own."""

    answered: AnsweredEntries
    tally: Tally
    has_predictions: bool
    audits: int
    picks: np.ndarray  # rows of `answered`: the queue's labelled, ranked picks in the order served
    # Rows that this queue could have picked, and that an import or another queue then labelled.
    passed_over: np.ndarray
    bug_total: BugInterval | None
    accuracy: Accuracy | None

    @property
    def images(self) -> int:
        return len(self.tally.is_bug)

    @property
    def labelled(self) -> int:
        return int(self.answered.is_labelled.sum())

    @property
    def cannot_tell(self) -> int:
        return int(self.tally.cannot_tell.sum())

    @property
    def disputed(self) -> int:
        return int((self.answered.state == Label.State.DISPUTED).sum())

    @property
    def undecided(self) -> int:
        """Entries that may yet turn out to be bugs."""
        return int(self.tally.is_unknown.sum())

    @property
    def bugs(self) -> int | None:
        return int(self.tally.is_bug.sum()) if self.has_predictions else None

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
        return rauc_range(self.pick_is_bug, depth, self.bugs_passed_over, self.undecided)

    @property
    def rauc(self) -> dict[str, Range | None]:
        return {name: self.rauc_at(depth) for name, depth in RAUC_DEPTHS.items()}

    @property
    def labels_digest(self) -> str:
        """It changes with any entry's label, and with the predictions that make labels bugs."""
        classes = np.zeros(self.images, np.int64)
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
    predicted = arrays.predicted_classes(queue.ranker) if queue.ranker else None
    size = queue.pool.size if predicted is None else len(predicted)
    # Audits are read first, so that every label from before a draw is among those read next.
    audits = queue.pool.audits.filter(pool_size=size).order_by("last_label", "id")
    drawn = np.array(audits.values_list("entry__index", "last_label"), np.int64).reshape(-1, 2)
    answered = answered_entries(queue.pool, size)
    tally, label_ids = _tally(answered, predicted, size), np.full(size, np.iinfo(np.int64).max)
    label_ids[answered.index] = answered.label_id
    drawn = drawn[label_ids[drawn[:, 0]] > drawn[:, 1]]  # See `draw_audits` for the others.
    bug_total, accuracy = None, None
    if predicted is not None:
        order = np.argsort(answered.label_id)
        before = np.searchsorted(answered.label_id[order], drawn[:, 1], side="right")
        bug_total, accuracy = audited_accuracy(tally, answered.index[order], drawn[:, 0], before)

    is_pick = answered.ranked_by == queue.pk
    picks = np.flatnonzero(answered.is_labelled & is_pick)
    came_later = (answered.label_id > queue.opened_at_label) & bool(queue.served)
    at_random = answered.by_audit | np.isin(answered.index, _drawn_by_deleted_queues(queue))
    return Figures(
        answered=answered,
        tally=tally,
        has_predictions=predicted is not None,
        # An entry that waits on a desk may be drawn again, and counts once.
        audits=int(np.isin(answered.index[answered.is_labelled], drawn[:, 0]).sum()),
        picks=picks[np.lexsort((answered.index[picks], answered.position[picks]))],
        passed_over=np.flatnonzero(answered.is_labelled & came_later & ~is_pick & ~at_random),
        bug_total=bug_total,
        accuracy=accuracy,
    )


def _drawn_by_deleted_queues(queue: Queue) -> list[int]:
    """Entries found by their audits and samples. The items are gone, but the answers still tell."""
    # As a sum, so that SQLite looks answers up by their image, and not by their missing item.
    drawn = Answer.objects.alias(own_item=F("item") + 0)
    drawn = drawn.filter(purpose__in=DRAWN_AT_RANDOM, own_item__isnull=True)
    entries = entries_with_labels(queue.pool).filter(
        Exists(drawn.filter(image=OuterRef("image"))), image__label__item=None
    )
    return list(entries.values_list("index", flat=True))


def _tally(answered: AnsweredEntries, predicted: np.ndarray | None, size: int) -> Tally:
    is_bug, cannot_tell, is_labelled = np.zeros((3, size), bool)
    if predicted is not None:
        is_bug[answered.index] = answered.is_bug(predicted)
    cannot_tell[answered.index] = answered.state == Label.State.CANNOT_TELL
    is_labelled[answered.index] = answered.is_labelled
    return Tally(is_bug, cannot_tell, ~is_labelled & ~cannot_tell)
