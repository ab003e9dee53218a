"""Locks that keep one project's writers apart on PostgreSQL. SQLite has one writer anyway.

Each lasts until the transaction ends. Take them before any row, and nothing can deadlock:

1. `lock_jobs`, by whatever changes a job or its steps.
2. `lock_project`, by whatever changes what a claim or an answer reads. Claims and answers share
   this one, and then lock only the images that they touch.
"""

from django.db import connection

JOBS, PROJECT, PERSON = 1, 2, 3  # the first half of an advisory lock's key


def lock_jobs(project_id: int) -> None:
    """Keeps out the project's other writers, except claims and answers."""
    _take(f"pg_advisory_xact_lock({JOBS}, {project_id:d})")


def lock_project(project_id: int) -> None:
    """Keeps out all of the project's other writers."""
    _take(*(f"pg_advisory_xact_lock({kind}, {project_id:d})" for kind in (JOBS, PROJECT)))


def _take(*calls: str) -> None:
    if not connection.in_atomic_block:
        raise RuntimeError("A lock outside a transaction would end at once.")
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {', '.join(calls)}")
