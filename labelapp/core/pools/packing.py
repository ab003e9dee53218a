"""Stores content that a project lacks, keeping the transaction short."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.db import connection, models

from labelapp.base import files
from labelapp.base.transactions import do_outside
from labelapp.core.pools.models import Image, Pack
from prioritization.images.pools import PoolImage


def store_images(
    project_id: int, by_digest: dict[str, PoolImage], written: list[str]
) -> dict[str, int]:
    """Ids by digest, in a `repeatable` transaction that has locked the project.

    Content that the project lacks goes into a new pack, which is noted in `written`.
    """
    ids = _ids(project_id, by_digest)
    new = [file for digest, file in by_digest.items() if digest not in ids]

    def write() -> str:
        written.append(files.save(f"packs/{project_id}", b"".join(file.data for file in new)))
        return written[-1]

    name = do_outside(tuple(file.digest for file in new), write) if new else ""
    files.delete_on_commit(*set(written) - {name})  # if another job came between two attempts
    if not new:
        return ids
    pack = Pack.objects.create(project_id=project_id, file=name)
    rows, offset = [], 0
    for file in new:
        length = len(file.data)
        rows.append((project_id, file.digest, pack.pk, offset, length, file.width, file.height))
        offset += length
    columns = ("project_id", "digest", "pack_id", "offset", "length", "width", "height")
    insert_rows(Image, columns, rows)
    return ids | dict(pack.images.values_list("digest", "id"))


def insert_rows(
    model: type[models.Model], columns: Sequence[str], rows: Sequence[tuple[Any, ...]]
) -> None:
    """`bulk_create` would spend most of the transaction on building objects and SQL."""
    table, *names = map(connection.ops.quote_name, (model._meta.db_table, *columns))
    marks = ", ".join(["%s"] * len(names))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {table} ({', '.join(names)}) VALUES ({marks})", rows)


def _ids(project_id: int, digests: Iterable[str]) -> dict[str, int]:
    known = Image.objects.filter(project_id=project_id, digest__in=list(digests))
    return dict(known.values_list("digest", "id"))
