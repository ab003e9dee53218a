"""What a run's two models did on each entry of its suite."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from labelapp.core.classifiers.exposure import exposed_among
from labelapp.core.labeling.models import Label
from labelapp.core.projects.classes import STORED_NO_CLASS, label_names
from labelapp.features.suites.models import Change, Evaluation, SuiteEntry, SuiteRun
from prioritization import comparing
from prioritization.labels import MOST_FAILURES_NAMED, NO_ROW, UNLABELLED


@dataclass(frozen=True)
class Outcome:
    file_name: str
    image_url: str
    preview_url: str
    thumbnail_url: str
    label: str
    label_now: str | None  # None while the image has no settled label
    predicted: str
    baseline_predicted: str | None


@dataclass(frozen=True)
class Outcomes:
    """The arrays hold class ids, by entry index. One that a table lacks is UNLABELLED."""

    run: SuiteRun
    labels: np.ndarray
    old: np.ndarray
    new: np.ndarray

    def _changes(self) -> dict[Change, comparing.Change]:
        found = comparing.changes(
            self.old, self.new, self.labels, int(self.labels.max(initial=0)) + 1
        )
        return {change: getattr(found, change.value) for change in Change}

    def counts(self) -> list[list[int]]:
        """As `SuiteRun.counts` holds them."""
        changes = self._changes().values()
        return [
            [int(label), *(int(change.per_class[label]) for change in changes)]
            for label in np.unique(self.labels[self.labels != UNLABELLED])
        ]

    def missing_rows_warning(self) -> str:
        if not len(lacking := np.flatnonzero(self.labels == UNLABELLED)):
            return ""
        first = self.run.suite.entries.filter(index__in=lacking[:MOST_FAILURES_NAMED].tolist())
        names = ", ".join(first.order_by("index").values_list("file_name", flat=True))
        return (
            f"A table has no row for {len(lacking):,} of the suite's images, such as {names}. They "
            "are in no figure. Add their rows, and run it again."
        )

    @cached_property
    def exposed(self) -> np.ndarray:
        """A mask of the entries that the model or its baseline may have learnt."""
        run, suite = self.run, self.run.suite
        return exposed_among(suite.entries.all(), suite.size, run.project_id, run.may_know_until)

    def exposed_counts(self) -> list[int]:
        return [int(change.mask[self.exposed].sum()) for change in self._changes().values()]

    def indices(
        self, change: Change, class_id: int | None = None, exposed: bool | None = None
    ) -> list[int]:
        mask = self._changes()[change].mask
        if class_id is not None:
            mask = mask & (self.labels == class_id)
        if exposed is not None:
            mask = mask & (self.exposed == exposed)
        return np.flatnonzero(mask).tolist()

    def describe(self, indices: Sequence[int]) -> list[Outcome]:
        names = label_names(self.run.project_id, STORED_NO_CLASS)

        def outcome(entry: SuiteEntry) -> Outcome:
            now = entry.image.label
            is_settled = now.state in Label.SETTLED
            return Outcome(
                file_name=entry.file_name,
                **entry.image.urls._asdict(),
                label=names[self.labels[entry.index]],
                label_now=names[now.category_id or STORED_NO_CLASS] if is_settled else None,
                predicted=names[self.new[entry.index]],
                baseline_predicted=names[self.old[entry.index]] if self.run.baseline_name else None,
            )

        entries = self.run.suite.entries.filter(index__in=indices).select_related("image__label")
        return [outcome(entry) for entry in entries.order_by("index")]


def outcomes_of(run: SuiteRun) -> Outcomes:
    """For a run whose chunks are all in."""
    assert run.evaluation
    frozen = run.suite.entries.order_by("index").values_list("category", flat=True)
    labels = np.array([each or STORED_NO_CLASS for each in frozen])
    new = _predicted(run.evaluation)
    old = _predicted(run.baseline_evaluation) if run.baseline_evaluation else new
    labels[(old == NO_ROW) | (new == NO_ROW)] = UNLABELLED
    return Outcomes(run, labels, old, new)


def _predicted(evaluation: Evaluation) -> np.ndarray:
    chunks = evaluation.chunks.order_by("start").values_list("class_ids", flat=True)
    return np.concatenate(list(chunks))
