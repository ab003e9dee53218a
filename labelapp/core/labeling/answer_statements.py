"""The SQL with which `answering` reads the items and the keys that a batch names."""

from labelapp.base import sql
from labelapp.core.labeling.claim_statements import ACCESS
from labelapp.core.labeling.succession import AT_DELETED_QUEUE, AT_QUEUE, OWN_ORPHANS

_ITEM = """
    item.id, item.queue_id, item.purpose, item."position", item.ranker_version, item.reason,
    entry.image_id, entry."index", picker.kind, ranker.predictions_file, ranker.retrain_after,
    (SELECT picker.kind = 'comparison' OR predictions_file = ranker.predictions_file
        FROM labeling_tally WHERE queue_id = picker.id),
    item.governor_id, EXISTS (SELECT 1 FROM labeling_queuesettings
        WHERE queue_id IN (picker.id, item.governor_id) AND (second_share > 0 OR second_for_bugs)),
    (SELECT gold_share > 0 FROM labeling_queuesettings WHERE queue_id = picker.id) OR (SELECT 1
        FROM labeling_item WHERE queue_id = picker.id AND purpose IN ('second', 'gold') LIMIT 1
    ) IS NOT NULL
"""
_WITH_QUEUE = """
    CROSS JOIN pools_entry entry CROSS JOIN ranking_queue picker CROSS JOIN ranking_ranker ranker
    WHERE entry.id = item.entry_id AND picker.id = item.queue_id AND ranker.id = picker.ranker_id
"""
_ITEMS = f"labeling_item item {_WITH_QUEUE} AND item.id IN (:items)"
_KEYED = sql.json_rows(
    'queue_id, "key", id',
    """labeling_answer WHERE user_id = :user AND "key" IN (:keys) AND NOT ("key" = '')
    AND queue_id IN (SELECT id FROM ranking_queue WHERE pool_id = queue.pool_id)""",
)
CONTEXT, DELETED_QUEUES_CONTEXT = (
    f"""
    SELECT {ACCESS}, queue.project_id,
        {sql.json_rows(_ITEM, f"{_ITEMS} AND {is_own}")}, {_KEYED}
    FROM {table} queue WHERE queue.id = :queue
    """
    for table, is_own in (AT_QUEUE, AT_DELETED_QUEUE)
)
# An answer whose item is deleted is known by its image, its purpose and its position.
_ORPHANS_KEYS = sql.json_rows(
    '"key"',
    """labeling_answer WHERE image_id = item.image_id AND user_id = :user AND item_id + 0 IS NULL
    AND purpose = item.purpose AND "position" = item."position" AND NOT ("key" = '')""",
)
ORPHANS = f"""
    SELECT id, purpose, "position", ranker_version, image_id, {_ORPHANS_KEYS}
    FROM {OWN_ORPHANS} AND item.id IN (:items)
"""
RESENT = f"""
    SELECT answer.id, outcome, category_id, bug_number, {_ITEM}
    FROM labeling_answer answer CROSS JOIN labeling_item item {_WITH_QUEUE}
        AND item.id = answer.item_id AND answer.id IN (:answers)
"""
