"""Reads images back out of their packs."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from labelapp.base import files
from labelapp.core.pools.models import Image
from prioritization.images.decoding import decode_images

PIXELS_PER_BATCH = 100_000_000  # bounds memory when a chunk holds large photographs

_Place = tuple[str, int, int]  # a pack, an offset and a length


def image_bytes(image: Image) -> bytes:
    return files.read(image.pack.file, image.offset, image.length)


def images_between(pool_id: int, start: int, stop: int) -> QuerySet[Image]:
    """The images of entries start to stop, in order."""
    return Image.objects.filter(
        entries__pool_id=pool_id, entries__index__gte=start, entries__index__lt=stop
    ).order_by("entries__index")


def decoded_batches(
    images: QuerySet[Image], *, at_least: int | None = None
) -> Iterator[list[np.ndarray]]:
    """The pixels of these images, in order. For `at_least`, see `decode_image`."""
    for batch in file_batches(images):
        yield decode_images(batch, settings.POOL_LIMITS, at_least=at_least)


def file_batches(images: QuerySet[Image], most: int | None = None) -> Iterator[list[bytes]]:
    """The files of these images, in order, as many at a time as may be decoded together."""
    batch: list[_Place] = []
    pixels = 0
    rows = images.values_list("pack__file", "offset", "length", "width", "height")
    for pack, offset, length, width, height in list(rows):
        if batch and (len(batch) == most or pixels + width * height > PIXELS_PER_BATCH):
            yield _read(batch)
            batch, pixels = [], 0
        batch.append((pack, offset, length))
        pixels += width * height
    yield _read(batch)


def _read(places: list[_Place]) -> list[bytes]:
    return [
        content
        for pack, run in groupby(places, key=lambda place: place[0])
        for content in files.read_parts(pack, [place[1:] for place in run])
    ]
