"""A comparison's figures, derived from the labels and both versions' predictions on request."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.classifiers.exposure import exposure_of
from labelapp.core.labeling.models import Label
from labelapp.core.labeling.selectors import answered_entries
from labelapp.core.pools.sides import is_choosing_sides
from labelapp.core.projects.classes import label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.comparing import Difference, HeldOut, changes, fair_difference
from prioritization.labels import UNLABELLED

Change = Literal["fixed", "regressed", "still_wrong", "still_right"]
CHANGES: tuple[Change, ...] = get_args(Change)


@dataclass(frozen=True)
class Counts:
    label: str
    fixed: int
    regressed: int
    still_wrong: int
    still_right: int

    @property
    def labelled(self) -> int:
        return self.fixed + self.regressed + self.still_wrong + self.still_right

    @property
    def by_change(self) -> dict[Change, int]:
        return {change: getattr(self, change) for change in CHANGES}


@dataclass(frozen=True)
class Figures:
    """Counts are of entries, as on a dashboard."""

    images: int
    cannot_tell: int
    total: Counts
    exposed: Counts  # the part of the total that either version may have learnt
    unexposed: Counts
    not_trained_on_labels: list[str]  # the versions of which their uploader has stated that
    classes: list[Counts]  # those with a label, the most regressed first
    difference: Difference
    broken: np.ndarray  # the entries that `unexposed` counts as regressed
    disputed: int  # of the images that the verdict waits for
    lacks_sides: bool
    notes: list[str]

    @property
    def deciding(self) -> HeldOut | Difference:
        """Its `unlabelled` are the images that the verdict still waits for."""
        return self.difference.held_out or self.difference

    @property
    def to_settle(self) -> int:
        held_out = self.difference.held_out
        return held_out.in_doubt if held_out else self.difference.disagreements

    @property
    def settled(self) -> int:
        return self.to_settle - self.deciding.unlabelled

    @property
    def advice(self) -> str | None:
        """The way to a verdict, if exposed images stand in its way."""
        found, held_out = self.difference, self.difference.held_out
        if found.better or (held_out is None and (found.unlabelled or not found.exposed)):
            return None
        if held_out is None:
            return (
                "The versions are too close to tell apart, as images that one may have learnt "
                "count both ways. Add a fresh pool, and compare the versions on that."
            )
        if self.lacks_sides:
            return "The held-out images are still being chosen, after an upgrade. Look again soon."
        if held_out.can_decide:
            return (
                f"Label the held-out images that can decide: at most {held_out.unlabelled:,} more. "
                "The disagreement queue serves them first."
            )
        if held_out.exposed:
            return (
                "Too few held-out images are left to decide, as exports gave away the labels of "
                f"{held_out.exposed:,} of the {held_out.images:,}. Add a fresh pool, and compare "
                "the versions on that. Next time, export only the labels to train on."
            )
        return (
            f"The {held_out.images:,} held-out images are too few to tell these versions apart. "
            "Add a fresh pool, and compare the versions on that."
        )

    @property
    def accuracies(self) -> dict[str, float] | None:
        """Only once no image is left to label: until then the labelled ones are no fair sample.

        Nor if any is exposed, which would flatter the version that learnt it.
        """
        total, is_whole = self.total, self.total.labelled + self.cannot_tell >= self.images
        if not total.labelled or not is_whole or self.exposed.labelled:
            return None
        right = {"old": total.still_right + total.regressed, "new": total.still_right + total.fixed}
        return {version: count / total.labelled for version, count in right.items()}


def comparison_figures(queue: Queue) -> Figures:
    ranker = scored_ranker(queue)
    # "None of these" and "no prediction" take the first places, as classes of their own.
    names = dict(sorted(label_names(queue.project_id).items()))
    ids = list(names)
    old = np.searchsorted(ids, arrays.baseline_classes(ranker))
    new = np.searchsorted(ids, arrays.predicted_classes(ranker))
    # An entry that either table lacks leaves the pool, as one does that nobody can tell.
    without_row = arrays.without_row(ranker)
    answered = answered_entries(queue.pool, len(new)).outside(without_row)
    labels, cannot_tell = np.full(len(new), UNLABELLED), without_row.copy()
    settled = answered.is_labelled
    labels[answered.index[settled]] = np.searchsorted(ids, answered.label[settled])
    cannot_tell[answered.index] = answered.state == Label.State.CANNOT_TELL

    found = changes(old, new, labels, len(ids))
    table = np.column_stack([getattr(found, change).per_class for change in CHANGES])
    rows = [Counts(name, *row) for name, row in zip(names.values(), table.tolist(), strict=True)]
    order, known_before = arrays.order_to_serve(ranker)[:], arrays.known_before_draw(ranker)
    exposure = exposure_of(*queue.versions, queue.pool, len(new))
    difference = fair_difference(
        old, new, labels, order, known_before, exposure, cannot_tell=cannot_tell
    )
    deciding = old != new if exposure.held_out is None else exposure.in_doubt(old, new)

    def counts_among(entries: np.ndarray) -> Counts:
        return Counts("", *(int(getattr(found, each).mask[entries].sum()) for each in CHANGES))

    return Figures(
        images=int((~without_row).sum()),
        cannot_tell=int((cannot_tell & ~without_row).sum()),
        total=Counts("", *table.sum(axis=0).tolist()),
        classes=sorted((row for row in rows if row.labelled), key=lambda row: -row.regressed),
        exposed=counts_among(exposure.either),
        unexposed=counts_among(~exposure.either),
        not_trained_on_labels=[each.name for each in queue.versions if each.not_trained_on_labels],
        difference=difference,
        broken=np.flatnonzero(found.regressed.mask & ~exposure.either),
        disputed=int(deciding[answered.index[answered.state == Label.State.DISPUTED]].sum()),
        lacks_sides=is_choosing_sides(queue.project_id),
        notes=_notes(queue, ranker, len(new)),
    )


def scored_ranker(queue: Queue) -> Ranker:
    if queue.ranker is None:
        cause = "Ask again when its job is done." if queue.job.is_active else queue.job.error
        raise Conflict(f"The two versions have not scored the pool. {cause}")
    return queue.ranker


def _notes(queue: Queue, ranker: Ranker, scored: int) -> list[str]:
    notes = []
    if (added := queue.pool.size - scored) > 0:
        notes.append(f"The pool's newest {added:,} are in no figure until both have scored them.")
    for revision in (ranker.baseline_revision, ranker.revision):
        if revision and revision != revision.model.revision:
            notes.append(
                f"The new rows of {revision.model.title} are in no figure until they are scored."
                if revision.model.is_table
                else f"The figures are for the earlier spec of {revision.model.title} until the "
                "new one is scored."
            )
    return notes
