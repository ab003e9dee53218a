"""Stores people's answers. One is kept even if its lease has run out or its queue is gone.

A batch takes the same few statements as one answer.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from django.conf import settings
from django.http import Http404
from django.utils import timezone

from labelapp.base import sql
from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_desk, lock_project
from labelapp.base.transactions import TryAgain, repeatable
from labelapp.core.accounts.models import User
from labelapp.core.labeling import budgets, retrains, second_answers, settling, tallies, undoing
from labelapp.core.labeling.answer_statements import (
    CONTEXT,
    DELETED_QUEUES_CONTEXT,
    ORPHANS,
    RESENT,
)
from labelapp.core.labeling.claim_statements import CLASSES_AT_HAND
from labelapp.core.labeling.claiming import admit
from labelapp.core.labeling.models import VERDICTS, Item, Outcome, Purpose
from labelapp.core.labeling.settling import AnswerRow, History
from labelapp.core.labeling.succession import NOT_SERVED
from labelapp.core.projects.classes import class_ids, classes_named, classes_with_ids
from labelapp.core.projects.deleted_classes import append_class, deleted_classes_named
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError
from prioritization.labels import NO_PREDICTION_NAME, NO_ROW, UNLABELLED, is_bug


@dataclass(frozen=True)
class Submission:
    item_id: int
    outcome: Outcome
    label: str | None = None  # a class's name, if that is the outcome
    key: str = ""  # A second submission with the same key stores nothing.


@dataclass(frozen=True)
class Feedback:
    item: int | None
    predicted: str | None = None  # withheld after a skip or an undo: the image may come back
    wrong: bool | None = None
    reason: str | None = None
    bug_number: int | None = None


Refusal = InputError | Http404


class _Item(NamedTuple):
    id: int
    queue_id: int  # that picked it, and that the answer counts for; 0 once that one is deleted
    purpose: str
    position: int
    ranker_version: int
    reason: str
    image_id: int
    entry_index: int = 0
    queue_kind: str = ""
    predictions_file: str = ""
    retrain_after: int | None = None
    has_tally: bool | None = None
    governor_id: int | None = None
    asks_for_seconds: bool = False
    has_other_checks: bool | None = None  # gold, or checks served before they were turned off

    @property
    def tells_prediction(self) -> bool:
        """Told what one of two versions said, people would go back and side with it."""
        return self.queue_kind == Queue.Kind.RANKED

    def was_answered_by(self, answer: AnswerRow) -> bool:
        if self.queue_id:
            return answer.item_id == self.id
        place = (answer.purpose, answer.position)
        return answer.item_id is None and place == (self.purpose, self.position)

    @property
    def numbers_bugs(self) -> bool:
        """A second or gold answer finds no new bug, so the count would give it away."""
        return not (self.asks_for_seconds or self.has_other_checks)


@dataclass
class _Answer:
    item: _Item
    outcome: str
    category_id: int | None
    key: str = ""
    supersedes: AnswerRow | None = None
    bug_number: int | None = None

    @property
    def settles(self) -> bool:
        return self.item.purpose != Purpose.GOLD and self.outcome != Outcome.SKIP

    @property
    def is_wrong(self) -> bool | None:
        label = settling.label_code(self.outcome, self.category_id)
        if label == UNLABELLED or not self.item.tells_prediction or self.predicted == NO_ROW:
            return None
        return bool(is_bug(label, self.predicted))

    def feedback(self, classes: dict[int, str]) -> Feedback:
        item = self.item
        if not item.tells_prediction or self.outcome not in VERDICTS or self.predicted == NO_ROW:
            return Feedback(item.id)
        predicted = classes.get(self.predicted, NO_PREDICTION_NAME)
        return Feedback(item.id, predicted, self.is_wrong, item.reason, self.bug_number)

    @property
    def predicted(self) -> int:
        return int(arrays.predicted_classes(self.item)[self.item.entry_index])


def answer(user: User, queue_id: int, submission: Submission) -> Feedback:
    [result] = answer_all(user, queue_id, [submission])
    if not isinstance(result, Feedback):
        raise result
    return result


class _NeedsProjectLock(Exception):
    """Carries the project's id. It comes only once the caller has been admitted."""


def answer_all(
    user: User, queue_id: int, submissions: Sequence[Submission]
) -> list[Feedback | Refusal]:
    """A result for each, in their order. One that is refused does not keep the others out."""
    try:
        return _store_all(user, queue_id, submissions)
    except _NeedsProjectLock as need:
        return _store_all(user, queue_id, submissions, project_to_lock=need.args[0])


@repeatable
def _store_all(
    user: User, queue_id: int, submissions: Sequence[Submission], project_to_lock: int = 0
) -> list[Feedback | Refusal]:
    if project_to_lock:
        lock_project(project_to_lock)
    else:
        lock_desk(user.pk, queue_id, [each.item_id for each in submissions])
    results: list[Feedback | Refusal] = []
    while True:
        batch = _Batch(user, queue_id, submissions[len(results) :])
        if batch.needs_project_lock and not project_to_lock:
            raise _NeedsProjectLock(batch.project_id)
        batch.restore_classes()
        results += batch.store()
        if len(results) == len(submissions):
            return results


