"""Computes one shard of signals, in inference workers only."""

from django.conf import settings

from labelapp.base import files
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import file_batches, images_between
from labelapp.core.pools.models import Segment
from labelapp.core.ranking.models import Shard
from labelapp.core.ranking.stages import split_stage
from prioritization.ranking.methods import BUILDS_ON
from prioritization.signals import store
from prioritization.signals.stages import run_stages


def score_chunk(
    work: Work, *, revision_id: int, segment_id: int, stage: str, start: int, stop: int
) -> None:
    chunk = {"revision_id": revision_id, "segment_id": segment_id, "start": start, "stop": stop}
    shards = dict(Shard.objects.filter(**chunk).values_list("stage", "file"))
    if stage in shards:
        return
    name, options = split_stage(stage)
    earlier = store.from_bytes(files.read(shards[BUILDS_ON[name]])) if name in BUILDS_ON else {}
    revision = Revision.objects.get(pk=revision_id)
    classifier = classifier_of(revision, precision=settings.PRECISION, **options)
    pool_id = Segment.objects.get(pk=segment_id).pool_id
    signals = run_stages(
        [name],
        classifier,
        file_batches(images_between(pool_id, start, stop)),
        earlier,
        precision=settings.PRECISION,
        limits=settings.POOL_LIMITS,
        on_scored=work.count,
    )
    file = files.save(f"signals/{revision_id}", store.to_bytes(signals))
    with work.atomic():
        _, created = Shard.objects.get_or_create(
            **chunk, stage=stage, defaults={"file": file, "device": str(classifier.device)}
        )
        if not created:
            files.delete_on_commit(file)
