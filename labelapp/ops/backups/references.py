"""Which stored files the database names."""

from collections.abc import Iterable, Iterator

from django.db.models import Model, Q

from labelapp.base import files
from labelapp.core.jobs.models import Job


def named_files(tables: Iterable[type[Model]]) -> set[str]:
    """By a row, or by the arguments of work that is under way or can be retried."""
    names: set[str] = set()
    for table in tables:
        rows = table._base_manager
        for field in files.name_fields(table):
            names.update(filter(None, rows.values_list(field, flat=True).iterator()))
        if table._meta.label == "jobs.Step":
            names.update(_names_in(rows.values_list("arguments").iterator(100)))
        elif table._meta.label == "jobs.Job":
            alive = rows.filter(Q(state__in=Job.ACTIVE) | ~Q(unfinished_steps=[]))
            names.update(_names_in(alive.values_list("arguments", "unfinished_steps").iterator(20)))
    return names


def _names_in(values: Iterable[object]) -> Iterator[str]:
    for value in values:
        if isinstance(value, dict):
            yield from _names_in(value.values())
        elif isinstance(value, list | tuple):
            yield from _names_in(value)
        elif isinstance(value, str) and files.is_own(value):
            yield value
