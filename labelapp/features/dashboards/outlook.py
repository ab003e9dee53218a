"""When to stop: what is left to find, and one sentence of advice."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from labelapp.core.labeling import focus
from labelapp.core.labeling.audits import audit_share
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures
from labelapp.features.dashboards.samples import SampleStatus
from labelapp.features.dashboards.sign_offs import DEFAULT_WIDTH, being_served
from labelapp.features.dashboards.wording import count_of, percent_range
from prioritization.statistics import stopping
from prioritization.statistics.stopping import HORIZON, Estimate

Basis = Literal["exact", "sign-off", "audits", "ranker"]
Action = Literal["go_on", "sign_off", "stop"]

WORTH_GOING_ON = 0.05  # bugs for each label
FEWEST_TO_STOP = 50  # labels


@dataclass(frozen=True)
class Outlook:
    basis: Basis | None  # of the bugs left, and so of the labels saved
    bugs_left: Estimate | None
    next_labels: int
    next_bugs: Estimate | None
    labels_saved: Estimate | None
    in_slice: int = 0  # images that a narrowed queue has yet to serve


@dataclass(frozen=True)
class Advice:
    action: Action
    reason: str

    @property
    def headline(self) -> str:
        return {"go_on": "Keep going", "sign_off": "Sign off", "stop": "You can stop"}[self.action]

    @property
    def text(self) -> str:
        return f"{self.action.replace('_', ' ').capitalize()}: {self.reason}."


def outlook(queue: Queue, figures: Figures) -> Outlook:
    labels, total = min(HORIZON, int(figures.is_unanswered.sum())), figures.bug_total
    if total is None:
        return Outlook(None, None, labels, None, None)
    assert queue.ranker
    assert figures.evidence
    left, is_bug = stopping.bugs_left(total, found=figures.bugs or 0), figures.pick_is_bug
    saved = stopping.labels_saved(
        picks=len(is_bug),
        found=int(is_bug.sum()),
        entries=figures.pickable,
        missed=left.plus(figures.bugs_passed_over),
    )
    if queue.is_comparison:  # It serves only its disagreements.
        return Outlook(_basis(figures), left, labels, None, saved)
    coming = left if labels else None  # They finish the pool.
    first = focus.waiting(queue)
    if 0 < labels < figures.undecided:
        order = arrays.whole(arrays.ranked_order(queue.ranker))
        order = np.append(first, order[~np.isin(order, first)]) if len(first) else order
        waiting, share = order[figures.is_unanswered[order]], audit_share(queue)
        coming = stopping.next_bugs(figures.evidence, waiting, audit_share=share, at_most=left.high)
    return Outlook(_basis(figures), left, labels, coming, saved, len(first))


def _basis(figures: Figures) -> Basis:
    if not figures.undecided:
        return "exact"
    return "sign-off" if figures.sampled else "audits" if figures.audits else "ranker"


def advice(figures: Figures, ahead: Outlook, samples: list[SampleStatus]) -> Advice | None:
    """None while the predictions are missing or lag, since any advice could then be wrong."""
    if figures.evidence is None or figures.lags:
        return None
    if not figures.undecided:
        return Advice("stop", "no image is left to label")
    if reason := _unfinished_work(figures, samples):
        return Advice("go_on", reason)
    if ahead.in_slice:  # Few bugs ahead would then say nothing of the pool.
        return Advice(
            "go_on", f"a slice comes first, with {count_of(ahead.in_slice, 'more image')}"
        )
    assert figures.accuracy
    assert ahead.next_bugs
    mistakes = count_of(ahead.next_bugs.estimate, "mistake")
    forecast = f"the next {HORIZON} labels should find"
    if ahead.next_bugs.estimate >= WORTH_GOING_ON * HORIZON:
        return Advice("go_on", f"{forecast} about {mistakes}")
    if figures.labelled < FEWEST_TO_STOP:
        return Advice("go_on", f"it takes {FEWEST_TO_STOP} labels to tell how much is left to find")
    forecast += f" only about {mistakes}" if ahead.next_bugs.estimate else " hardly any mistakes"
    # A lead who signed off has said how exact the figure must be. No sample hits its plan exactly.
    wanted = max([DEFAULT_WIDTH, *(1.5 * each.planned_width for each in samples if each.is_final)])
    bounds = percent_range(figures.accuracy)
    if figures.accuracy.width <= wanted:
        return Advice("stop", f"{forecast}, and the accuracy on this pool is known to be {bounds}")
    return Advice("sign_off", f"{forecast}, but the accuracy on this pool could be {bounds}")


def _unfinished_work(figures: Figures, samples: list[SampleStatus]) -> str:
    unanswered = int(figures.is_unanswered.sum())
    if not unanswered:
        return f"only {count_of(figures.disputed, 'disputed image')} still to review"
    if last := being_served(samples):
        if last.waiting:
            return f"the sign-off sample needs {count_of(last.waiting, 'more label')}"
        stuck = count_of(last.size - last.answered, "skipped or disputed image")
        return f"the sign-off sample needs a lead's label for {stuck}"
    if unanswered <= HORIZON:
        return f"{count_of(unanswered, 'more label')} will finish the pool"
    return "" if figures.accuracy else "the first labels will bring the first figures"
