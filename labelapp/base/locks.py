"""Locks that keep writers apart on PostgreSQL. SQLite has one writer anyway.

Each lasts until the transaction ends. Take them before any row, and in this order:

1. `lock_accounts`, by whatever changes who can sign in. No project's work needs it.
2. `lock_jobs`, by whatever changes a job, its steps or a queue's head.
3. `lock_project`, by whatever changes what a claim or an answer reads.
4. `lock_desk`, by a claim or an answer. Any number of people hold it at once.
"""

from collections.abc import Sequence

from django.db import connection

from labelapp.base import sql

_JOBS, _PROJECT, _ACCOUNTS = 1, 2, 3  # the first half of an advisory lock's key

_DESK = f"""
    SELECT pg_advisory_xact_lock_shared({_PROJECT}, CAST(project_id AS integer)),
        pg_advisory_xact_lock((project_id << 32) | :user)
    FROM ranking_queue WHERE id = :queue
"""
# PostgreSQL works out the first condition once, before it reads any image.
_DESK_AND_IMAGES = f"""
    SELECT id FROM pools_image image
    WHERE (SELECT COUNT(*) FROM ({_DESK}) desk) > 0 AND id IN (
        SELECT image_id FROM labeling_item item JOIN pools_entry entry ON entry.id = entry_id
        WHERE item.id IN (:items) AND user_id = :user)
    ORDER BY id {sql.for_update("image")}
"""


def lock_accounts() -> None:
    _take("SELECT pg_advisory_xact_lock(:accounts, 0)", accounts=_ACCOUNTS)


def lock_jobs(project_id: int) -> None:
    """Keeps out the project's other writers, except claims and answers."""
    _take("SELECT pg_advisory_xact_lock(:jobs, :id)", jobs=_JOBS, id=project_id)


def lock_project(project_id: int) -> None:
    """Keeps out all of the project's other writers."""
    both = "SELECT pg_advisory_xact_lock(:jobs, :id), pg_advisory_xact_lock(:project, :id)"
    _take(both, jobs=_JOBS, project=_PROJECT, id=project_id)


def lock_desk(user_id: int, queue_id: int, item_ids: Sequence[int] = ()) -> None:
    """Keeps out `lock_project`, the person's other requests, and others on these items' images."""
    statement = _DESK_AND_IMAGES if item_ids else _DESK
    _take(statement, user=user_id, queue=queue_id, items=list(item_ids))


def _take(statement: str, **values: object) -> None:
    if not connection.in_atomic_block:
        raise RuntimeError("A lock outside a transaction would end at once.")
    if sql.IS_POSTGRESQL:
        sql.run(statement, **values)
