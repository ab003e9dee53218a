"""Audits: entries drawn at random, from which the pool's accuracy can be estimated."""

import hashlib
import random
from bisect import bisect_left
from collections import defaultdict

import numpy as np
from django.db.models import QuerySet

from labelapp.base import sql
from labelapp.core.labeling.models import Audit, AuditExclusion, Coverage, Label
from labelapp.core.ranking.models import Queue
from prioritization.statistics.draws import EARLY_AUDIT_SHARES, LATE_AUDIT_SHARE

GUESSES = 32
_MOST_GUESSES_PER_QUERY = 900
_chance = random.SystemRandom()

_NEVER_ANSWERED = "(SELECT 1 FROM labeling_label WHERE image_id = entry.image_id) IS NULL"
_LEFT = f'SELECT "index", id FROM pools_entry entry WHERE pool_id = :pool AND {_NEVER_ANSWERED}'
# A head that holds all of them spares the search for the last few.
_LEFT_IN_WHOLE_HEAD = f"""
    SELECT entry_id FROM ranking_candidate entry WHERE queue_id = :queue AND {_NEVER_ANSWERED}
    AND EXISTS (SELECT 1 FROM ranking_queue queue JOIN ranking_ranker r ON r.id = ranker_id
        WHERE queue.id = :queue AND head_is_whole AND r.version = :version)
"""
_SHARE_BY_COUNT = " ".join(f"WHEN COUNT(*) < {until} THEN {x}" for until, x in EARLY_AUDIT_SHARES)
# Of a row named `queue`. Audits from before the pool grew by a tenth say too little of it to count.
DEFAULT_SHARE = f"""(
    SELECT CAST(CASE {_SHARE_BY_COUNT} ELSE {LATE_AUDIT_SHARE} END AS double precision) FROM (
        SELECT 1 FROM labeling_audit WHERE pool_id = queue.pool_id
            AND pool_size >= (SELECT size - size / 10 FROM pools_pool WHERE id = queue.pool_id)
        LIMIT {EARLY_AUDIT_SHARES[-1][0]}) recent)
"""


def audit_share(queue: Queue) -> float:
    """Of the images that the queue serves next."""
    if queue.audit_share is not None:
        return queue.audit_share
    statement = f"SELECT {DEFAULT_SHARE} FROM ranking_queue queue WHERE id = :queue"
    return sum(share for (share,) in sql.run(statement, queue=queue.pk))


def draw_audits(
    count: int,
    pool_id: int,
    size: int,
    whole_head: tuple[int, int] | None,
    left_out: np.ndarray | None = None,
) -> None:
    """Draws each uniformly from those of the pool's first `size` entries that were never answered.

    `whole_head` is a queue's id and its ranker's version, if that one's head may hold all of them.
    `left_out` masks entries that the queue cannot serve. Each audit records them.

    Leased entries take part. Leaving them out would make the population depend on answers that
    have not arrived; if one is drawn, its holder's answer serves as the audit.

    Nothing is locked, so a label that was being stored meanwhile can have an id up to `last_label`.
    Figures leave out a draw that hit such an entry, and the others are then uniform over the rest.
    """
    left, among, coverage = [], None, None
    if left_out is not None and left_out.any():
        among, coverage = ~left_out, _coverage(pool_id, ~left_out)
    if whole_head:
        left = sql.run(_LEFT_IN_WHOLE_HEAD, queue=whole_head[0], version=whole_head[1])
    drawn = [
        _any(left) or _guessed(pool_id, size, among) or _searched(pool_id, size, among)
        for _ in range(count)
    ]
    # After the draws, so that no entry with a later label was left out of them.
    [(newest,)] = sql.run("SELECT COALESCE(MAX(id), 0) FROM labeling_label")
    if rows := [(pool_id, entry, size, newest, True, coverage) for entry in drawn if entry]:
        sql.run(
            "INSERT INTO labeling_audit (pool_id, entry_id, pool_size, last_label, is_open, "
            "coverage_id) VALUES :rows",
            rows=rows,
        )


def _coverage(pool_id: int, among: np.ndarray) -> int:
    bits = np.packbits(among).tobytes()
    stored = Coverage.objects.defer("bits")
    digest = hashlib.sha256(bits).hexdigest()
    return stored.get_or_create(pool_id=pool_id, digest=digest, defaults={"bits": bits})[0].pk


def forget_labels(withdrawn: QuerySet[Label]) -> None:
    """Deletes them, so that audits and samples can draw their images again. Lock the project.

    The audits that were drawn meanwhile stay valid, as draws from the other entries.
    """
    by_pool = defaultdict(list)
    for pool, *entry in withdrawn.values_list(
        "image__entries__pool", "id", "image__entries__index"
    ):
        by_pool[pool].append(entry)
    for pool, entries in by_pool.items():
        since = Audit.objects.filter(pool_id=pool, last_label__gte=min(entries)[0])
        if not (drawn := dict(since.values_list("id", "last_label"))):
            continue
        last_labels, groups = sorted(drawn.values()), defaultdict(list)
        for label, index in entries:
            if label <= last_labels[-1]:
                groups[last_labels[bisect_left(last_labels, label)]].append(index)
        AuditExclusion.objects.bulk_create(
            AuditExclusion(pool_id=pool, from_label=first, last_audit=max(drawn), entries=indices)
            for first, indices in groups.items()
        )
    withdrawn.delete()


def _guessed(pool_id: int, size: int, among: np.ndarray | None) -> int | None:
    """Rejection sampling, for as long as it is cheaper than reading the pool."""
    indices = range(size) if among is None else np.flatnonzero(among)
    count, allowance = GUESSES, len(indices) // 4 + 1
    while count and allowance > 0:
        guesses = [int(indices[_chance.randrange(len(indices))]) for _ in range(count)]
        if hits := dict(sql.run(f'{_LEFT} AND "index" IN (:at)', pool=pool_id, at=guesses)):
            return next(hits[guess] for guess in guesses if guess in hits)
        count, allowance = min(2 * count, _MOST_GUESSES_PER_QUERY), allowance - count
    return None


def _searched(pool_id: int, size: int, among: np.ndarray | None) -> int | None:
    rows = sql.run(f'{_LEFT} AND "index" < :size', pool=pool_id, size=size)
    return _any([row for row in rows if among is None or among[row[0]]])


def _any(rows: list[tuple[int, ...]]) -> int | None:
    """The last column of a random one."""
    return _chance.choice(sorted(rows))[-1] if rows else None
