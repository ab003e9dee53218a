"""Derives labels from answers, and moves what follows from them. Every new answer ends here.

The caller has locked the images, or their whole project.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from labelapp.base import sql
from labelapp.core.labeling import gold
from labelapp.core.labeling.models import VERDICTS, Label, Lease, Purpose
from labelapp.core.ranking import arrays
from prioritization.labels import NO_CLASS, UNLABELLED, is_bug
from prioritization.statistics.consensus import Unsettled, consensus

_STATES = {Unsettled.UNANSWERED: Label.State.WITHDRAWN, Unsettled.DISPUTED: Label.State.DISPUTED}
_ANSWERS = sql.json_rows(
    'id, user_id, item_id, queue_id, "position", purpose, outcome, category_id, supersedes_id',
    "labeling_answer WHERE image_id = image.id",
)
_COUNTED = 'queue.id, tally.predictions_file, entry."index"'
# The sum keeps a planner whose statistics are old from walking the pool.
_TALLIES = """pools_entry entry CROSS JOIN ranking_queue queue CROSS JOIN labeling_tally tally
    WHERE entry.image_id = image.id AND queue.pool_id = entry.pool_id + 0
    AND tally.queue_id = queue.id AND tally.predictions_file = (
        SELECT predictions_file FROM ranking_ranker WHERE id = queue.ranker_id)"""
_COUNTED_IN = sql.json_rows(_COUNTED, _TALLIES)
_COUNTED_LABELS = f"""
    SELECT image.id, label.state, label.category_id, {_COUNTED}
    FROM pools_image image LEFT JOIN labeling_label label ON label.image_id = image.id
    CROSS JOIN {_TALLIES} AND image.id IN (:images)
"""
_HISTORIES = f"""
    SELECT image.id, label.state, label.category_id, {_ANSWERS}, {_COUNTED_IN},
        (SELECT 1 FROM labeling_secondrequest WHERE image_id = image.id) IS NOT NULL
        OR (SELECT 1 FROM pools_entry entry WHERE image_id = image.id AND (
            (SELECT 1 FROM labeling_audit WHERE entry_id = entry.id LIMIT 1) IS NOT NULL OR
            (SELECT 1 FROM labeling_requestedentry WHERE entry_id = entry.id LIMIT 1) IS NOT NULL
        ) LIMIT 1) IS NOT NULL
    FROM pools_image image LEFT JOIN labeling_label label ON label.image_id = image.id
    WHERE image.id IN (:images)
"""
_STORE_LABELS = """
    INSERT INTO labeling_label (image_id, state, category_id, item_id, purpose) {}
    ON CONFLICT (image_id) DO UPDATE SET state = excluded.state,
        category_id = excluded.category_id, item_id = excluded.item_id, purpose = excluded.purpose
"""
_IMPORTED_LABELS = """
    SELECT image_id, outcome, category_id, item_id, purpose FROM labeling_answer answer
    WHERE image_id IN (:images) AND purpose = 'import' AND outcome <> 'undo'
        AND (SELECT id FROM labeling_answer WHERE supersedes_id = answer.id) IS NULL
    ORDER BY image_id
