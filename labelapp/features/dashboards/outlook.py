"""When to stop: what is left to find, and what the ranking has saved."""

from dataclasses import dataclass
from typing import Literal

from labelapp.features.dashboards.figures import Figures
from labelapp.features.dashboards.sign_offs import Sample
from prioritization.statistics import stopping
from prioritization.statistics.stopping import Estimate

Basis = Literal["exact", "sign-off", "audits"]


@dataclass(frozen=True)
class Outlook:
    basis: Basis | None  # of the bugs left, and so of the labels saved
    bugs_left: Estimate | None
    next_labels: int
    next_bugs: Estimate | None
    labels_saved: Estimate | None


def outlook(figures: Figures, sample: Sample | None) -> Outlook:
    basis, left = _bugs_left(figures, sample)
    labels, is_bug = min(stopping.HORIZON, figures.undecided), figures.pick_is_bug
    saved = left and stopping.labels_saved(
        picks=len(is_bug),
        found=int(is_bug.sum()),
        entries=figures.pickable,
        missed=left.plus(figures.bugs_passed_over),
    )
    coming = stopping.next_bugs(is_bug, labels=labels, at_most=left.high if left else labels)
    return Outlook(basis, left, labels, coming, saved)


def _bugs_left(figures: Figures, sample: Sample | None) -> tuple[Basis | None, Estimate | None]:
    found, total = figures.bugs, figures.bug_total
    if found is None:
        return None, None
    if not figures.undecided:
        return "exact", Estimate(0, 0, 0)
    if sample and sample.is_final and sample.images == figures.images:
        return "sign-off", stopping.bugs_left(*sample.bug_total, found=found)
    if total and total.estimate is not None:
        return "audits", stopping.bugs_left(total.estimate, total.low, total.high, found=found)
    return None, None
