"""Stores content that a project lacks, keeping the transaction short."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db import connection, models

from labelapp.base import files
from labelapp.core.pools.models import Image, Pack
from prioritization.images.pools import PoolImage


class Packed(NamedTuple):
    digests: list[str]
    file: str  # empty without digests


def pack_new_images(project_id: int, by_digest: dict[str, PoolImage], written: list[str]) -> Packed:
    """Before the transaction, since writing a pack, to a bucket above all, may take seconds."""
    known = _ids(project_id, by_digest)
    return _pack(
        project_id, [file for file in by_digest.values() if file.digest not in known], written
    )


def store_images(
    project_id: int,
    by_digest: dict[str, PoolImage],
    written: list[str],
    early: Packed | None = None,
) -> dict[str, int]:
    """Ids by digest. Content that the project lacks goes into a new pack, noted in `written`."""
    ids = _ids(project_id, by_digest)
    new = [file for digest, file in by_digest.items() if digest not in ids]
    if early and early.digests != [file.digest for file in new]:  # Another job came between.
        files.delete_on_commit(early.file)
        early = None
    if not new:
        return ids
    packed = early or _pack(project_id, new, written)
    pack = Pack.objects.create(project_id=project_id, file=packed.file)
    rows, offset = [], 0
    for file in new:
        length = len(file.data)
        rows.append((project_id, file.digest, pack.pk, offset, length, file.width, file.height))
        offset += length
    columns = ("project_id", "digest", "pack_id", "offset", "length", "width", "height")
    insert_rows(Image, columns, rows)
    return ids | dict(pack.images.values_list("digest", "id"))


def insert_rows(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[tuple[int | str, ...]]
) -> None:
    """`bulk_create` would spend most of the transaction on building objects and SQL."""
    table, *names = map(connection.ops.quote_name, (model._meta.db_table, *columns))
    marks = ", ".join(["%s"] * len(names))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})", rows)


def _ids(project_id: int, digests: Iterable[str]) -> dict[str, int]:
    known = Image.objects.filter(project_id=project_id, digest__in=list(digests))
    return dict(known.values_list("digest", "id"))


def _pack(project_id: int, new: list[PoolImage], written: list[str]) -> Packed:
    if not new:
        return Packed([], "")
    written.append(files.save(f"packs/{project_id}", b"".join(file.data for file in new)))
    return Packed([file.digest for file in new], written[-1])