"""


class AnswerRow(NamedTuple):
    id: int  # 0 until it is stored
    user_id: int
    item_id: int | None
    queue_id: int | None
    position: int | None
    purpose: str
    outcome: str
    category_id: int | None
    supersedes_id: int | None


class Counted(NamedTuple):
    """An entry of the image, in a queue that keeps count of its bugs."""

    queue_id: int
    predictions_file: str
    entry_index: int


@dataclass(frozen=True)
class History:
    image_id: int
    state: str | None  # of its label as stored
    category_id: int | None
    answers: list[AnswerRow]  # the oldest first
    counted_in: list[Counted]
    was_asked_for: bool  # by an audit, a sample or a request for a second answer


class Count(NamedTuple):
    bugs: int
    since_retrain: int


def settle(image_ids: Collection[int]) -> None:
    """For answers that are stored already."""
    if not image_ids:
        return
    changes: Counter[int] = Counter()
    for of_image in store_labels(histories_of(image_ids).values()).values():
        changes.update(of_image)
    for queue_id, change in sorted(changes.items()):
        move_tally(queue_id, bugs=change)


def settle_imported(classes: Mapping[int, int | None]) -> None:
    """`settle`, several times faster, for images that no person has ever judged.

    Each has one standing verdict, an import's, which gives this class id or none of these.
    """
    if not (images := list(classes)):
        return
    changes: Counter[int] = Counter()
    for image, state, category, *counted in sql.run(_COUNTED_LABELS, images=images):
        old, new = label_code(state, category), classes[image] or NO_CLASS
        entry = Counted(*counted)
        changes[entry.queue_id] += _change_in_bugs(entry, old, new)
    sql.run(_STORE_LABELS.format(_IMPORTED_LABELS), images=images)
    _end_leases([], images, [])
    _set_requests(images, [])
    gold.offer(images, Purpose.IMPORT)
    for queue_id, change in sorted(changes.items()):
        move_tally(queue_id, bugs=change)


def histories_of(image_ids: Collection[int]) -> dict[int, History]:
    """In the order given, which is the order in which new labels get their ids."""
    found = {
        image: History(
            image,
            state,
            category,
            [AnswerRow(*each) for each in sorted(sql.rows_in(answers))],
            [Counted(*each) for each in sql.rows_in(counted)],
            was_asked_for,
        )
        for image, state, category, answers, counted, was_asked_for in sql.run(
            _HISTORIES, images=list(image_ids)
        )
    }
    return {image: found[image] for image in image_ids}


def standing_in(answers: Sequence[AnswerRow]) -> list[AnswerRow]:
    """Those not corrected or undone."""
    superseded = {answer.supersedes_id for answer in answers}
    return [answer for answer in answers if answer.id not in superseded]


def label_code(state: str | None, category_id: int | None) -> int:
    """A label, or an answer's outcome, as `is_bug` takes it."""
    return (category_id or NO_CLASS) if state in Label.SETTLED else UNLABELLED


def store_labels(
    histories: Collection[History], answered_items: Sequence[int] = ()
) -> dict[int, Counter[int]]:
    """Also ends the leases that are needless now. Returns each image's change in bugs, by queue."""
    labels, standing, changes = [], {}, defaultdict[int, Counter[int]](Counter)
    for history in histories:
        image, answers = history.image_id, history.answers
        if verdicts := _verdicts(answers):
            standing[image] = _verdicts(standing_in(answers))
            state, category = label_from(
                [(each.purpose, each.outcome, each.category_id) for each in standing[image]]
            )
            labels.append((image, str(state), category, *_finder(verdicts, standing[image])))
            old, new = label_code(history.state, history.category_id), label_code(state, category)
            for entry in history.counted_in if old != new else ():
                changes[image][entry.queue_id] += _change_in_bugs(entry, old, new)
    if labels:
        sql.run(_STORE_LABELS.format("VALUES :labels"), labels=labels)
    _stop_asking(standing, answered_items, any(each.was_asked_for for each in histories))
    for source in (Purpose.REVIEW, Purpose.IMPORT):
        if images := [x for x in standing if any(each.purpose == source for each in standing[x])]:
            gold.offer(images, source)
    return changes


