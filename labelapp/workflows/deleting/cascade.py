"""The rows and files that go with a deleted row. Django's collector finds them."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import Model, QuerySet
from django.db.models.deletion import Collector

from labelapp.base import files
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Entry, Pool
from labelapp.workflows.deleting.storage import FOLDERS, folders_of

BATCH = 900  # under SQLite's least limit on a query's variables


class _Collector(Collector):
    """Passes over a pool's entries, which may be millions."""

    def related_objects(self, kind: Any, fields: Any, rows: Any) -> QuerySet[Any]:
        found = super().related_objects(kind, fields, rows)
        return found.none() if kind is Entry and isinstance(rows[0], Pool) else found


class Cascade:
    def __init__(self, rows: Sequence[Model]) -> None:
        self._is_of_pools = isinstance(rows[0], Pool)
        self._collector: Any = (_Collector if self._is_of_pools else Collector)(DEFAULT_DB_ALIAS)
        self._collector.collect(rows)

    def delete(self) -> None:
        """Given pools, it leaves them and their entries for `erasing`."""
        if self._is_of_pools:
            self._collector.data[Pool].clear()
        self._collector.delete()

    def deletes_any(self, kind: type[Model]) -> bool:
        return any(rows.exists() for rows in self._rows(kind))

    def own_jobs(self) -> set[int]:
        """Those that a deleted row points to."""
        return {
            pk
            for kind in self._kinds()
            for field in kind._meta.concrete_fields
            if field.related_model is Job
            for pk in self._values(kind, field.name)
        }

    def paths(self) -> list[str]:
        """The stored files that deleted rows name, and the folders that are named after them."""
        paths: list[str] = []
        for kind in self._kinds():
            for field in files.name_fields(kind):
                paths += self._values(kind, field)
            for pk in self._values(kind, "pk") if kind in FOLDERS else ():
                paths += folders_of(kind, pk)
        return paths

    def deleted_ids(self, kind: type[Model]) -> set[int]:
        return set(self._values(kind, "pk"))

    def affected_ids(self, kind: type[Model]) -> set[int]:
        """Of the rows that are deleted, or that lose a row which they point to."""
        found = self.deleted_ids(kind)
        for (field, _), batches in self._collector.field_updates.items():
            # A version that loses its parent is otherwise the same.
            if field.model is kind and field.related_model is not kind:
                found.update(row.pk for rows in batches for row in rows)
        return found

    def _kinds(self) -> set[type[Model]]:
        return {*self._collector.data, *(rows.model for rows in self._collector.fast_deletes)}

    def _rows(self, kind: type[Model]) -> Iterator[QuerySet[Any]]:
        yield from (rows for rows in self._collector.fast_deletes if rows.model is kind)
        ids = [row.pk for row in self._collector.data.get(kind, ())]
        for start in range(0, len(ids), BATCH):
            yield kind._base_manager.filter(pk__in=ids[start : start + BATCH])

    def _values(self, kind: type[Model], field: str) -> Iterator[Any]:
        for rows in self._rows(kind):
            yield from filter(None, rows.values_list(field, flat=True))
