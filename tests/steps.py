"""Runs steps in this process, in the order that a worker would be sent them."""

import contextlib

import labelapp.tasks  # noqa: F401
from labelapp.core.jobs import dispatch, worker


def next_step(lane):
    return next(iter(dispatch.next_steps(lane)), None)


def run_next(lane):
    """False when the lane has no step."""
    if (step := next_step(lane)) is None:
        return False
    with contextlib.suppress(worker.StepFailed, worker.Postponed):
        if work := worker.take(step, ""):
            worker.run(work)
    return True
