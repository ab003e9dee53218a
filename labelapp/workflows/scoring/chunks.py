"""Computes one shard of signals, in inference workers only."""

from functools import partial

from django.conf import settings

from labelapp.base import files
from labelapp.core.classifiers.loading import classifier_of
from labelapp.core.classifiers.models import Revision
from labelapp.core.classifiers.tables.rows import given_for
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import images_between
from labelapp.core.pools.models import Segment
from labelapp.core.ranking.models import Shard
from labelapp.core.ranking.stages import split_stage
from labelapp.workflows.scoring.lost_images import signals_of
from prioritization.ranking.methods import BUILDS_ON
from prioritization.signals import store
from prioritization.signals.stages import run_stages
from prioritization.signals.store import Signals
from prioritization.signals.tables import LOOKS, Given, looks_of_files, table_signals


def score_chunk(
    work: Work, *, revision_id: int, segment_id: int, stage: str, start: int, stop: int
) -> None:
    chunk = {"revision_id": revision_id, "segment_id": segment_id, "start": start, "stop": stop}
    shards = dict(Shard.objects.filter(**chunk).values_list("stage", "file"))
    if stage in shards:
        return
    revision, segment = Revision.objects.get(pk=revision_id), Segment.objects.get(pk=segment_id)
    shard = Shard(revision=revision, segment=segment, stage=stage, start=start, stop=stop)
    signals, device = (
        _from_table(work, shard) if revision.model.is_table else _from_weights(work, shard, shards)
    )
    file = files.save(f"signals/{revision_id}", store.to_bytes(signals))
    with work.atomic():
        _, created = Shard.objects.get_or_create(
            **chunk, stage=stage, defaults={"file": file, "device": device}
        )
        if not created:
            files.delete_on_commit(file)


def _from_weights(work: Work, shard: Shard, stored: dict[str, str]) -> tuple[Signals, str]:
    """With the device. `stored` has the files of the chunk's other stages."""
    name, options = split_stage(shard.stage)
    earlier = store.from_bytes(files.read(stored[BUILDS_ON[name]])) if name in BUILDS_ON else {}
    classifier = classifier_of(shard.revision, precision=settings.PRECISION, **options)
    score = partial(
        run_stages,
        [name],
        classifier,
        precision=settings.PRECISION,
        limits=settings.POOL_LIMITS,
        on_scored=work.count,
    )
    images = images_between(shard.segment.pool_id, shard.start, shard.stop)
    return signals_of(work, images, score, earlier), str(classifier.device)


def _from_table(work: Work, shard: Shard) -> tuple[Signals, str]:
    """Each addition of rows makes a revision, so the one before gives what the pixels showed."""
    revision, pool, looks = shard.revision, shard.segment.pool, None
    alike = Shard.objects.filter(segment=shard.segment, stage=shard.stage, start=shard.start)
    earlier = alike.filter(revision__model=revision.model, revision__number__lt=revision.number)
    last = earlier.order_by("revision__number").last()
    if shard.stage == "sketch" and last:
        stored = store.from_bytes(files.read(last.file))
        looks = {name: stored[name] for name in LOOKS}
    elif shard.stage == "sketch":
        images = images_between(pool.pk, shard.start, shard.stop)
        looks = signals_of(work, images, lambda x, _: looks_of_files(x, settings.POOL_LIMITS), {})
    if last:
        with work.atomic():  # The last stays, as its queues rank by it until this one is whole.
            outdated = earlier.filter(revision__number__lt=last.revision.number)
            files.delete_on_commit(*outdated.values_list("file", flat=True))
            outdated.delete()
    entries = pool.entries.filter(index__gte=shard.start, index__lt=shard.stop)
    given = Given(*given_for(revision, entries))
    return table_signals(given, len(revision.class_ids), looks), "cpu"
