"""A pool's stored columns, each as its cells and as the values that they are binned to."""

import functools
import json
import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from django.db import transaction

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.metadata.models import StoredColumn
from labelapp.core.pools.models import Pool
from prioritization.errors import InputError
from prioritization.exchange.binning import NO_VALUE, Column, binned
from prioritization.exchange.metadata_tables import Cells
from prioritization.signals import store

MOST_VALUES = 10_000
EXIF_DATE, EXIF_CAMERA = EXIF_COLUMNS = ("exif_date", "exif_camera")
_CODE = np.dtype("<i2")
_NO_CELLS = Cells([], np.zeros(0, np.int32))


class TooManyValues(InputError):
    def __init__(self, name: str) -> None:
        super().__init__(
            f"The column {name!r} was left out, since more than {MOST_VALUES:,} different values "
            "make no slices."
        )


def with_cells(pool: Pool, name: str, cells: Cells, written: list[str]) -> StoredColumn:
    """The column once these cells have joined it, for `save_columns`. Its file joins `written`."""
    earlier = pool.columns.filter(name=name).values_list("cells_file", flat=True).first()
    cells = cells.laid_over(_cells_in(earlier) if earlier else _NO_CELLS)
    column = binned(name, *cells)
    if len(column.values) > MOST_VALUES:
        raise TooManyValues(name)
    texts = np.frombuffer(json.dumps(cells.texts).encode(), np.uint8)
    content = zlib.compress(store.to_bytes({"texts": texts, "codes": cells.codes}), 1)
    written.append(files.save("metadata", content))
    return StoredColumn(
        pool=pool,
        name=name,
        cells_file=written[-1],
        kind=column.kind,
        doubt=column.doubt,
        values=column.values,
        codes=zlib.compress(column.codes.astype(_CODE).tobytes(), 1),
        images=int(np.not_equal(column.values, NO_VALUE)[column.codes].sum()),
    )


def save_columns(columns: Iterable[StoredColumn]) -> None:
    """In a transaction. Each keeps its place among the pool's columns."""
    for column in columns:
        same = StoredColumn.objects.filter(pool=column.pool_id, name=column.name)
        for column.pk, earlier in same.values_list("pk", "cells_file"):
            files.delete_on_commit(earlier)
        column.save()


@transaction.atomic
def delete_column(pool: Pool, name: str) -> None:
    lock_project(pool.project_id)
    rows = pool.columns.filter(name=name).exclude(name__in=EXIF_COLUMNS)
    if not (stored := list(rows.values_list("cells_file", flat=True))):
        raise InputError(f"No table has given {pool.title} a column {name!r}.")
    files.delete_on_commit(*stored)
    rows.delete()


def stored_column(pool: Pool, name: str, size: int) -> Column:
    """Of the first `size` entries. Those that came after its last row have no value."""
    file = pool.columns.filter(name=name).values_list("cells_file", flat=True).first()
    column = _column(pool.pk, name, file)
    if (later := size - len(column.codes)) <= 0:
        return replace(column, codes=column.codes[:size])
    values = list(dict.fromkeys([*column.values, NO_VALUE]))
    codes = np.pad(column.codes, (0, later), constant_values=values.index(NO_VALUE))
    return replace(column, codes=codes, values=values)


@functools.lru_cache(maxsize=64)  # two bytes an entry
def _column(pool_id: int, name: str, cells_file: str | None) -> Column:
    """Each change of a column gives it another `cells_file`."""
    for row in StoredColumn.objects.filter(pool=pool_id, name=name):
        codes = np.frombuffer(zlib.decompress(row.codes), _CODE)
        return Column(codes, row.values, row.kind, row.doubt)  # type: ignore[arg-type]
    return Column(np.zeros(0, _CODE), [])  # It has just been deleted.


def _cells_in(file: str) -> Cells:
    stored = store.from_bytes(zlib.decompress(files.read(file)))
    return Cells(json.loads(stored["texts"].tobytes()), stored["codes"])
