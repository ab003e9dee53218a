"""What a check says of each image, under the labels as they are now."""

import enum
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from labelapp.core.labeling.models import Label
from labelapp.features.robustness.models import Attempt, RobustnessCheck, Target
from prioritization.labels import NO_CLASS, is_bug
from prioritization.robustness.verdicts import Verdict

_COPIED_FIELDS = ("epsilon", "verdict", "seconds", "nodes", "distance")


class Status(enum.StrEnum):
    PROVED = "proved"
    BROKEN = "broken"
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class ImageRobustness:
    """One model on one image. A proof holds at every smaller ε, a break at every larger one."""

    label: int  # a class id, or NO_CLASS
    predicted: int | None  # None until the model has run
    is_finished: bool
    runs: Sequence[Attempt]

    @property
    def is_right(self) -> bool:
        return self.predicted is not None and not is_bug(self.label, self.predicted)

    @property
    def is_misclassified(self) -> bool:
        return self.predicted is not None and is_bug(self.label, self.predicted)

    @property
    def is_pending(self) -> bool:
        return not (self.is_finished or self.is_misclassified)

    @property
    def attempts(self) -> Sequence[Attempt]:
        """They are about the prediction, so they say nothing of a label that differs from it."""
        return self.runs if self.is_right else ()

    @cached_property
    def proved_to(self) -> float | None:
        """A counterexample outranks a proof: it was confirmed on the model, rounding and all."""
        proved = (each.epsilon for each in self.attempts if each.verdict == Verdict.VERIFIED)
        return max((each for each in proved if not self.is_broken_at(each)), default=None)

    @cached_property
    def breaks(self) -> list[Attempt]:
        """The nearest counterexample first."""
        broken = (each for each in self.attempts if each.verdict == Verdict.FALSIFIED)
        return sorted(broken, key=lambda each: (each.breaks_from, each.epsilon))

    @property
    def broken_from(self) -> float | None:
        if self.is_misclassified:
            return 0.0
        return self.breaks[0].breaks_from if self.breaks else None

    @property
    def undecided(self) -> list[Attempt]:
        """The attempts that no proof or break has overtaken."""
        return [each for each in self.attempts if self.at(each.epsilon) == Status.UNDECIDED]

    @property
    def seconds(self) -> float:
        return sum(each.seconds for each in self.attempts)

    @property
    def largest_tree(self) -> int | None:
        return max((each.nodes for each in self.attempts), default=None)

    @property
    def kept(self) -> Attempt | None:
        """What a search looks for: a decided run whose tree has more than one node."""
        decided = (Verdict.VERIFIED, Verdict.FALSIFIED)
        branched = (each for each in self.attempts if each.nodes > 1 and each.verdict in decided)
        return max(branched, key=lambda each: each.nodes, default=None)

    @property
    def frontier(self) -> list[float]:
        """The ε of the best proof, of the next attempt above it, and of the nearest break."""
        low = self.proved_to or 0
        above = min((each.epsilon for each in self.attempts if each.epsilon > low), default=0)
        return sorted({low, above, *(each.epsilon for each in self.breaks[:1])} - {0})

    def is_broken_at(self, epsilon: float) -> bool:
        return self.broken_from is not None and self.broken_from <= epsilon

    def at(self, epsilon: float) -> Status:
        if self.is_broken_at(epsilon):
            return Status.BROKEN
        if self.is_right and epsilon <= (self.proved_to or 0):
            return Status.PROVED
        return Status.UNDECIDED


@dataclass(frozen=True)
class Finding:
    target: Target
    label: Label
    now: ImageRobustness
    before: ImageRobustness | None  # under the parent model

    @property
    def file_name(self) -> str:
        return self.target.entry.file_name

    @property
    def counterexample(self) -> Attempt | None:
        return next(iter(self.now.breaks), None)

    @property
    def rounded(self) -> Attempt | None:
        """The nearest counterexample that survives being stored as an image."""
        return next((each for each in self.now.breaks if each.rounded_file), None)


def findings_of(check: RobustnessCheck, position: int | None = None) -> list[Finding]:
    """In the order of the work. Images whose label is disputed or withdrawn are left out."""
    targets = check.targets.filter(entry__image__label__state__in=Label.SETTLED)
    if position is not None:
        targets = targets.filter(position=position)
    # Targets first: one that is read as finished then has all its attempts.
    rows = list(targets.select_related("entry__image__label", "sent_in__job").order_by("position"))
    attempts, findings = _attempts_of(targets), []
    for target in rows:
        label = target.entry.image.label
        class_id = label.category_id or NO_CLASS
        now = ImageRobustness(class_id, target.predicted, target.is_finished, attempts[target.pk])
        findings.append(Finding(target, label, now, _restored(target.before, class_id)))
    return findings


def copies_of(check: RobustnessCheck) -> dict[int, dict[str, Any]]:
    """For `Target.before`, by position. Of disputed images too, as they may be settled later."""
    targets = list(check.targets.all())
    attempts = _attempts_of(check.targets.all())
    return {
        target.position: {
            "predicted": target.predicted,
            "is_finished": target.is_finished,
            "runs": [
                {name: getattr(each, name) for name in _COPIED_FIELDS}
                for each in attempts[target.pk]
            ],
        }
        for target in targets
    }


def _attempts_of(targets: QuerySet[Target]) -> dict[int, list[Attempt]]:
    attempts = defaultdict(list)
    for attempt in Attempt.objects.filter(target__in=targets).order_by("epsilon"):
        attempts[attempt.target_id].append(attempt)
    return attempts


def _restored(copy: dict[str, Any] | None, label: int) -> ImageRobustness | None:
    if copy is None:
        return None
    runs = [Attempt(**fields) for fields in copy["runs"]]
    return ImageRobustness(label, copy["predicted"], copy["is_finished"], runs)
