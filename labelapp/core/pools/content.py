"""The one way to an image's bytes: out of its pack, or from its original if it stays in place."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from labelapp.base import files
from labelapp.base.errors import Conflict
from labelapp.core.pools.models import Image, Original
from labelapp.core.pools.originals import read_originals
from prioritization.images.decoding import decode_images

PIXELS_PER_BATCH = 100_000_000  # bounds memory when a chunk holds large photographs
STORED_COLUMNS = ("id", "pack__file", "offset", "length")


class Stored(NamedTuple):
    """An image's `STORED_COLUMNS`."""

    image_id: int
    pack: str | None
    offset: int
    length: int


class Unavailable(Conflict):
    def __init__(self, image_id: int) -> None:
        names = Original.objects.filter(image=image_id).values_list("name", flat=True)
        super().__init__(
            f"The file of {names.first() or 'an image'} has changed or gone. Put it back, and "
            "sync its pool."
        )
        self.image_id = image_id


def image_bytes(image: Image) -> bytes:
    stored = Stored(image.pk, image.pack.file if image.pack else None, image.offset, image.length)
    if (data := stored_bytes(stored)) is None:
        raise Unavailable(image.pk)
    return data


def stored_bytes(stored: Stored) -> bytes | None:
    """None if its file has changed or gone."""
    return _read([stored])[0]


def images_between(pool_id: int, start: int, stop: int) -> QuerySet[Image]:
    """The images of entries start to stop, in order."""
    return Image.objects.filter(
        entries__pool_id=pool_id, entries__index__gte=start, entries__index__lt=stop
    ).order_by("entries__index")


def decoded_batches(
    images: QuerySet[Image], *, at_least: int | None = None, lost: list[int] | None = None
) -> Iterator[list[np.ndarray]]:
    """The pixels of these images, in order. For `at_least`, see `decode_image`."""
    for batch in file_batches(images, lost=lost):
        yield decode_images(batch, settings.POOL_LIMITS, at_least=at_least)


def file_batches(
    images: QuerySet[Image], most: int | None = None, *, lost: list[int] | None = None
) -> Iterator[list[bytes]]:
    """The files of these images, in order, as many at a time as may be decoded together.

    One that has changed or gone raises `Unavailable`. Given a list `lost`, it is left out instead,
    and its position among the images is added to that list.
    """
    start = 0
    for batch in _batches(images, most):
        found = _read(batch)
        gaps = [at for at, data in enumerate(found) if data is None]
        if lost is not None:
            lost += (start + at for at in gaps)
        elif gaps:
            raise Unavailable(batch[gaps[0]].image_id)
        start += len(batch)
        if not gaps or len(gaps) < len(batch):
            yield [data for data in found if data is not None]


def _batches(images: QuerySet[Image], most: int | None) -> Iterator[list[Stored]]:
    batch: list[Stored] = []
    pixels = 0
    for *stored, width, height in list(images.values_list(*STORED_COLUMNS, "width", "height")):
        if batch and (len(batch) == most or pixels + width * height > PIXELS_PER_BATCH):
            yield batch
            batch, pixels = [], 0
        batch.append(Stored(*stored))
        pixels += width * height
    yield batch


def _read(images: Sequence[Stored]) -> list[bytes | None]:
    in_place = read_originals({each.image_id for each in images if each.pack is None})
    found: list[bytes | None] = []
    for pack, run in groupby(images, key=lambda each: each.pack):
        if pack is None:
            found += (in_place.get(each.image_id) for each in run)
        else:
            found += files.read_parts(pack, [(each.offset, each.length) for each in run])
    return found
