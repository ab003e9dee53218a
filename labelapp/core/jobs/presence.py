"""Which workers are alive, by their heartbeats."""

import functools
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import QuerySet

from labelapp.core.accounts.models import User
from labelapp.core.jobs import clock
from labelapp.core.jobs.models import Job, Lane, Step, Worker
from labelapp.core.projects.access import role_of
from labelapp.core.projects.models import Project, Role

HEARTBEAT_SECONDS = 10
LOST_AFTER = timedelta(seconds=45)
FORGOTTEN_AFTER = timedelta(days=1)
_WORK_OF = {
    Lane.INFERENCE: "imports, model checks and scoring",
    Lane.RANKING: "new queues and retrains",
    Lane.VERIFYING: "robustness checks",
}


@dataclass(frozen=True)
class Sighting:
    name: str
    lane: str
    device: str | None
    seen_at: datetime
    is_live: bool
    is_busy: bool
    job: Job | None  # None also if it is in a project that the viewer is no admin of


def check_in(name: str, lanes: Sequence[str]) -> None:
    now = clock.now()
    for lane in lanes:
        device = "cpu" if lane == Lane.RANKING else settings.DEVICE or ""
        Worker.objects.update_or_create(
            name=name,
            lane=lane,
            defaults={"seen_at": now},
            create_defaults={"seen_at": now, "device": device},
        )


def check_out(name: str) -> None:
    Worker.objects.filter(name=name).delete()


def note_device(name: str) -> None:
    """After a step. Torch is asked only once a step has loaded it."""
    if "torch" in sys.modules and not settings.DEVICE:
        _note_device_once(name)


@functools.cache
def _note_device_once(name: str) -> None:
    device = "cuda" if sys.modules["torch"].cuda.is_available() else "cpu"
    Worker.objects.filter(name=name).exclude(lane=Lane.RANKING).update(device=device)


def sightings(viewer: User) -> list[Sighting]:
    now = clock.now()
    held = Step.objects.filter(owner__isnull=False, available_at__gt=now).select_related("job")
    jobs = {(step.worker, step.lane): step.job for step in held}
    found = []
    for each in Worker.objects.filter(seen_at__gt=now - FORGOTTEN_AFTER).order_by("lane", "name"):
        job = jobs.get((each.name, each.lane))
        found.append(
            Sighting(
                name=each.name,
                lane=each.lane,
                device=each.device or None,
                seen_at=each.seen_at,
                is_live=each.seen_at > now - LOST_AFTER,
                is_busy=job is not None,
                job=job if job and role_of(viewer, job.project_id) == Role.ADMIN else None,
            )
        )
    return found


def live_workers() -> Counter[str]:
    """How many each lane has."""
    return Counter(_live().values_list("lane", flat=True))


def live_names(lane: str) -> list[str]:
    return list(_live().filter(lane=lane).values_list("name", flat=True))


def _live() -> QuerySet[Worker]:
    return Worker.objects.filter(seen_at__gt=clock.now() - LOST_AFTER)


def lane_warnings(*, needed_by: Project | Job | None = None) -> list[str]:
    """One for each lane without a live worker, or only for those that something waits on."""
    lanes = set(Lane.values) - set(live_workers())
    if lanes and needed_by:
        owner = "job" if isinstance(needed_by, Job) else "job__project"
        waiting = Step.objects.filter(available_at__isnull=False, **{owner: needed_by})
        lanes &= set(waiting.values_list("lane", flat=True).distinct())
    elif Lane.VERIFYING in lanes and not Step.objects.filter(lane=Lane.VERIFYING).exists():
        lanes.remove(Lane.VERIFYING)  # A site that checks no robustness needs no such worker.
    return [
        f"No {lane} worker is running, so {_WORK_OF[Lane(lane)]} wait. They go on when it starts."
        for lane in sorted(lanes)
    ]
