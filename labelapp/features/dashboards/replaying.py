"""Runs a replay, in ranking workers only."""

from dataclasses import replace

from labelapp.base.errors import Conflict
from labelapp.core.jobs.models import Step, Task
from labelapp.core.jobs.services import add_steps
from labelapp.core.jobs.worker import Work
from labelapp.core.ranking.models import Queue
from labelapp.core.ranking.stages import stages_of
from labelapp.features.dashboards.figures import queue_figures
from labelapp.features.dashboards.models import Curve, Replay
from labelapp.workflows.scoring.inputs import Inputs
from labelapp.workflows.scoring.planning import missing_chunks
from prioritization.labels import UNLABELLED, is_bug
from prioritization.loop import simulate
from prioritization.ranking.methods import METHODS


def plan_replay(work: Work) -> None:
    replay = Replay.objects.get(job=work.job)
    # A stage may read the one before it in its method's list, so that place is its phase.
    phases = {
        stage: phase
        for method in replay.methods
        for phase, stage in enumerate(_stages(replay, method), start=1)
    }
    steps = []
    for stage, phase in phases.items():
        for chunk in missing_chunks(replay.ranker.revision, replay.queue.scored_pools, stage):
            chunk.phase = phase
            steps.append(chunk)
    steps += [
        Step(
            task=Task.REPLAY_METHOD,
            arguments={"method": method},
            phase=max(phases.values()) + 1,
            weight=replay.budget,
        )
        for method in replay.methods
    ]
    for turn, step in enumerate(steps, start=1):  # so that a live queue's retrain goes first
        step.turn = turn
    with work.atomic():
        if not work.job.steps.exclude(pk=work.step.pk).exists():
            add_steps(work.job, steps)


def replay_method(work: Work, *, method: str) -> None:
    replay = Replay.objects.get(job=work.job)
    queue = replay.queue
    inputs = replace(Inputs.of(queue), stages=_stages(replay, method))
    labels = inputs.labels()
    if (
        inputs.revision != replay.ranker.revision
        or len(labels[0]) != (figures := queue_figures(queue)).size
        or figures.labels_digest != replay.labels_digest
    ):
        raise Conflict("The pool, a label or the model's spec changed. Start the replay again.")
    signals = inputs.signals()
    served = simulate(
        method,
        signals[0],
        labels[0],
        budget=replay.budget,
        every=replay.retrain_every if METHODS[method].learns else replay.budget,
        reference=(signals[1], labels[1]) if queue.reference else None,
    )
    picks = served[labels[0][served] != UNLABELLED]  # without "cannot tell", as in a live queue
    bugs = is_bug(labels[0], signals[0]["predicted"])[picks]
    with work.atomic():
        Curve.objects.get_or_create(
            replay=replay,
            method=method,
            defaults={"pick_is_bug": bugs.tolist(), "note": _note(method, queue, inputs)},
        )


def _stages(replay: Replay, method: str) -> list[str]:
    like_this = Queue(method=method, mutant_counts=replay.queue.mutant_counts)
    return stages_of(like_this, replay.ranker.revision)


def _note(method: str, queue: Queue, inputs: Inputs) -> str:
    """What the method had, or lacked, beside the labels that it chose."""
    notes = []
    if METHODS[method].learns and queue.reference:
        notes.append(f"Also learnt from the reference set {queue.reference.title}.")
    elif METHODS[method].needs_labels:
        notes.append("No reference set: DeepGini stood in until it could learn.")
    if method == "auto" and inputs.peers:
        notes.append("Saw other models' predictions.")
    if method == "auto" and inputs.embedded:
        count = inputs.embedded[0].count
        extent = f" on {count:,} of the images" if count < queue.pool.size else ""
        notes.append(f"Had the second opinion{extent}.")
    if method == "random":
        notes.append("One shuffle.")
    return " ".join(notes)
