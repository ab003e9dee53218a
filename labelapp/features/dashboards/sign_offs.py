"""Plans, draws and reads a queue's sign-off samples."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.labeling.models import Label, Purpose, QueueSettings, SecondRequest
from labelapp.core.labeling.requested import cancel_requests, request_entries
from labelapp.core.labeling.selectors import standing_verdicts
from labelapp.core.labeling.succession import serving_settings
from labelapp.core.pools.entries import entries_by_image, pool_entries
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import (
    Figures,
    Range,
    queue_figures,
    refuse_disagreement_queue,
)
from labelapp.features.dashboards.models import SignOff
from prioritization.errors import InputError
from prioritization.signals import store
from prioritization.statistics import sign_off
from prioritization.statistics.accuracy import Accuracy

DEFAULT_WIDTH = 0.04
NARROWEST, WIDEST = 0.001, 0.5

_ASSUMED_BUG_RATE = 0.1
_ASSUMPTION_IN_AUDITS = 20  # how many audits weigh as much as that assumption
_IDS_PER_QUERY = 500

_seeds = None  # Tests fix them. Forked web processes would repeat the draws of a kept generator.


@dataclass(frozen=True)
class Plan:
    labels: int
    width: float
    width_if_ranking_is_useless: float
    unanswered: int
    bug_rate: float
    audits: int
    design: sign_off.Design


@dataclass(frozen=True)
class Sample:
    number: int
    drawn_at: datetime
    ranker_version: int
    images: int  # the pool's size at the draw
    size: int
    answered: int
    disputed: int
    planned_width: float
    accuracy: Accuracy | None  # None until every sampled entry has a label
    so_far: Range | None  # until then, with the others counted both ways
    bug_total: tuple[float, float, float]
    notes: list[str]

    @property
    def is_final(self) -> bool:
        return self.answered == self.size


def plan(queue: Queue, figures: Figures, width: float) -> Plan:
    """The smallest sample that should give an interval `width` wide, as a share of the pool."""
    refuse_disagreement_queue(queue, "sign-off sample")
    if not NARROWEST <= width <= WIDEST:
        raise InputError(
            f"The width must be between {NARROWEST} and {WIDEST}, which is {100 * NARROWEST:g} to "
            f"{100 * WIDEST:g} percentage points."
        )
    if queue.ranker is None or scoring_notes(queue, figures):
        raise Conflict("The queue is still being scored. Draw the sample once that has ended.")
    unanswered = int(_is_unanswered(figures).sum())
    if not unanswered:
        raise Conflict("Every image has an answer, so there is nothing left to sample.")
    rate, judged = _bug_rate(figures), figures.images - figures.cannot_tell
    useless = sign_off.Guess(rate, slope=0)
    guess = useless if queue.method == "random" else sign_off.Guess(rate)
    design = sign_off.design_for_width(unanswered, width * judged, guess)
    return Plan(
        labels=int(design.draws.sum()),
        width=design.expected_width(guess) / judged,
        width_if_ranking_is_useless=design.expected_width(useless) / judged,
        unanswered=unanswered,
        bug_rate=rate,
        audits=figures.audits,
        design=design,
    )


@repeatable
def draw(user: User, queue: Queue, width: float) -> None:
    """Freeze the ranking, draw a sample from it, and have that served before ranked picks."""
    lock_project(queue.project_id)
    queue = Queue.objects.select_related("ranker", "pool").get(pk=queue.pk)
    figures = queue_figures(queue)
    planned, last = plan(queue, figures, width), latest_sample(queue, figures)
    if last and not last.is_final:
        if last.images == figures.images:
            raise Conflict(
                f"Sample {last.number} still waits for {last.size - last.answered:,} of its "
                f"{last.size:,} labels. Finish or cancel it before you draw another."
            )
        # The pool has grown, and the new sample is served in its place.
        queue.sign_offs.filter(number=last.number).update(is_cancelled=True)
    assert queue.ranker
    order = arrays.ranked_order(queue.ranker)[:]
    ranked = order[_is_unanswered(figures)[order]]
    sample = planned.design.draw(ranked, np.random.default_rng(_seeds))
    strata = planned.design.strata(ranked, figures.images)
    SignOff.objects.create(
        queue=queue,
        number=queue.sign_offs.count() + 1,
        ranker=queue.ranker,
        arrays=store.to_bytes({"strata": strata, "sample": sample}),
        planned_width=planned.width,
        created_by=user,
    )
    cancel_requests(queue, Purpose.SIGN_OFF)
    for start in range(0, len(sample), _IDS_PER_QUERY):
        indices = sample[start : start + _IDS_PER_QUERY].tolist()
        entries = {each.index: each for each in pool_entries(queue.pool).filter(index__in=indices)}
        request_entries(queue, [entries[index] for index in indices], Purpose.SIGN_OFF)


@repeatable
def cancel(queue: Queue) -> None:
    """Stop serving an unfinished sample. Its labels stay."""
    lock_project(queue.project_id)
    last = latest_sample(queue, queue_figures(queue))
    if last is None or last.is_final:
        raise Conflict("There is no unfinished sample to cancel.")
    queue.sign_offs.filter(number=last.number).update(is_cancelled=True)
    cancel_requests(queue, Purpose.SIGN_OFF)


def latest_sample(queue: Queue, figures: Figures) -> Sample | None:
    kept = queue.sign_offs.filter(is_cancelled=False)
    stored = kept.select_related("ranker").order_by("number").last()
    if stored is None or queue.ranker is None:
        return None
    drawn = store.from_bytes(bytes(stored.arrays))
    strata, sample = drawn["strata"], drawn["sample"]
    if len(strata) > figures.images:  # Drawn a moment after these figures were read.
        return None
    tally = figures.tally.first(len(strata))
    result = sign_off.evaluate(strata, sample, tally)
    waiting, bounds = int(tally.is_unknown[sample].sum()), result.accuracy
    disputed = figures.answered.index[figures.answered.state == Label.State.DISPUTED]

    notes = []
    if added := queue.pool.size - len(strata):
        notes.append(
            f"The pool has grown by {added:,} since the draw. This sample speaks only for the "
            f"first {len(strata):,} images: draw another for the whole pool."
        )
    notes += _hindrances(queue, int(_is_unanswered(figures)[sample].sum()))
    if unchecked := _second_answers_due(queue, sample):
        notes.append(
            f"Sampled images that still wait for a second answer: {unchecked:,}. The figure may "
            "change until they have one."
        )
    if cancelled := queue.sign_offs.filter(number__gt=stored.number).count():
        notes.append(
            f"Samples drawn after this one and then cancelled: {cancelled}. Choosing the best of "
            "several samples voids the 95%."
        )
    if stored.ranker.revision_id != queue.ranker.revision_id:
        notes.append(
            "The model's spec has changed since the draw. The sample is now judged against the "
            "new predictions."
        )
    if unsettled := int(tally.is_unknown[strata == sign_off.OUTSIDE].sum()):
        notes.append(
            f"Outside the sample, disputed or undone labels ({unsettled:,}) count both ways and "
            "widen the interval until they are settled."
        )
    return Sample(
        number=stored.number,
        drawn_at=stored.created_at,
        ranker_version=stored.ranker.version,
        images=len(strata),
        size=len(sample),
        answered=len(sample) - waiting,
        disputed=int(np.isin(sample, disputed).sum()),
        planned_width=stored.planned_width,
        accuracy=None if waiting else bounds,
        so_far=Range(bounds.low, bounds.high) if waiting and bounds else None,
        bug_total=result.bugs,
        notes=notes,
    )


def _hindrances(queue: Queue, unanswered: int) -> list[str]:
    """What keeps the sample's unanswered entries from being served."""
    if not unanswered:
        return []
    options, notes = serving_settings(queue), []
    if options.state != QueueSettings.State.OPEN:
        notes.append(f"The queue is {options.state}, so nobody is served the sample.")
    if options.budget is not None:
        room = max(options.budget - standing_verdicts().filter(queue=options.pk).count(), 0)
        if room < unanswered:
            notes.append(
                f"The budget has room for {room:,} of the {unanswered:,} labels that the sample "
                "still needs. Raise it in the queue's settings."
            )
    return notes


