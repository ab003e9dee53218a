"""How far each of a queue's sign-off samples has come. Its labels go into the one accuracy."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from django.db.models import QuerySet

from labelapp.core.labeling.evidence import draws_of
from labelapp.core.labeling.models import Answer, Outcome, QueueSettings, SecondRequest
from labelapp.core.labeling.selectors import count_spent
from labelapp.core.labeling.succession import serving_settings
from labelapp.core.pools.entries import entries_by_image
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures, Range
from labelapp.features.dashboards.models import SignOff
from prioritization.statistics.accuracy import Interval

MOST_NAMED = 20


@dataclass(frozen=True)
class SampleStatus:
    number: int
    drawn_at: datetime
    ranker_version: int
    images: int  # the pool's size at the draw
    size: int
    answered: int
    disputed: int
    skipped: int
    skipped_entries: dict[int, str]  # the first few file names, by index
    is_cancelled: bool
    planned_width: float
    accuracy: Interval | None  # the queue's, once every sampled entry has a label
    so_far: Range | None  # its interval until then
    notes: list[str]

    @property
    def is_final(self) -> bool:
        return self.answered == self.size

    @property
    def waiting(self) -> int:
        """Entries that need nothing but an annotator's time."""
        return self.size - self.answered - self.disputed - self.skipped


def samples_of(queue: Queue, figures: Figures) -> list[SampleStatus]:
    """The oldest first. One that was drawn a moment after the figures were read is left out."""
    stored = queue.sign_offs.filter(sample__pool_size__lte=figures.size).order_by("number")
    return [_status(queue, figures, each) for each in stored.select_related("ranker", "sample")]


def latest(samples: list[SampleStatus]) -> SampleStatus | None:
    return next((each for each in reversed(samples) if not each.is_cancelled), None)


def _status(queue: Queue, figures: Figures, stored: SignOff) -> SampleStatus:
    entries, is_cancelled = draws_of(stored.sample).entries, stored.sample.asked is not None
    unknown = entries[figures.tally.is_unknown[entries]]
    unanswered, skipped, notes = unknown[figures.is_unanswered[unknown]], {}, []
    if not is_cancelled:
        skips = Answer.objects.filter(outcome=Outcome.SKIP, successor=None)
        skipped = _among(queue, unanswered, skips)
        notes = _notes(queue, stored, entries, len(unanswered), len(skipped))
    accuracy = figures.accuracy
    return SampleStatus(
        number=stored.number,
        drawn_at=stored.created_at,
        ranker_version=stored.ranker.version,
        images=stored.sample.pool_size,
        size=len(entries),
        answered=len(entries) - len(unknown),
        disputed=len(unknown) - len(unanswered),
        skipped=len(skipped),
        skipped_entries=dict(sorted(skipped.items())[:MOST_NAMED]),
        is_cancelled=is_cancelled,
        planned_width=stored.planned_width,
        accuracy=None if len(unknown) else accuracy,
        so_far=Range(accuracy.low, accuracy.high) if accuracy and len(unknown) else None,
        notes=notes,
    )


def _notes(
    queue: Queue, stored: SignOff, entries: np.ndarray, unanswered: int, skipped: int
) -> list[str]:
    notes = []
    if added := queue.pool.size - stored.sample.pool_size:
        notes.append(
            f"The pool has grown by {added:,} since the draw. The sample says nothing of those "
            "images, and the interval allows for that."
        )
    if skipped:
        notes.append(
            f"Sampled images that were skipped: {skipped:,}. They are served to other annotators, "
            "or a lead can label them. Until then they count both ways."
        )
    if unanswered:
        notes += _hindrances(queue, unanswered)
    if unchecked := len(_among(queue, entries, SecondRequest.objects.all())):
        notes.append(
            f"Sampled images that still wait for a second answer: {unchecked:,}. The figure may "
            "change until they have one."
        )
    is_revised = queue.ranker and stored.ranker.revision_id != queue.ranker.revision_id
    if is_revised and not queue.model.is_table:  # More rows change no prediction.
        notes.append(
            "The model's spec has changed since the draw. The sample is now judged against the "
            "new predictions."
        )
    return notes


def _hindrances(queue: Queue, unanswered: int) -> list[str]:
    """What keeps the sample's unanswered entries from being served."""
    options, notes = serving_settings(queue), []
    if options.state != QueueSettings.State.OPEN:
        notes.append(f"The queue is {options.state}, so nobody is served the sample.")
    if options.budget is not None:
        room = max(options.budget - count_spent(options.pk), 0)
        if room < unanswered:
            notes.append(
                f"The budget has room for {room:,} of the {unanswered:,} labels that the sample "
                "still needs. Raise it in the queue's settings."
            )
    return notes


def _among(queue: Queue, indices: np.ndarray, rows: QuerySet[Any]) -> dict[int, str]:
    """File names by index, of those of these entries whose image has one of the rows."""
    if not (wanted := set(indices.tolist())):
        return {}
    found = entries_by_image(queue.pool).filter(image__in=rows.values("image"))
    return {at: name for at, name in found.values_list("index", "file_name") if at in wanted}
