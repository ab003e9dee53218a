"""Compares each new batch with the earlier ones that are not flagged, in a worker."""

import numpy as np

from labelapp.core.jobs.running_steps import restart_clock
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.pools.signals import batch_flagged
from labelapp.features.dashboards.batches.features import features_of
from labelapp.features.dashboards.batches.services import (
    batches_of,
    checks_of,
    flagged_checks,
    unchecked,
)
from labelapp.features.dashboards.models import BatchCheck
from prioritization.exploring.drift import Images, drift, earlier_sample, sample_of
from prioritization.images.thumbnails import as_array

UNFAMILIAR_KEPT = 12
_AT_ONCE = 900


def check_batches(work: Work, *, pool_id: int, size: int) -> None:
    pool = Pool.objects.get(pk=pool_id)
    for batch in unchecked(pool).filter(start__lt=size):
        _store(work, pool, _check(work, pool, batch))
        restart_clock()


def _check(work: Work, pool: Pool, batch: Segment) -> BatchCheck:
    flagged = flagged_checks(pool).values("segment")
    usual = batches_of(pool).filter(start__lt=batch.start).exclude(pk__in=flagged)
    earlier, starts = earlier_sample(
        [range(start, start + size) for start, size in usual.values_list("start", "size")]
    )
    own = sample_of(range(batch.start, batch.start + batch.size))
    entries, starts = np.append(earlier, own), np.append(starts, np.full(len(own), batch.start))
    sides, features = _sides(pool, entries), features_of(work, pool, batch, entries)
    rows = np.flatnonzero([each in sides for each in entries.tolist()])
    entries, is_new = entries[rows], starts[rows] == batch.start
    images = Images(
        thumbnails=as_array(sides[each][0] for each in entries.tolist()),
        groups=np.array([sides[each][1] for each in entries.tolist()], np.int64),
        batches=starts[rows],
        features=None if features is None else features[rows],
    )
    found = drift(images.rows(~is_new), images.rows(is_new))
    return BatchCheck(
        segment=batch,
        is_judged=found is not None,
        changes=found.changes if found else [],
        unfamiliar=entries[is_new][found.unfamiliar[:UNFAMILIAR_KEPT]].tolist() if found else [],
    )


def _sides(pool: Pool, entries: np.ndarray) -> dict[int, tuple[bytes, int]]:
    """Each one's thumbnail and group of near-duplicates, by entry index."""
    found = {}
    for start in range(0, len(entries), _AT_ONCE):
        rows = pool.entries.filter(index__in=entries[start : start + _AT_ONCE].tolist())
        for index, small, group in rows.values_list(
            "index", "image__side__thumbnail", "image__side__group"
        ):
            if small is not None:
                found[index] = bytes(small), group
    return found


def _store(work: Work, pool: Pool, check: BatchCheck) -> None:
    """The message is stored with the verdict, so a step that is repeated sends no second one."""
    batch = check.segment
    names = dict(pool.entries.filter(index__in=check.unfamiliar).values_list("index", "file_name"))
    facts = {
        "pool": pool.pk,
        "batch": batch.pk,
        "name": batch.name,
        "images": batch.size,
        "changes": check.changes,
        "unfamiliar": [names[each] for each in check.unfamiliar],
    }
    with work.atomic():
        if not checks_of(pool).filter(segment=batch).exists():
            check.save()
            if check.is_flagged:
                batch_flagged.send(Segment, project_id=pool.project_id, facts=facts)
