"""The columns by which a pool's entries are grouped: its tables', and those that it has anyway."""

import functools
from datetime import datetime

import numpy as np

from labelapp.core.browsing.file_names import folders_of
from labelapp.core.metadata.storing import EXIF_CAMERA, EXIF_COLUMNS, EXIF_DATE, stored_column
from labelapp.core.pools.models import Entry, Pool, Segment
from prioritization.errors import InputError
from prioritization.exchange.binning import FEW_VALUES, Column, binned

PREDICTED = "predicted"  # A queue's slices can be by this too.
OF_A_TABLE = "meta."  # before a column's name in an address, since that may be even `sort`
_OWN = {"folder": "Folder", "upload": "Upload", "image_size": "Image size"}
_OF_EXIF = {EXIF_DATE: "Date taken (EXIF)", EXIF_CAMERA: "Camera (EXIF)"}
RESERVED = {PREDICTED, *_OWN, *_OF_EXIF}


def column_titles(pool: Pool) -> dict[str, str]:
    """By name, with the tables' first. One of EXIF is there once an image is known to have it."""
    stored = list(pool.columns.order_by("id").values_list("name", flat=True))
    of_tables = {name: name for name in stored if name not in EXIF_COLUMNS}
    return of_tables | _OWN | {name: title for name, title in _OF_EXIF.items() if name in stored}


def column_of(pool: Pool, name: str, size: int) -> Column:
    """Of the first `size` entries."""
    match name:
        case "folder":
            codes, folders = folders_of(pool, size)
            return Column(codes, list(folders.values()))
        case "upload":
            return _uploads(uploads_of(pool, size), size)
        case "image_size":
            return _sizes(pool.pk, pool.created_at, size)
    if name not in EXIF_COLUMNS and name not in (titles := column_titles(pool)):
        raise InputError(f"{pool.title} has no column {name!r}. It has {', '.join(titles)}.")
    return stored_column(pool, name, size)


def filter_name(name: str) -> str:
    return name if name in RESERVED else OF_A_TABLE + name


def uploads_of(pool: Pool, size: int) -> list[Segment]:
    """In the order of the codes of the column `upload`."""
    segments = pool.segments.filter(is_complete=True, size__gt=0, start__lt=size)
    return list(segments.order_by("start"))


def _uploads(segments: list[Segment], size: int) -> Column:
    """A repeated name gets its upload's number, so that a later upload renames none."""
    values: dict[str, None] = {}
    for number, segment in enumerate(segments, start=1):
        name = segment.name or "Upload"
        while name in values:
            name = f"{name} ({number})"
        values[name] = None
    lengths = np.diff([*(each.start for each in segments), size])
    return Column(np.repeat(np.arange(len(segments), dtype=np.int32), lengths), list(values))


@functools.lru_cache(maxsize=8)
def _sizes(pool_id: int, created_at: datetime, size: int) -> Column:
    """A few sizes are each a value. Many are binned by their longer side."""
    entries = Entry.objects.filter(pool=pool_id, index__lt=size).order_by("index")
    seen: dict[tuple[int, int], int] = {}
    rows = entries.values_list("image__width", "image__height").iterator(10_000)
    codes = np.fromiter((seen.setdefault(each, len(seen)) for each in rows), np.int32)
    if len(seen) <= FEW_VALUES:
        return binned("", [f"{width} x {height}" for width, height in seen], codes)
    sides = binned("", [str(max(each)) for each in seen], codes)
    return Column(sides.codes, [f"{each} (longer side)" for each in sides.values], "number")
