"""The SQL with which a claim reads its queue and records its items. `sources` finds the images."""

from typing import NamedTuple

from labelapp.base import sql
from labelapp.core.labeling import audits, sources
from labelapp.core.labeling.models import Lease

# Up to this many classes come with a call's first statement. Of more, it looks up those it needs.
CLASSES_AT_HAND = 100
_CLASSES = f"""(SELECT "position", id, name FROM projects_category
    WHERE project_id = queue.project_id ORDER BY name LIMIT {CLASSES_AT_HAND + 1}) at_hand"""
# What a claim and an answer both read first. `claiming.admit` takes these three columns.
ACCESS = f"""
    EXISTS (SELECT 1 FROM projects_membership
        WHERE project_id = queue.project_id AND user_id = :user),
    (SELECT archived_at IS NOT NULL FROM projects_project WHERE id = queue.project_id),
    {sql.json_rows('"position", id, name', _CLASSES)}
"""
_BACKLOGS = sql.json_rows(
    """queue_id,
    (SELECT 1 FROM labeling_requestedentry WHERE queue_id = own.queue_id AND is_open LIMIT 1),
    (SELECT 1 FROM labeling_secondrequest WHERE queue_id = own.queue_id LIMIT 1)""",
    "labeling_queuesettings own WHERE own.queue_id = :queue OR own.successor_id = :queue",
)
QUEUE = f"""
    SELECT {ACCESS}, queue.id, queue.pool_id, queue.kind,
        COALESCE(queue.audit_share, {audits.DEFAULT_SHARE}), queue.head_end,
        queue.head_is_whole, COALESCE(ranker.version, 0), ranker.predictions_file,
        options.state, options.successor_id, options.show_prediction, options.budget,
        options.gold_share,
        options.second_for_bugs AND options.bugs_judged_on <> ranker.predictions_file,
        {sources.IS_ASSIGNED}, options.is_governed, {_BACKLOGS}
    FROM ranking_queue queue
    LEFT JOIN ranking_ranker ranker ON ranker.id = queue.ranker_id
    LEFT JOIN labeling_queuesettings options ON options.queue_id = queue.id
    WHERE queue.id = :queue
"""
# Claims that run at the same moment can give their items the same positions.
ADD_ITEMS = f"""
    INSERT INTO labeling_item (queue_id, user_id, ranker_version, served_at, entry_id, purpose,
        reason, "position")
    SELECT queue.id, :user, :version, :now, column1, column2, column3, queue.served + column4
    FROM ranking_queue queue, (VALUES :rows) picks
    WHERE queue.id = :queue
        AND NOT EXISTS (
            SELECT 1 FROM labeling_label WHERE image_id IN (:firsts) AND state <> 'withdrawn')
        AND NOT EXISTS (SELECT 1 FROM labeling_lease WHERE expires_at > :now AND (
            (slot = {Lease.FIRST_SLOT} AND image_id IN (:firsts))
            OR (slot = {Lease.SECOND_SLOT} AND image_id IN (:seconds))))
    ORDER BY column4 RETURNING entry_id, id
"""
COUNT_ITEMS = """
    UPDATE ranking_queue SET served = served + :count, opened_at_label = CASE
        WHEN served > 0 THEN opened_at_label
        ELSE (SELECT COALESCE(MAX(id), 0) FROM labeling_label) END
    WHERE id = :queue
"""


class QueueRow(NamedTuple):
    queue_id: int
    pool_id: int
    kind: str
    audit_share: float
    head_end: int
    head_is_whole: bool
    ranker_version: int  # 0 until it has been ranked
    predictions_file: str
    state: str | None  # None until the queue has settings
    successor_id: int | None
    show_prediction: bool
    budget: int | None
    gold_share: float
    seconds_are_stale: bool
    is_assigned: bool
    is_governed: bool
    backlogs: str  # of this queue, and of those that it serves for since a switch
