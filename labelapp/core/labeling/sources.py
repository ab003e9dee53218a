"""Where a claim's images come from, as SQL. A claim asks the sources in the order given here.

Each gives the columns of `Pick`, and locks what it takes. It passes over an image that another
claim or an answer has locked, so people never wait for each other to choose.
"""

from typing import NamedTuple

from labelapp.base import sql
from labelapp.core.labeling.models import Lease


class Pick(NamedTuple):
    entry_id: int
    entry_index: int
    file_name: str
    image_id: int
    digest: str
    width: int
    height: int
    item_id: int  # 0 until it is served
    purpose: str
    slot: int
    reason: str | None  # None if it has yet to be read from the ranker's file
    predictions_file: str


def _none(rows: str) -> str:
    # A look-up for each image. PostgreSQL would turn NOT EXISTS into a join that reads every row.
    return f"(SELECT 1 FROM {rows} AND image_id = entry.image_id LIMIT 1) IS NULL"


# As `pools.originals.is_available`, for a row named `image`.
_AVAILABLE = """(image.pack_id IS NOT NULL OR (SELECT 1 FROM pools_original
    WHERE image_id = image.id AND state = 'present' LIMIT 1) IS NOT NULL)"""
_UNANSWERED = _none("labeling_label WHERE state <> 'withdrawn'")
# `skipper` is 0, which is no user's id, when skipped images are wanted too.
_UNSKIPPED = _none("""labeling_answer skip WHERE user_id = :skipper AND outcome = 'skip'
    AND (SELECT id FROM labeling_answer WHERE supersedes_id = skip.id) IS NULL""")
# Even an answer that was undone has shown its giver the prediction.
_NEVER_JUDGED = _none("""labeling_answer WHERE user_id = :user AND import_job_id IS NULL
    AND outcome NOT IN ('skip', 'undo')""")
_IN_POOLS = "NOT " + _none("pools_entry copy WHERE pool_id + 0 IN ({})")
# See `governing`. In a lead's queue no pool is barred, and an empty list stands for 0.
_PERMITTED = f"""(0 IN (:barred_pools) OR NOT ({_IN_POOLS.format(":barred_pools")})
    OR {_IN_POOLS.format(":open_pools")})"""
_ASSIGNEES = "SELECT 1 FROM labeling_queuesettings_assignees WHERE queuesettings_id = queue.id"
IS_ASSIGNED = f"NOT EXISTS ({_ASSIGNEES}) OR EXISTS ({_ASSIGNEES} AND user_id = :user)"
_ENTRY = """entry.id, entry."index", entry.file_name,
    image.id, image.digest, image.width, image.height"""
# Unlike JOIN, it makes SQLite read the tables in the order written.
_WITH_IMAGE = f"""CROSS JOIN pools_entry entry CROSS JOIN pools_image image
    WHERE entry.id = source.entry_id AND image.id = entry.image_id
    AND image.id NOT IN (:found) AND {_AVAILABLE}"""


def _source(
    table: str,
    where: str,
    order: str,
    *,
    purpose: str,
    reason: str = "NULL",
    slot: int = Lease.FIRST_SLOT,
) -> str:
    unleased = _none(
        f"labeling_lease WHERE ((slot = {slot} AND expires_at > :now) OR (user_id = :user "
        "AND (expires_at > :now OR queue_id = :queue)))"
    )
    return f"""SELECT * FROM (
        SELECT {_ENTRY}, 0, CAST({purpose} AS text), {slot}, CAST({reason} AS text),
            CAST(:predictions AS text)
        FROM {table} source {_WITH_IMAGE} AND {where} AND {unleased} AND {_UNSKIPPED}
            AND {_PERMITTED}
        ORDER BY {order} LIMIT :limit {sql.for_update("image", skip_locked=True)}
    ) part"""


# Also leases that have run out, while nobody else has taken their images.
HELD = f"""SELECT * FROM (
    SELECT {_ENTRY}, source.id, source.purpose, lease.slot, NULLIF(source.reason, ''),
        (SELECT predictions_file FROM ranking_ranker
            WHERE id = (SELECT ranker_id FROM ranking_queue WHERE id = source.queue_id))
    FROM labeling_lease lease CROSS JOIN labeling_item source {_WITH_IMAGE}
        AND source.id = lease.item_id AND lease.user_id = :user AND lease.queue_id = :queue
    ORDER BY lease.item_id LIMIT :limit {sql.for_update("lease", skip_locked=True)}
) part"""

