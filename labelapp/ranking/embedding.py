"""Embeds images for the second opinion, in inference workers only."""

import functools
import time

import numpy as np
from django.conf import settings

from labelapp import files
from labelapp.jobs import devices
from labelapp.jobs.worker import Work
from labelapp.pools.content import decoded_batches
from labelapp.pools.models import Image, Pool
from labelapp.ranking.models import Embedding, EmbeddingPack
from labelapp.ranking.second_opinion import entries_to_embed
from prioritization.classifiers.devices import describe_device
from prioritization.classifiers.precision import FULL
from prioritization.errors import InputError
from prioritization.signals import store
from prioritization.signals.encoder import Encoder


@functools.lru_cache(maxsize=1)  # a worker keeps its encoder between chunks
def _load(name: str) -> Encoder:
    return Encoder(name, device=settings.DEVICE)


def embed_chunk(work: Work, *, encoder: str, pool_id: int, start: int, stop: int) -> None:
    pool = Pool.objects.get(pk=pool_id)
    entries = entries_to_embed(encoder, pool).filter(index__gte=start, index__lt=stop)
    ids = sorted(set(entries.values_list("image", flat=True)))
    if not ids:
        return
    model = _load(encoder)
    devices.record(describe_device(model.device), FULL)
    began = time.perf_counter()
    batches = decoded_batches(Image.objects.filter(pk__in=ids).order_by("id"))
    vectors = np.concatenate([model.embed(images) for images in batches])
    seconds = time.perf_counter() - began
    _check(vectors, encoder, pool.project_id)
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


def _check(vectors: np.ndarray, encoder: str, project_id: int) -> None:
    """Stored embeddings are used for good, so ones that would break a retrain must not get in."""
    if not np.isfinite(vectors).all():
        raise InputError(f"The encoder {encoder} gives NaN or infinite outputs. Use another.")
    earlier = EmbeddingPack.objects.filter(project_id=project_id, encoder=encoder).first()
    if earlier and earlier.width != vectors.shape[1]:
        raise InputError(
            f"The encoder {encoder} has changed since it was last used. Give the new one a "
            "folder of its own."
        )