class _Batch:
    """A person's submissions, and what they refer to as it stands before them."""

    def __init__(self, user: User, queue_id: int, submissions: Sequence[Submission]) -> None:
        self.user_id, self.queue_id, self.submissions = user.pk, queue_id, submissions
        item_ids, keys = [x.item_id for x in submissions], [x.key for x in submissions] or [""]
        values = {"user": user.pk, "queue": queue_id, "items": item_ids, "keys": keys}
        live = sql.run(CONTEXT, **values)
        rows = live or sql.run(DELETED_QUEUES_CONTEXT, **values)
        self.classes = admit(user, queue_id, rows)
        self.project_id, items, keyed = rows[0][3:]
        if len(self.classes) > CLASSES_AT_HAND:
            self.classes |= classes_named(self.project_id, {x.label or "" for x in submissions})
        self.items = {row[0]: _Item(*row) for row in sql.rows_in(items)}
        self.stored_keys = {(queue, key): answer for queue, key, answer in sql.rows_in(keyed)}
        for item in self.items.values():
            if not item.has_tally:
                raise TryAgain(partial(tallies.count, item.queue_id))
        self.orphans_keys: dict[int, list[str]] = {}  # of the answers that each has had
        if self.items.keys() != set(item_ids):
            orphans = sql.run(ORPHANS, project=self.project_id, **values)
            for pk, purpose, position, version, image, stored in orphans:
                self.items[pk] = _Item(pk, 0, purpose, position, version, "", image)
                self.orphans_keys[pk] = [key for (key,) in sql.rows_in(stored)]
        # An undo puts the image back into every queue, and `lock_desk` knows of no deleted one.
        has_undo = any(each.outcome == Outcome.UNDO for each in submissions)
        known = {None, *self.classes.values()}
        unknown = {x.label for x in submissions if x.label not in known and self._is_new(x)}
        self.deleted_classes = deleted_classes_named(self.project_id, unknown) if unknown else {}
        self.needs_project_lock = bool(
            has_undo or not live or self.orphans_keys or self.deleted_classes
        )

    def _is_new(self, given: Submission) -> bool:
        is_sent_again = any(key == given.key for _, key in self.stored_keys)
        return given.item_id in self.items and not is_sent_again

    def restore_classes(self) -> None:
        """Those that were deleted while an answer that names them was on its way."""
        restored = {x: append_class(self.project_id, x) for x in set(self.deleted_classes.values())}
        self.restored = {name: restored[last].pk for name, last in self.deleted_classes.items()}

    def store(self) -> list[Feedback | Refusal]:
        """As many as name no image and no key twice. The next would depend on an earlier one."""
        histories = settling.histories_of([item.image_id for item in self.items.values()])
        resent = self._resent() if self.stored_keys else {}
        results: list[_Answer | Refusal] = []
        new: dict[int, _Answer] = {}  # by image
        keys = set()
        for each in self.submissions:
            item = self.items.get(each.item_id)
            if (item and item.image_id in new) or (each.key and each.key in keys):
                break
            queues = (self.queue_id, item.queue_id) if item else (self.queue_id,)
            earlier = [resent[queue, each.key] for queue in queues if (queue, each.key) in resent]
            try:
                if (each.outcome == Outcome.CLASS) != (each.label is not None):
                    raise InputError('Give either a class name as "label", or another "outcome".')
                if earlier:
                    results.append(earlier[0])
                elif item is None:
                    raise Http404(NOT_SERVED.format(each.item_id))
                elif each.key in self.orphans_keys.get(item.id, ()):
                    results.append(_Answer(item, each.outcome, None))
                else:
                    new[item.image_id] = self._checked(each, item, histories[item.image_id])
                    results.append(new[item.image_id])
                    keys.add(each.key)
            except (InputError, Http404) as refusal:
                results.append(refusal)
        if new:
            self._write(list(new.values()), histories)
        if len(self.classes) > CLASSES_AT_HAND:
            told = [x for x in results if isinstance(x, _Answer) and x.item.tells_prediction]
            self.classes |= classes_with_ids({x.predicted for x in told})
        return [x.feedback(self.classes) if isinstance(x, _Answer) else x for x in results]

    def _resent(self) -> dict[tuple[int, str], _Answer]:
        stored = {
            pk: _Answer(_Item(*item), outcome, category, bug_number=number)
            for pk, outcome, category, number, *item in sql.run(
                RESENT, answers=list(self.stored_keys.values())
            )
        }
        return {key: stored[pk] for key, pk in self.stored_keys.items()}

    def _checked(self, given: Submission, item: _Item, history: History) -> _Answer:
        category = None
        if given.label is not None:
            exact = (pk for pk, name in self.classes.items() if name == given.label)
            category = next(exact, None) or self.restored.get(given.label)
            category = category or class_ids(self.project_id, [given.label])[0]
        standing = reversed(settling.standing_in(history.answers))
        own = [each for each in standing if each.user_id == self.user_id]
        superseded = _superseded(own, item, given.outcome)
        return _Answer(item, given.outcome.value, category, given.key, superseded)

    def _write(self, answers: list[_Answer], histories: dict[int, History]) -> None:
        rows = {}
        for each in answers:
            item, superseded = each.item, each.supersedes and each.supersedes.id
            item_id = item.id if item.queue_id else None
            place = (item_id, item.queue_id or None, item.position, item.purpose)
            row = AnswerRow(0, self.user_id, *place, each.outcome, each.category_id, superseded)
            histories[item.image_id].answers.append(row)
            rows[item] = row
        settled = [histories[each.item.image_id] for each in answers if each.settles]
        _count(answers, settling.store_labels(settled, [item.id for item in rows]))
        now = timezone.now()
        sql.run(
            """
            INSERT INTO labeling_answer (user_id, item_id, queue_id, "position", purpose, outcome,
                category_id, supersedes_id, image_id, ranker_version, "key", bug_number, created_at)
            VALUES :rows
            """,
            rows=[
                (
                    *rows[x.item][1:],
                    x.item.image_id,
                    x.item.ranker_version,
                    x.key,
                    x.bug_number,
                    now,
                )
                for x in answers
            ],
        )
        # The queue that first found an image decides on its second answer, and may be another.
        asking = {each.item.image_id for each in answers if each.item.asks_for_seconds}
        if images := [x.image_id for x in settled if x.image_id in asking or len(x.answers) > 1]:
            second_answers.follow_answers(images)
        for each in answers:
            if each.outcome == Outcome.UNDO:
                undoing.hand_back(each.item.id, each.item.image_id)


