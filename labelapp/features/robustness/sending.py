"""Sends counterexamples to a pool, as an upload without labels."""

import io
import zipfile
from collections.abc import Sequence

from django.core.files.base import ContentFile
from django.db.models import QuerySet

from labelapp.base import files
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.request_state import nothing_to_record
from labelapp.base.transactions import do_outside, repeatable
from labelapp.core.accounts.models import User
from labelapp.core.activity.log import record
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.pools.services import add_images, upload_pool
from labelapp.features.robustness.findings import Finding, findings_of
from labelapp.features.robustness.models import Attempt, RobustnessCheck, Target
from prioritization.errors import InputError


def destinations(check: RobustnessCheck) -> QuerySet[Pool]:
    others = check.project.pools.exclude(pk=check.pool_id)
    return others.filter(size__gt=0, recipe=None).order_by("-id")


def sent_in(target: Target) -> Segment | None:
    """An import that failed, or was cancelled, sent nothing."""
    segment = target.sent_in
    return segment if segment and segment.job.state in (*Job.ACTIVE, Job.State.DONE) else None


def unsent(findings: Sequence[Finding]) -> dict[Target, Attempt]:
    return {
        each.target: each.rounded for each in findings if each.rounded and not sent_in(each.target)
    }


@repeatable
def send(user: User, check: RobustnessCheck, pool: Pool | None) -> tuple[Segment | None, int]:
    """To `pool`, or a new one. Returns the upload, if there was anything new, and its size."""
    lock_project(check.project_id)
    if check.is_outdated:
        raise Conflict("The model's spec has changed since this check. Run it again first.")
    if pool and pool.project_id != check.project_id:
        raise InputError("The check and the pool must belong to one project.")
    if pool and pool.pk == check.pool_id:
        raise InputError("Counterexamples would distort the checked pool's figures. Use another.")
    chosen = unsent(findings_of(check))
    if pool:
        digests = [each.rounded_digest for each in chosen.values()]
        known = pool.entries.filter(image__digest__in=digests)
        held = set(known.values_list("image__digest", flat=True))
        chosen = {key: each for key, each in chosen.items() if each.rounded_digest not in held}
    if not chosen:
        nothing_to_record()
        return None, 0
    upload = do_outside(tuple(each.pk for each in chosen.values()), lambda: _zipped(check, chosen))
    if pool:
        segment = add_images(user, pool, upload, with_labels=False)
    else:
        name = f"Counterexamples to {check.name}"[:200]
        pool, _ = upload_pool(user, check.project, upload, name=name, with_labels=False)
        segment = pool.segments.get()
    Target.objects.filter(pk__in=[each.pk for each in chosen]).update(sent_in=segment)
    record(user, "Sent counterexamples to a pool", pool.name, check.project)
    return segment, len(chosen)


def _zipped(check: RobustnessCheck, chosen: dict[Target, Attempt]) -> ContentFile:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for target, attempt in chosen.items():
            # Not the original's name, which may give its class away to the person who confirms.
            name = f"check-{check.pk}-image-{target.position + 1}.png"
            archive.writestr(name, files.read(attempt.rounded_file))
    return ContentFile(buffer.getvalue(), f"counterexamples-{check.pk}.zip")
