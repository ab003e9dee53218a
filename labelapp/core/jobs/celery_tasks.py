"""Makes a Celery task of a step's handler."""

from collections.abc import Callable

import celery

from labelapp.base.broker import app
from labelapp.core.jobs import dispatch, presence, worker
from labelapp.core.jobs.models import LANE_OF, Task

Handler = Callable[..., None]


def step_task(task: Task) -> Callable[[Handler], Handler]:
    """The task takes its step's lease, calls the handler, and sends the lane's next step."""

    def register(handler: Handler) -> Handler:
        worker.HANDLERS[task] = handler
        app.task(
            name=task.value,
            bind=True,
            max_retries=None,  # The row counts attempts, as it alone knows of workers that died.
            throws=(worker.StepFailed,),  # which is logged already
        )(_run_step)
        return handler

    return register


def _run_step(task: celery.Task, *, job_id: int, step_id: int) -> str:
    """Returns what monitors show as the result."""
    lane, name = LANE_OF[task.name], task.request.hostname or ""
    try:
        step = dispatch.accept(lane, job_id, step_id)
        if not (work := step and worker.take(step, name)):
            return "skipped"
        is_finished = worker.run(work)
        presence.note_device(name)
        return "done" if is_finished else "interrupted"
    except worker.Postponed as again:
        raise task.retry(exc=again.__cause__, countdown=again.pause.total_seconds()) from None
    finally:
        dispatch.send_next_steps(lane)