def _superseded(own: list[AnswerRow], item: _Item, outcome: Outcome) -> AnswerRow | None:
    """`own` are the person's standing answers to the image, the newest first."""
    if outcome == Outcome.SKIP:
        return None
    of_item = [each for each in own if item.was_answered_by(each)]
    if outcome in VERDICTS:
        # Gold answers, reviews and imports stand apart from what the same person said at a desk.
        apart = (Purpose.GOLD, Purpose.REVIEW, Purpose.IMPORT)
        at_desk = [each for each in own if each.purpose not in apart]
        alike = of_item if item.purpose == Purpose.GOLD else at_desk
        return next((each for each in alike if each.outcome in VERDICTS), None)
    if undone := next((each for each in of_item if each.outcome != Outcome.UNDO), None):
        if undone.outcome == Outcome.SKIP and undoing.is_taken_by_another(item.id):
            raise Conflict("Someone else has taken the image that you skipped.")
        return undone
    raise Conflict(f"You have no answer to item {item.id} that could be undone.")


def _count(answers: list[_Answer], bugs_by_image: dict[int, Counter[int]]) -> None:
    """Moves each queue's tally once, numbers the bugs, and asks for the retrains that are due."""
    moves: defaultdict[int, Counter[str]] = defaultdict(Counter)
    bugs_so_far = []
    for each in answers:
        own, old = moves[each.item.queue_id], each.supersedes
        if each.outcome in VERDICTS:
            own.update(spent=1, verdicts=int(each.settles))
        if old and old.queue_id and old.outcome in VERDICTS:
            moves[old.queue_id]["spent"] -= 1
        for queue_id, change in bugs_by_image[each.item.image_id].items():
            moves[queue_id]["bugs"] += change
        is_new_bug = bugs_by_image[each.item.image_id][each.item.queue_id] > 0 and each.is_wrong
        bugs_so_far.append(own["bugs"] if is_new_bug and each.item.numbers_bugs else None)
    for queue_id, spent in _spend_elsewhere(answers).items():
        moves[queue_id]["spent"] += spent
    counts = {queue: settling.move_tally(queue, **moves[queue]) for queue in sorted(moves)}
    for each, so_far in zip(answers, bugs_so_far, strict=True):
        if so_far is not None:
            queue_id = each.item.queue_id
            each.bug_number = counts[queue_id].bugs - moves[queue_id]["bugs"] + so_far
    gaps = {each.item.queue_id: each.item.retrain_after for each in answers if each.settles}
    for queue_id, gap in gaps.items():
        every, since = min(gap or 0, settings.RETRAIN_EVERY_LABELS), counts[queue_id].since_retrain
        # Only the answer that reaches the count asks, and not all that come just after it.
        if every and since // every > (since - moves[queue_id]["verdicts"]) // every:
            retrains.retrain_on_commit(queue_id)


def _spend_elsewhere(answers: list[_Answer]) -> Counter[int]:
    """Charges the successors of deleted queues, and returns what each governor has to pay."""
    spent: Counter[int] = Counter()
    refunded = []
    for each in answers:
        item, cost = each.item, int(each.outcome in VERDICTS)
        old = each.supersedes if each.supersedes and each.supersedes.outcome in VERDICTS else None
        if old and old.item_id:
            refunded.append(old.item_id)
        if item.governor_id:
            spent[item.governor_id] += cost
        if not item.queue_id:
            budgets.charge_successor(item.id, cost - bool(old and item.was_answered_by(old)))
    if refunded:
        governed = Item.objects.filter(pk__in=refunded).exclude(governor=None)
        spent.subtract(governed.values_list("governor", flat=True))
    return spent
