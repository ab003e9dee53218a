"""A comparison's figures, derived from the labels and both versions' predictions on request."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.core.cases.selectors import Case, cases_of
from labelapp.core.labeling.models import Label
from labelapp.core.labeling.selectors import answered_entries
from labelapp.core.projects.classes import class_names, label_names
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue, Ranker
from prioritization.comparing import Difference, accuracy_difference, changes
from prioritization.labels import UNLABELLED, is_bug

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
    classes: list[Counts]  # those with a label, the most regressed first
    difference: Difference
    disputed: int  # of the disagreements
    notes: list[str]

    @property
    def settled(self) -> int:
        """The disagreements that need no more work."""
        return self.difference.disagreements - self.difference.unlabelled

    @property
    def accuracies(self) -> dict[str, float] | None:
        """Only once no image is left to label: until then the labelled ones are no fair sample."""
        total = self.total
        if not total.labelled or total.labelled + self.cannot_tell < self.images:
            return None
        right = {"old": total.still_right + total.regressed, "new": total.still_right + total.fixed}
        return {version: count / total.labelled for version, count in right.items()}


def comparison_figures(queue: Queue) -> Figures:
    ranker = _scored(queue)
    # "None of these" takes the first place: a class that no model predicts.
    names = dict(sorted(label_names(queue.project_id).items()))
    ids = list(names)
    old = np.searchsorted(ids, arrays.baseline_classes(ranker))
    new = np.searchsorted(ids, arrays.predicted_classes(ranker))
    answered = answered_entries(queue.pool, len(new))
    labels, cannot_tell = np.full(len(new), UNLABELLED), np.zeros(len(new), bool)
    settled = answered.is_labelled
    labels[answered.index[settled]] = np.searchsorted(ids, answered.label[settled])
    cannot_tell[answered.index] = answered.state == Label.State.CANNOT_TELL

    found = changes(old, new, labels, len(ids))
    table = np.column_stack([getattr(found, change).per_class for change in CHANGES])
    rows = [Counts(name, *row) for name, row in zip(names.values(), table.tolist(), strict=True)]
    order, known_before = arrays.order_to_serve(ranker)[:], arrays.known_before_draw(ranker)
    return Figures(
        images=len(new),
        cannot_tell=int(cannot_tell.sum()),
        total=Counts("", *table.sum(axis=0).tolist()),
        classes=sorted((row for row in rows if row.labelled), key=lambda row: -row.regressed),
        difference=accuracy_difference(
            old, new, labels, order, known_before, cannot_tell=cannot_tell
        ),
        disputed=int((old != new)[answered.index[answered.state == Label.State.DISPUTED]].sum()),
        notes=_notes(queue, ranker, len(new)),
    )


def changed_cases(queue: Queue, change: Change) -> list[Case]:
    """Each has the old version's prediction as its `earlier`."""
    old, names = arrays.baseline_classes(_scored(queue)), class_names(queue.project_id)
    cases = (case._replace(earlier=names[old[case.entry]]) for case in cases_of(queue))
    wanted = change in ("fixed", "still_wrong"), change in ("regressed", "still_wrong")
    return [case for case in cases if (is_bug(case.label, case.earlier), case.is_bug) == wanted]


def _scored(queue: Queue) -> Ranker:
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
                f"The figures are for the earlier spec of {revision.model.name} until the new one "
                "is scored."
            )
    return notes
