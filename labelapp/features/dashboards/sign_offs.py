"""Plans, draws and cancels a queue's sign-off samples."""

from dataclasses import dataclass

import numpy as np

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.accounts.models import User
from labelapp.core.labeling.evidence import draws_of
from labelapp.core.labeling.models import Purpose, Sample
from labelapp.core.labeling.requested import cancel_requests, request_entries
from labelapp.core.labeling.selectors import last_label_id
from labelapp.core.pools.entries import pool_entries
from labelapp.core.ranking.models import Queue
from labelapp.features.dashboards.figures import Figures, queue_figures, refuse_disagreement_queue
from labelapp.features.dashboards.models import SignOff
from labelapp.features.dashboards.samples import SampleStatus, samples_of
from prioritization.errors import InputError
from prioritization.signals import store
from prioritization.statistics.draws import answered_so_far
from prioritization.statistics.sign_off import Design, Planner

DEFAULT_WIDTH = 0.04
NARROWEST, WIDEST = 0.001, 0.5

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


def plan(queue: Queue, figures: Figures, width: float) -> Plan:
    """The smallest sample that should leave the accuracy's interval `width` wide."""
    refuse_disagreement_queue(queue, "sign-off sample")
    if not NARROWEST <= width <= WIDEST:
        raise InputError(
            f"The width must be between {NARROWEST} and {WIDEST}, which is {100 * NARROWEST:g} to "
            f"{100 * WIDEST:g} percentage points."
        )
    design = _design(figures, width)
    assert figures.evidence
    planner = Planner(figures.evidence, design)
    labels = planner.labels_for(width)
    return Plan(
        labels=labels,
        width=planner.width_after(labels),
        width_if_ranking_is_useless=planner.width_after(labels, ranker_is_useless=True),
        unanswered=int(figures.is_unanswered.sum()),
        bug_rate=float(design.guesses[figures.is_unanswered].mean()),
        audits=figures.audits,
    )


def _design(figures: Figures, width: float) -> Design:
    if figures.evidence is None or figures.lags:
        raise Conflict("The pool is still being scored or imported. Draw the sample after that.")
    if not figures.is_unanswered.any():
        raise Conflict("Every image has an answer, so there is nothing left to sample.")
    return Design.of(figures.evidence, figures.is_unanswered, width)


def being_served(samples: list[SampleStatus]) -> SampleStatus | None:
    """Only the last can be."""
    return next((x for x in samples[-1:] if not x.is_cancelled and not x.is_final), None)


def in_the_way(samples: list[SampleStatus], figures: Figures) -> SampleStatus | None:
    """A new sample takes the place of one that is stuck, or from before the pool grew."""
    last = being_served(samples)
    return last if last and last.waiting and last.images == figures.size else None


def draw(user: User, queue: Queue, width: float) -> None:
    """Draw a sample, and have it served before ranked picks."""
    # Planning can take seconds, so it holds no lock.
    _draw(user, queue, width, plan(queue, queue_figures(queue), width))


@repeatable
def _draw(user: User, queue: Queue, width: float, planned: Plan) -> None:
    lock_project(queue.project_id)
    queue = Queue.objects.select_related("ranker", "pool").get(pk=queue.pk)
    figures = queue_figures(queue)
    design, samples = _design(figures, width), samples_of(queue, figures)
    if last := in_the_way(samples, figures):
        raise Conflict(
            f"Sample {last.number} still waits for {last.size - last.answered:,} of its "
            f"{last.size:,} labels. Finish or cancel it before you draw another."
        )
    if last := being_served(samples):
        _give_up(queue, figures, last)
    assert queue.ranker
    entries = design.order(np.random.default_rng(_seeds))[: planned.labels]
    by_entry = {name: each.astype(np.float16) for name, each in vars(design).items()}
    sample = Sample.objects.create(
        pool=queue.pool,
        pool_size=figures.size,
        last_label=last_label_id(),
        arrays=store.to_bytes({"entries": entries, **by_entry}),
    )
    SignOff.objects.create(
        queue=queue,
        number=queue.sign_offs.count() + 1,
        ranker=queue.ranker,
        sample=sample,
        planned_width=planned.width,
        created_by=user,
    )
    cancel_requests(queue, Purpose.SIGN_OFF)
    for start in range(0, len(entries), _IDS_PER_QUERY):
        indices = entries[start : start + _IDS_PER_QUERY].tolist()
        rows = {each.index: each for each in pool_entries(queue.pool).filter(index__in=indices)}
        request_entries(queue, [rows[index] for index in indices], Purpose.SIGN_OFF)


@repeatable
def cancel(queue: Queue) -> None:
    """Stop serving an unfinished sample. Its labels stay, and still count as random draws."""
    lock_project(queue.project_id)
    figures = queue_figures(queue)
    if (last := being_served(samples_of(queue, figures))) is None:
        raise Conflict("There is no unfinished sample to cancel.")
    _give_up(queue, figures, last)
    cancel_requests(queue, Purpose.SIGN_OFF)


def _give_up(queue: Queue, figures: Figures, status: SampleStatus) -> None:
    sample = queue.sign_offs.get(number=status.number).sample
    sample.asked = answered_so_far(figures.tally.is_unknown[draws_of(sample).entries])
    sample.save(update_fields=["asked"])
