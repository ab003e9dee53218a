"""Stores content that a project lacks, keeping the transaction short."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from django.db import connection, models

from labelapp.base import files
from labelapp.base.places.protocol import Unreachable
from labelapp.base.transactions import do_outside
from labelapp.core.pools.models import Image, Pack
from labelapp.core.pools.originals import read_originals
from prioritization.images.depth import Ranges
from prioritization.images.pools import PoolImage

_COLUMNS = ("project_id", "digest", "pack_id", "offset", "length", "width", "height")


def store_images(
    project_id: int, by_digest: dict[str, PoolImage], written: list[str]
) -> dict[str, int]:
    """Ids by digest, in a `repeatable` transaction that has locked the project.

    Content that the project lacks, or has only in place, goes into a new pack, which is noted in
    `written`.
    """
    known = list(_known(project_id, by_digest).values_list("digest", "id", "pack", "ranges"))
    ids = {digest: pk for digest, pk, *_ in known}
    packed = {digest for digest, _, pack, _ in known if pack}
    deep = [pk for _, pk, pack, ranges in known if ranges and not pack]
    new = [file for digest, file in by_digest.items() if digest not in packed]

    def write() -> tuple[str, list[int]]:
        scored: dict[int, bytes] = {}  # The upload may read deep samples in another range.
        with suppress(Unreachable):
            scored = read_originals(deep)
        parts = [scored.get(ids.get(file.digest, 0), file.data) for file in new]
        written.append(files.save(f"packs/{project_id}", b"".join(parts)))
        return written[-1], list(map(len, parts))

    name, lengths = do_outside(tuple(file.digest for file in new), write) if new else ("", [])
    files.delete_on_commit(*set(written) - {name})  # if another job came between two attempts
    if not new:
        return ids
    pack = Pack.objects.create(project_id=project_id, file=name)
    rows, offset = [], 0
    for file, length in zip(new, lengths, strict=True):
        if file.digest in ids:
            Image.objects.filter(pk=ids[file.digest]).update(
                pack=pack, offset=offset, length=length
            )
        else:
            rows.append((project_id, file.digest, pack.pk, offset, length, file.width, file.height))
        offset += length
    insert_rows(Image, _COLUMNS, rows)
    return ids | dict(pack.images.values_list("digest", "id"))


def note_images(
    project_id: int, by_digest: Mapping[str, tuple[PoolImage, Ranges | None]]
) -> dict[str, int]:
    """Like `store_images`, for content that stays in place. Each has the ranges it was read in."""
    known = _known(project_id, by_digest).values_list("digest", "id")
    ids, rows = dict(known), []
    for digest, (file, ranges) in by_digest.items():
        if digest not in ids:
            stored = json.dumps(ranges) if ranges else None
            rows.append((project_id, digest, None, 0, 0, file.width, file.height, stored))
    insert_rows(Image, (*_COLUMNS, "ranges"), rows)
    return dict(known.all())


def insert_rows(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """`bulk_create` would spend most of the transaction on building objects and SQL."""
    table, *names = map(connection.ops.quote_name, (model._meta.db_table, *columns))
    marks = ", ".join(["%s"] * len(names))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})", rows)


def _known(project_id: int, digests: Iterable[str]) -> models.QuerySet[Image]:
    return Image.objects.filter(project_id=project_id, digest__in=list(digests))
