"""A model's features of a few entries, at a cost that does not grow with their pool."""

import numpy as np

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Pool, Segment
from labelapp.core.ranking.models import Shard
from labelapp.features.dashboards.models import KeptFeatures
from prioritization.exploring.drift import features_from
from prioritization.signals import store

_STAGE = "sketch"


def features_of(work: Work, pool: Pool, batch: Segment, entries: np.ndarray) -> np.ndarray | None:
    """From the newest model that has scored the batch, if it has features for all these entries."""
    shards = Shard.objects.filter(segment=batch, stage=_STAGE)
    newest = (
        shards.order_by("revision__model", "revision").values_list("revision", flat=True).last()
    )
    if newest is None:
        return None
    found = _kept(pool, newest)
    missing = np.sort(entries[~np.isin(entries, list(found))])
    shards = Shard.objects.filter(revision=newest, segment__pool=pool, stage=_STAGE)
    for start, stop, file in shards.values_list("start", "stop", "file"):
        if len(own := missing[slice(*np.searchsorted(missing, [start, stop]))]):
            features = features_from(store.from_bytes(files.read(file)))[own - start]
            features = features.astype(np.float16)
            found |= dict(zip(own.tolist(), features, strict=True))
    if not found.keys() >= set(entries.tolist()):
        return None
    features = np.array([found[each] for each in entries.tolist()])
    arrays = store.to_bytes({"entries": entries, "features": features})
    with work.atomic():
        lock_project(pool.project_id)
        if Revision.objects.filter(pk=newest).exists():
            values = {"revision_id": newest, "arrays": arrays}
            KeptFeatures.objects.update_or_create(pool=pool, defaults=values)
    return features


def _kept(pool: Pool, revision_id: int) -> dict[int, np.ndarray]:
    row = KeptFeatures.objects.filter(pool=pool, revision=revision_id).first()
    if row is None:
        return {}
    arrays = store.from_bytes(bytes(row.arrays))
    return dict(zip(arrays["entries"].tolist(), arrays["features"], strict=True))
