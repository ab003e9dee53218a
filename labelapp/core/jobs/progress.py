"""How far a job has come in its current pass over the images, and how long that will still take.

Passes differ too much in speed, and some are planned too late, for an estimate of the whole job.
"""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, Sum

from labelapp.core.jobs import clock
from labelapp.core.jobs.models import Job, Step, Task

# The tasks that count in images.
_ACTIVITIES: dict[str, str] = {
    Task.IMPORT_SEGMENT: "Importing",
    Task.SCORE_CHUNK: "Scoring",
    Task.EMBED_CHUNK: "Getting the second opinion",
    Task.EMBED_FOR_SEARCH: "Preparing the search",
    Task.PREDICT_SUITE_CHUNK: "Predicting",
    Task.MAKE_STRESS_CHUNK: "Altering",
}
_LEAST_SECONDS = 2  # of work, before its pace says anything


@dataclass(frozen=True)
class Progress:
    activity: str
    images_done: int
    images: int
    seconds_left: int | None

    @property
    def text(self) -> str:
        counted = f"{self.activity}: {self.images_done:,} of {self.images:,} images"
        if self.seconds_left is None:
            return counted
        return f"{counted}, about {_roughly(self.seconds_left)} left"


def note_pass(step: Step) -> None:
    """Under `lock_jobs`, when a step is taken. A pass is a job's steps of one task and stage."""
    job, last = step.job, step.job.current_pass or {}
    kind = {"task": step.task, "stage": step.arguments.get("stage")}
    if step.task not in _ACTIVITIES or kind.items() <= last.items():
        return
    job.current_pass = kind | {
        "number": last["number"] + 1 if last.get("task") == step.task else 1,
        "began_at": clock.now().timestamp(),
        # An import has no weights: it reports its own counts, and starts them again on a retry.
        "done_before": job.done if step.weight else 0,
    }
    job.save(update_fields=["current_pass"])


def done_of(job: Job) -> int:
    """Of its total, with what is done of the steps in hand."""
    if job.state != Job.State.RUNNING:
        return job.done
    done = _counts(job, done_in_hand=Sum("steps__done", default=0))
    return done["done"] + done["done_in_hand"]


def progress_of(job: Job) -> Progress | None:
    """None unless the job is in a pass over images."""
    if job.state != Job.State.RUNNING or job.error or not (current := job.current_pass):
        return None
    in_pass = Q(steps__task=current["task"])
    if current["stage"]:
        in_pass &= Q(steps__arguments__stage=current["stage"])
    counts = _counts(
        job,
        in_hand=Sum("steps__done", default=0),
        weight_left=Sum("steps__weight", default=0),
        weight_in_pass=Sum("steps__weight", filter=in_pass, default=0),
    )
    later = counts["weight_left"] - counts["weight_in_pass"]
    images = counts["total"] - later - current["done_before"]
    done = counts["done"] + counts["in_hand"] - current["done_before"]
    if counts["current_pass"] != current or not 0 <= done < images:
        return None
    seconds = clock.now().timestamp() - current["began_at"]
    left = round(seconds * (images - done) / done) if done and seconds >= _LEAST_SECONDS else None
    number = f", pass {current['number']}" if current["number"] > 1 else ""
    return Progress(_ACTIVITIES[current["task"]] + number, done, images, left)


def _counts(job: Job, **sums: Sum) -> dict[str, Any]:
    """In one statement, so that a step which ends meanwhile is counted once."""
    rows = Job.objects.filter(pk=job.pk).annotate(**sums)
    return rows.values("done", "total", "current_pass", *sums).get()


def _roughly(seconds: int) -> str:
    if seconds < 55:
        return f"{max(5, 5 * round(seconds / 5))} seconds"
    if seconds < 90:
        return "a minute"
    return f"{round(seconds / 60)} minutes" if seconds < 5400 else f"{round(seconds / 3600)} hours"
