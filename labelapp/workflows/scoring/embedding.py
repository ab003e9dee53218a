"""Embeds images for the second opinion and for searches, in inference workers only."""

import time
from collections.abc import Sequence

import numpy as np
from django.conf import settings
from django.db.models import Q

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.classifiers.encoders import load_either, load_encoder
from labelapp.core.jobs import devices
from labelapp.core.jobs.models import Job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.content import file_batches
from labelapp.core.pools.models import Image, Pool
from labelapp.core.ranking.models import Embedding, EmbeddingPack, Queue
from labelapp.core.ranking.second_opinion import entries_to_embed
from labelapp.workflows.queues.services import rescore
from prioritization.classifiers.devices import describe_device
from prioritization.classifiers.precision import FULL
from prioritization.errors import InputError
from prioritization.signals import store

_COUNTED_AT_ONCE = 2  # batches


def embed_chunk(
    work: Work,
    *,
    encoder: str,
    pool_id: int,
    indices: Sequence[int] = (),
    start: int = 0,
    stop: int = 0,
) -> None:
    """The entries at `indices`, or else those from `start` to `stop`."""
    drop_outdated(work, encoder)
    pool = Pool.objects.get(pk=pool_id)
    chosen = Q(index__in=indices) if indices else Q(index__gte=start, index__lt=stop)
    entries = entries_to_embed(encoder, pool).filter(chosen)
    ids = sorted(set(entries.values_list("image", flat=True)))
    if not ids:
        return
    model = load_either(encoder)
    _refuse_a_changed_encoder(encoder, model.width, pool.project_id)
    devices.record(describe_device(model.device), FULL)
    began = time.perf_counter()
    parts = []
    lost: list[int] = []
    images = Image.objects.filter(pk__in=ids).order_by("id")
    for batch in file_batches(images, _COUNTED_AT_ONCE * model.batch_size, lost=lost):
        parts.append(model.embed_files(batch, settings.POOL_LIMITS))
        work.count(len(batch))
    if not parts:
        return
    vectors, ids = np.concatenate(parts), np.delete(ids, lost).tolist()
    seconds = time.perf_counter() - began
    with files.deleted_on_error() as written:
        content = store.to_bytes({"embedding": vectors})
        written.append(files.save(f"embeddings/{pool.project_id}", content))
        with work.atomic():
            pack = EmbeddingPack.objects.create(
                project_id=pool.project_id,
                encoder=encoder,
                file=written[0],
                count=len(ids),
                width=vectors.shape[1],
                seconds=seconds,
            )
            rows = [
                Embedding(image_id=image, encoder=encoder, pack=pack, row=row)
                for row, image in enumerate(ids)
            ]
            Embedding.objects.bulk_create(rows, ignore_conflicts=True)


def drop_outdated(work: Work, encoder: str, planned_next: Queue | None = None) -> None:
    """Outdated embeddings go, and their queues have them computed again."""
    project_id = work.job.project_id
    packs = EmbeddingPack.objects.filter(project=project_id, encoder=encoder, is_outdated=True)
    if not packs.exists():
        return
    load_encoder(encoder)  # They stay in use for as long as nothing can replace them.
    with work.atomic():
        lock_project(project_id)
        if names := list(packs.values_list("file", flat=True)):
            files.delete_on_commit(*names)
            packs.delete()
            is_alive = Q(ranker__isnull=False) | Q(job__state__in=Job.ACTIVE)
            queues = Queue.objects.filter(is_alive, project=project_id, encoder=encoder)
            rescore([queue for queue in queues if queue != planned_next])


def _refuse_a_changed_encoder(encoder: str, width: int, project_id: int) -> None:
    """Stored embeddings are used for good, so ones that would break a retrain must not get in."""
    earlier = EmbeddingPack.objects.filter(project_id=project_id, encoder=encoder).first()
    if earlier and earlier.width != width:
        raise InputError(
            f"The encoder {encoder} has changed since it was last used. Give the new one a "
            "folder of its own."
        )