_IS_OPEN = f'source.is_open AND entry."index" < :scored AND {_UNANSWERED}'
REQUESTED = _source(
    "labeling_requestedentry",
    f"source.queue_id = {{queue:d}} AND source.purpose <> 'slice' AND {_IS_OPEN}",
    "source.id",
    purpose="source.purpose",
)


def _seconds(requests: str) -> str:
    # Two ranges of the index, so that the person's own backlog is never read.
    return " UNION ALL ".join(
        _source(
            requests,
            f"""source.queue_id = {{queue:d}} AND first_user_id {side} :user
                AND entry."index" < :scored AND {_NEVER_JUDGED}""",
            "first_user_id, source.id",
            purpose="'second'",
            slot=Lease.SECOND_SLOT,
        )
        for side in "><"
    )


SECOND = _seconds("labeling_secondrequest")
# Those that a lead's queue asks for, as entries of the pool of a queue that it governs.
GOVERNORS_SECOND = _seconds("""(SELECT request.id, queue_id, first_user_id, own.id AS entry_id
    FROM labeling_secondrequest request CROSS JOIN pools_entry own
    WHERE own.image_id = request.image_id AND own.pool_id + 0 = :pool)""")
# Those just drawn, and those that were skipped or abandoned: an open one widens the interval.
AUDITS = _source(
    "labeling_audit", f"source.pool_id = :pool AND {_IS_OPEN}", "source.id", purpose="'audit'"
)
SLICE = _source(
    "labeling_requestedentry",
    f"source.queue_id = :queue AND source.purpose = 'slice' AND {_IS_OPEN}",
    "source.id",
    purpose="source.purpose",
)
RANKED = _source(
    "ranking_candidate",
    f"source.queue_id = :queue AND {_UNANSWERED}",
    'source."rank"',
    purpose=":purpose",
    reason="source.reason",
)

# Of some gold images, by id. Any number of people may be tested on one at once, each in a slot.
GOLD = f"""
    SELECT source.id, {_ENTRY}, 0, 'gold',
        (SELECT COALESCE(MAX(slot) + 1, {Lease.GOLD_SLOTS_FROM}) FROM labeling_lease
            WHERE image_id = image.id AND slot >= {Lease.GOLD_SLOTS_FROM}),
        NULL, :predictions
    FROM labeling_goldimage source {_WITH_IMAGE} AND source.id IN (:window)
        AND entry."index" < :scored AND {_NEVER_JUDGED} AND {_UNSKIPPED} AND {_PERMITTED}
        AND {_none("labeling_lease WHERE user_id = :user")}
        AND NOT {_none("labeling_label WHERE state IN ('class', 'none_of_these')")}
"""

_CAN_BE_SHOWN = f"(SELECT {_AVAILABLE} FROM pools_image image WHERE id = entry.image_id)"
_LEFT = f"""
    EXISTS (SELECT 1 FROM ranking_candidate entry
        WHERE queue_id = :queue AND {_UNANSWERED} AND {_PERMITTED} AND {{also}})
    OR EXISTS (SELECT 1 FROM labeling_secondrequest entry WHERE queue_id IN (:queues)
        AND (first_user_id < :user OR first_user_id > :user) AND {_NEVER_JUDGED} AND {{also}})
"""
_IS_OWN = f"NOT {_none('labeling_lease WHERE user_id = :user AND expires_at > :now')}"
# Whether there is work for this person once it is let go of, and whether they hold any of it.
ANY_LEFT = f"SELECT {_LEFT.format(also=_CAN_BE_SHOWN)}, {_LEFT.format(also=_IS_OWN)}"

# These two read a whole pool, and are only for a governed queue from which images are kept back.
_TO_ASK = f'pools_entry entry WHERE pool_id = :pool AND "index" < :scored AND {_UNANSWERED}'
FIRST_BARRED = f"SELECT image_id FROM {_TO_ASK} AND NOT {_PERMITTED} LIMIT 1"
PERMITTED_OUTSIDE_HEAD = f"""
    SELECT "index", id, image_id FROM {_TO_ASK} AND {_PERMITTED}
        AND {_none("ranking_candidate WHERE queue_id + 0 = :queue")}
"""