def _second_answers_due(queue: Queue, sample: np.ndarray) -> int:
    due = entries_by_image(queue.pool).filter(image__in=SecondRequest.objects.values("image"))
    return int(np.isin(sample, list(due.values_list("index", flat=True))).sum())


def scoring_notes(queue: Queue, figures: Figures) -> list[str]:
    """Where the predictions lag behind the pool or the model."""
    notes = []
    if (added := queue.pool.size - figures.images) > 0:
        notes.append(
            f"The pool's newest images ({added:,}) are in no figure until they are scored."
        )
    if queue.ranker and queue.ranker.revision != queue.model.revision:
        notes.append("The figures are for the model's earlier spec until the new one is scored.")
    return notes


def _is_unanswered(figures: Figures) -> np.ndarray:
    """A disputed entry needs a review, not another answer, so it is not drawn."""
    unanswered = figures.tally.is_unknown.copy()
    unanswered[figures.answered.index[figures.answered.state == Label.State.DISPUTED]] = False
    return unanswered


def _bug_rate(figures: Figures) -> float:
    total = figures.bug_total
    if total is None or total.estimate is None:
        return _ASSUMED_BUG_RATE
    audited = (total.estimate - (figures.bugs or 0)) / figures.undecided
    weights = [figures.audits, _ASSUMPTION_IN_AUDITS]
    return float(np.average([audited, _ASSUMED_BUG_RATE], weights=weights))
