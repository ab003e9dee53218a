"""Starting, repeating, continuing and deleting robustness checks."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction

from labelapp.base import files
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.classifiers.selectors import loaded_revision
from labelapp.core.classifiers.tables.needs import require_weights
from labelapp.core.jobs import control
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.pools.models import Pool
from labelapp.features.robustness.choosing import Choice, choose
from labelapp.features.robustness.findings import copies_of, findings_of
from labelapp.features.robustness.models import RobustnessCheck, Target
from labelapp.workflows.deleting.cascade import Cascade
from prioritization.errors import InputError

DEFAULT_SECONDS = 30
MAX_SECONDS = 3600
MAX_EPSILONS = 12
LEAST_EPSILON = 0.001  # float32 tells pixels near 255 apart to 0.00002

Mode = RobustnessCheck.Mode


def start_check(
    user: User,
    model: ModelVersion,
    pool: Pool,
    choice: Choice,
    *,
    mode: str = Mode.FIXED,
    epsilons: Sequence[float] = (),
    seconds: float = DEFAULT_SECONDS,
) -> RobustnessCheck:
    require_weights(model, "A robustness check")
    if pool.project_id != model.project_id:
        raise InputError("The model and the pool must belong to one project.")
    if not 1 <= seconds <= MAX_SECONDS:
        raise InputError(f"Give each image from 1 to {MAX_SECONDS:,} seconds, not {seconds:g}.")
    rising = _checked_epsilons(mode, epsilons)
    entries, selection = choose(pool, choice)
    with transaction.atomic():
        lock_project(model.project_id)
        targets = [Target(position=at, entry_id=entry) for at, entry in enumerate(entries)]
        settings = {"selection": selection, "mode": mode, "epsilons": rising, "seconds": seconds}
        return _create(user, model, targets, pool=pool, **settings)


def _checked_epsilons(mode: str, epsilons: Sequence[float]) -> list[float]:
    if mode != Mode.FIXED:
        if epsilons:
            raise InputError("A search chooses its own values of ε, so give none.")
        return []
    for epsilon in epsilons:
        if not LEAST_EPSILON <= epsilon <= 255:
            raise InputError(f"ε must be from {LEAST_EPSILON} to 255 levels, not {epsilon:g}.")
    if not 1 <= len(set(epsilons)) <= MAX_EPSILONS:
        raise InputError(f"Give from 1 to {MAX_EPSILONS} values of ε, in pixel levels.")
    return sorted(set(map(float, epsilons)))


def checks_to_reverify(model: ModelVersion) -> list[RobustnessCheck]:
    """The parent's checks that have ended and still hold, and that this version lacks."""
    repeated = {each.parent_id for each in checks_of(model) if not each.is_outdated}
    return [
        each
        for each in (checks_of(model.parent) if model.parent else ())
        if each.pk not in repeated and not each.job.is_active and not each.is_outdated
    ]


def checks_of(model: ModelVersion) -> list[RobustnessCheck]:
    return list(model.robustness_checks.select_related("revision", "pool", "job").order_by("-id"))


@transaction.atomic
def reverify(user: User, model: ModelVersion) -> list[RobustnessCheck]:
    lock_project(model.project_id)
    require_weights(model, "A robustness check")
    if model.parent is None:
        raise Conflict(f"{model.title} is not a version of another model.")
    oldest_first = reversed(checks_to_reverify(model))
    started = [_repeat(user, each, model, parent=each) for each in oldest_first]
    if not started:
        nothing_to_record()
    return started


@transaction.atomic
def continue_check(user: User, check: RobustnessCheck) -> RobustnessCheck:
    """Verifies the images that are left. Under a corrected spec that is all, as a new check."""
    lock_project(check.project_id)
    check.refresh_from_db()
    if check.job.is_active:
        raise Conflict("This check is still running.")
    if check.is_outdated:
        parent = check.parent if check.parent and not check.parent.is_outdated else None
        return _repeat(user, parent or check, check.model, parent=parent)
    left = [each.target.position for each in findings_of(check) if each.now.is_pending]
    if not left:
        raise Conflict("This check has no image left to verify.")
    check.job = _start_job(check.model, check.pool, left, check.seconds)
    check.save(update_fields=["job"])
    record(user, "Continued a robustness check", check.name, check.project)
    return check


@transaction.atomic
def delete_check(user: User, check: RobustnessCheck) -> None:
    lock_project(check.project_id)
    check.refresh_from_db()
    record(user, "Deleted a robustness check", check.name, check.project)
    control.cancel(check.job_id, f"Cancelled: {user.username} deleted the check.")
    Job.objects.filter(pk=check.job_id).update(unfinished_steps=[])
    cascade = Cascade([check])
    files.delete_on_commit(*cascade.paths())
    cascade.delete()


def _repeat(
    user: User, source: RobustnessCheck, model: ModelVersion, *, parent: RobustnessCheck | None
) -> RobustnessCheck:
    found = copies_of(source) if parent else {}
    targets = [
        Target(position=position, entry_id=entry, before=found.get(position))
        for position, entry in source.targets.values_list("position", "entry")
    ]
    same = ("pool", "selection", "mode", "epsilons", "seconds")
    settings = {name: getattr(source, name) for name in same}
    if parent:
        settings |= {"parent_name": parent.model.title, "parent_revision": parent.revision.number}
    return _create(user, model, targets, parent=parent, **settings)


def _create(
    user: User, model: ModelVersion, targets: list[Target], *, pool: Pool, **settings: Any
) -> RobustnessCheck:
    check = RobustnessCheck.objects.create(
        project_id=model.project_id,
        model=model,
        revision=loaded_revision(model),
        pool=pool,
        size=len(targets),
        job=_start_job(model, pool, (each.position for each in targets), settings["seconds"]),
        created_by=user,
        **settings,
    )
    for target in targets:
        target.owner = check
    Target.objects.bulk_create(targets)
    record(user, "Started a robustness check", check.name, model.project)
    return check


def _start_job(model: ModelVersion, pool: Pool, positions: Iterable[int], seconds: float) -> Job:
    first = Step(task=Task.PREDICT_CHECKED_IMAGES)
    steps = [
        Step(
            task=Task.VERIFY_IMAGE,
            arguments={"position": position},
            phase=1,
            weight=1,
            turn=turn,
            extra_seconds=math.ceil(seconds),
        )
        for turn, position in enumerate(sorted(positions))
    ]
    return start_job(model.project_id, f"Verify {model.title} on {pool.title}", [first, *steps])