def move_tally(queue_id: int, *, spent: int = 0, bugs: int = 0, verdicts: int = 0) -> Count:
    """It stays locked until the commit, so do this late, and in the order of the queues' ids."""
    moved = sql.run(
        """
        UPDATE labeling_tally SET spent = spent + :spent, bugs = bugs + :bugs,
            since_retrain = since_retrain + :verdicts
        WHERE queue_id = :queue RETURNING bugs, since_retrain,
            (SELECT successor_id FROM labeling_queuesettings own WHERE own.queue_id = :queue)
        """,
        queue=queue_id,
        spent=spent,
        bugs=bugs,
        verdicts=verdicts,
    )
    bugs, since_retrain, successor = moved[0] if moved else (0, 0, None)
    if spent and successor:
        # A switch hands on what is left of the budget, and late answers still come out of that.
        sql.run(
            """
            UPDATE labeling_queuesettings
            SET budget = CASE WHEN budget > :spent THEN budget - :spent ELSE 0 END
            WHERE queue_id = :successor AND budget IS NOT NULL
            """,
            spent=spent,
            successor=successor,
        )
    return Count(bugs, since_retrain)


def _change_in_bugs(entry: Counted, old: int, new: int) -> int:
    predicted = arrays.predicted_classes(entry)
    if entry.entry_index >= len(predicted):
        return 0
    said = int(predicted[entry.entry_index])
    return is_bug(new, said) - is_bug(old, said)


def _verdicts(answers: Sequence[AnswerRow]) -> list[AnswerRow]:
    return [each for each in answers if each.outcome in VERDICTS and each.purpose != Purpose.GOLD]


def label_from(standing: Sequence[tuple[str, str, int | None]]) -> tuple[str, int | None]:
    """A label's state and class, from the purpose, outcome and class of each standing verdict."""
    if len(standing) == 1:
        return standing[0][1:]
    result = consensus(
        [each[1:] for each in standing if each[0] != Purpose.REVIEW],
        [each[1:] for each in standing if each[0] == Purpose.REVIEW],
    )
    return (_STATES[result], None) if isinstance(result, Unsettled) else result


def _finder(verdicts: Sequence[AnswerRow], standing: Sequence[AnswerRow]) -> tuple[int | None, str]:
    """The item and the purpose that the image was found by.

    A correction, a second answer or a review keeps the image's place in the order served.
    """
    if not standing:
        return None, ""
    checks = (Purpose.SECOND, Purpose.REVIEW)
    origins = {_origin(each) for each in standing if each.purpose not in checks}
    first = next((each for each in verdicts if _origin(each) in origins), verdicts[0])
    return first.item_id, first.purpose


def _origin(answer: AnswerRow) -> tuple[int | None, str, int | None]:
    """An answer and its corrections share it, also once their item is deleted with its queue."""
    return answer.item_id, answer.purpose, answer.position


def _stop_asking(
    standing: dict[int, list[AnswerRow]], items: Sequence[int], were_asked_for: bool
) -> None:
    answered = [image for image, answers in standing.items() if answers]
    withdrawn = [image for image, answers in standing.items() if not answers]
    checked = [
        image
        for image in answered
        if len(standing[image]) > 1 or standing[image][0].purpose == Purpose.REVIEW
    ]
    _end_leases(items, answered, checked)
    if were_asked_for:
        sql.run("DELETE FROM labeling_secondrequest WHERE image_id IN (:x)", x=checked + withdrawn)
        _set_requests(list(standing), withdrawn)


def _end_leases(items: Sequence[int], answered: list[int], checked: list[int]) -> None:
    sql.run(
        f"""
        DELETE FROM labeling_lease WHERE item_id IN (:items)
            OR (slot = {Lease.FIRST_SLOT} AND image_id IN (:answered))
            OR (slot = {Lease.SECOND_SLOT} AND image_id IN (:checked))
        """,
        items=list(items),
        answered=answered,
        checked=checked,
    )


def _set_requests(images: list[int], withdrawn: list[int]) -> None:
    """Closes these images' audits and requests, but for the withdrawn ones', which it opens."""
    for table in ("labeling_audit", "labeling_requestedentry"):
        sql.run(
            f"""
            UPDATE {table}
            SET is_open = (SELECT image_id FROM pools_entry WHERE id = entry_id) IN (:withdrawn)
            WHERE entry_id IN (SELECT id FROM pools_entry WHERE image_id IN (:images))
            """,
            withdrawn=withdrawn,
            images=images,
        )
