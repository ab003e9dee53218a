"""Hands out images under leases, at a cost that no pool or label count changes."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, Literal

from django.conf import settings
from django.http import Http404
from django.utils import timezone

from labelapp.base import sql
from labelapp.base.errors import Archived
from labelapp.base.image_urls import image_urls
from labelapp.base.locks import lock_desk
from labelapp.base.transactions import TryAgain, repeatable
from labelapp.core.accounts.models import User
from labelapp.core.labeling import audits, budgets, gold, governing, head, second_answers, sources
from labelapp.core.labeling.claim_statements import (
    ADD_ITEMS,
    CLASSES_AT_HAND,
    COUNT_ITEMS,
    QUEUE,
    QueueRow,
)
from labelapp.core.labeling.deleted_queues import successor_of
from labelapp.core.labeling.models import Lease, Purpose, QueueSettings
from labelapp.core.labeling.sources import Pick
from labelapp.core.projects.classes import classes_with_ids
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue

EmptyReason = Literal[
    "scoring",
    "failed",
    "held",
    "held_by_you",
    "skipped",
    "finished",
    "paused",
    "closed",
    "budget",
    "not_assigned",
]

_chance = random.SystemRandom()
_BY_RANK = (Purpose.RANKED, Purpose.SLICE)  # Audits take their share of these.

# What to do, once the transaction has ended, before the claim starts again. Unlike `TryAgain` it
# lets the transaction commit: a rollback would cost the connection its kept plans.
_Chore = Callable[[], object]


@dataclass(frozen=True)
class Card:
    """What a person is told of an item before answering it. It is the same for every purpose."""

    id: int
    file_name: str
    image_url: str
    preview_url: str
    thumbnail_url: str
    width: int
    height: int
    choices: list[str]
    predicted: str | None


@dataclass(frozen=True)
class Claim:
    items: list[Card] = field(default_factory=list)
    empty_because: EmptyReason | None = None
    moved_to: int | None = None  # the queue that served in the place of the one asked
    governed_by: int | None = None  # the lead's queue that `empty_because` speaks of, if another


def claim(user: User, queue_id: int, count: int, *, include_skipped: bool = False) -> Claim:
    """The user's leases in this queue, renewed and topped up to `count`, in the order served."""
    request = _Request(user, queue_id, count, include_skipped)
    while callable(served := request.serve()):
        served()
    moved_to = request.desk.queue_id if request.desk.queue_id != queue_id else None
    if isinstance(served, str):
        return Claim(empty_because=served, moved_to=moved_to, governed_by=request.governed_by)
    # Files are read from here on, with no lock held.
    if unexplained := {pick.item_id: pick.entry_index for pick in served if pick.reason is None}:
        head.explain_items(request.desk.queue_id, unexplained)
    if request.class_count > CLASSES_AT_HAND:
        request.classes = classes_with_ids({x for pick in served for x in _classes_shown(pick)})
    return Claim([request.card(pick) for pick in served], moved_to=moved_to)


def admit(user: User, queue_id: int, rows: list[tuple[Any, ...]]) -> dict[int, str]:
    """Refuses an outsider and an archived project. Returns the classes at hand, in their order."""
    if not rows or not (rows[0][0] or user.is_superuser):
        raise Http404(f"There is no queue {queue_id} in your projects.")
    if rows[0][1]:
        raise Archived
    return {class_id: name for _, class_id, name in sorted(sql.rows_in(rows[0][2]))}


def _classes_shown(pick: Pick) -> list[int]:
    predicted = int(arrays.predicted_classes(pick)[pick.entry_index])
    return [predicted, *arrays.classes_to_offer(pick)[pick.entry_index].tolist()]


def _lease(picks: list[Pick], user_id: int, queue_id: int, now: datetime) -> None:
    """Begins or renews each pick's lease. Someone else's gives way only once it has run out."""
    until = now + settings.LEASE
    rows = sorted((x.image_id, x.slot, x.item_id, queue_id, user_id, until) for x in picks)
    taken = sql.run(
        """
        INSERT INTO labeling_lease (image_id, slot, item_id, queue_id, user_id, expires_at)
        VALUES :rows ON CONFLICT (image_id, slot) DO UPDATE
        SET item_id = excluded.item_id, queue_id = excluded.queue_id, user_id = excluded.user_id,
            expires_at = excluded.expires_at
        WHERE labeling_lease.item_id = excluded.item_id OR labeling_lease.expires_at <= :now
        RETURNING id
        """,
        rows=rows,
        now=now,
    )
    if len(taken) < len(rows):  # Someone has just renewed a lease that had run out.
        raise TryAgain


@dataclass
class _Request:
    user: User
    queue_id: int
    count: int
    include_skipped: bool
    has_drawn_audits: bool = False  # once for each claim, however often it starts again
    head_has_all_permitted: bool = False
    rules: governing.Rules | None = None  # in an annotator's own queue
    governed_by: int | None = None
    desk: QueueRow = field(init=False)
    classes: dict[int, str] = field(init=False)
    class_count: int = field(init=False)  # as far as they are at hand

    @repeatable
    def serve(self) -> list[Pick] | EmptyReason | _Chore:
        lock_desk(self.user.pk, self.queue_id)
        self._open(self.queue_id)
        if self.desk.successor_id:
            self._open(self.desk.successor_id)
        desk, count, now = self.desk, self.count, timezone.now()
        if desk.state != QueueSettings.State.OPEN:
            return "paused" if desk.state == QueueSettings.State.PAUSED else "closed"
        if not desk.is_assigned:
            return "not_assigned"
        if not desk.ranker_version:
            return _why_unfinished(desk.queue_id)
        if desk.seconds_are_stale:
            raise TryAgain(partial(second_answers.follow_predictions, desk.queue_id))
        if desk.budget is not None:
            unspent, room = budgets.room_for(self.user.pk, desk.queue_id, now)
            if not room:
                return "held" if unspent > 0 else "budget"
            count = min(count, room)
        self.rules = governing.Rules(self.user.pk, desk.queue_id, now) if desk.is_governed else None

        skipper = 0 if self.include_skipped else self.user.pk
        while (served := self._take(count, now, skipper)) is None:
            pass
        return served or self._why_empty(now, skipper)

    def _take(self, count: int, now: datetime, skipper: int) -> list[Pick] | _Chore | None:
        """None if someone took one of the images just before this one locked it."""
        desk, found = self.desk, self._find(count, now, skipper)
        if len(found) < count and not desk.head_is_whole and (extend := self._extension(now)):
            return extend
        if not found:
            return []
        held = [pick for pick in found if pick.item_id]
        if draw := self._audits_to_draw(found):
            return draw
        new = _with_audits_among_the_ranked([pick for pick in found if not pick.item_id])
        if desk.gold_share:
            new = gold.mix_in(new, desk.gold_share, self._values(now, skipper), _chance)
            new = [pick for pick in new if self._has_row(pick.entry_index)]
        governors: dict[int, int | None] = {}
        if self.rules:
            governors = self.rules.allot(new)
            new = [pick for pick in new if pick.image_id in governors]
        if new and not (new := self._add_items(new, now)):
            return None
        if self.rules:
            governing.record({pick.item_id: governors[pick.image_id] for pick in new})
        _lease(held + new, self.user.pk, desk.queue_id, now)
        if new:  # Last, since the queue's other claims wait from here until the commit.
            sql.run(COUNT_ITEMS, count=len(new), queue=desk.queue_id)
        return held + new

    def _extension(self, now: datetime) -> _Chore | None:
        """Past barred images a head is not extended in order: they might be the whole pool."""
        desk, rules = self.desk, self.rules
        if not (rules and rules.barred_pools):
            return partial(head.extend_head, desk.queue_id, desk.head_end)
        is_all_barred = desk.pool_id in rules.barred_pools and not rules.open_pools
        if is_all_barred or self.head_has_all_permitted:
            return None

        def add_permitted() -> None:
            entries = sql.run(sources.PERMITTED_OUTSIDE_HEAD, **self._values(now, 0))
            entries = [each for each in entries if self._has_row(each[0])]
            self.head_has_all_permitted = len(entries) <= head.HEAD_SIZE
            if entries:
                head.add_to_head(desk.queue_id, entries)

        return add_permitted

    def card(self, pick: Pick) -> Card:
        # With few classes every one is a choice, so the list says nothing about the model.
        choices = list(self.classes.values())
        if self.class_count > arrays.LIKELIEST:
            likeliest = set(arrays.classes_to_offer(pick)[pick.entry_index].tolist())
            choices = [name for class_id, name in self.classes.items() if class_id in likeliest]
        predicted = None
        if self.desk.show_prediction:
            predicted = self.classes.get(int(arrays.predicted_classes(pick)[pick.entry_index]))
        size = pick.width, pick.height
        urls = image_urls(pick.image_id, pick.digest, *size)
        return Card(pick.item_id, pick.file_name, *urls, *size, choices, predicted)

    def _open(self, queue_id: int) -> None:
        rows = sql.run(QUEUE, user=self.user.pk, queue=queue_id)
        if not rows and (successor := successor_of(queue_id)):
            lock_desk(self.user.pk, successor)
            self._open(successor)
            return
        self.classes = admit(self.user, self.queue_id, rows)
        self.class_count = len(self.classes)
        self.desk = QueueRow(*rows[0][3:])
        if self.desk.state is None:
            raise TryAgain(partial(QueueSettings.objects.get_or_create, queue_id=queue_id))

    def _values(self, now: datetime, skipper: int) -> dict[str, Any]:
        """For the statements of `sources`."""
        desk, is_comparison = self.desk, self.desk.kind == Queue.Kind.COMPARISON
        return {
            "user": self.user.pk,
            "skipper": skipper,
            "now": now,
            "queue": desk.queue_id,
            "pool": desk.pool_id,
            "scored": arrays.scored(desk),
            "predictions": desk.predictions_file,
            "purpose": (Purpose.COMPARISON if is_comparison else Purpose.RANKED).value,
            "barred_pools": sorted(self.rules.barred_pools) if self.rules else [],
            "open_pools": sorted(self.rules.open_pools) if self.rules else [],
        }

    def _find(self, count: int, now: datetime, skipper: int) -> list[Pick]:
        """Up to `count` different images, in the order of their sources."""
        backlogs = sorted(sql.rows_in(self.desk.backlogs))
        parts = [sources.HELD]
        parts += [sources.REQUESTED.format(queue=each[0]) for each in backlogs if each[1]]
        parts += [sources.SECOND.format(queue=each[0]) for each in backlogs if each[2]]
        if self.rules:
            asking = self.rules.queues_with_seconds
            parts += [sources.GOVERNORS_SECOND.format(queue=each) for each in asking]
        parts += [sources.AUDITS] if self.desk.audit_share else []
        parts += [sources.SLICE for each in backlogs if each[1] and each[0] == self.desk.queue_id]
        parts.append(sources.RANKED)
        # Both databases run the parts in turn, and stop, and so stop locking, at the limit.
        statement = " UNION ALL ".join(parts) + " LIMIT :limit"
        values = self._values(now, skipper)
        found: dict[int, Pick] = {}
        passed: list[int] = []  # Another queue may have drawn an entry that this one's table lacks.
        while len(found) < count:
            limit = count - len(found) + len(passed)
            rows = sql.run(statement, limit=limit, found=[*found, *passed], **values)
            for pick in map(Pick._make, rows):
                if pick.item_id or self._has_row(pick.entry_index):
                    found.setdefault(pick.image_id, pick)  # An image can have several entries.
                else:
                    passed.append(pick.image_id)
            if len(rows) < limit:
                break
        return list(found.values())[:count]

    def _has_row(self, index: int) -> bool:
        without_row = arrays.without_row(self.desk)
        return index >= len(without_row) or not without_row[index]

    def _audits_to_draw(self, picks: list[Pick]) -> _Chore | None:
        """They take their share of the new ranked picks' places.

        They are drawn apart: if a claim's rollback could undo a draw, that would bias them.
        """
        desk = self.desk
        if self.has_drawn_audits:
            return None
        self.has_drawn_audits = True
        ranked = [x for x in picks if x.purpose in _BY_RANK and not x.item_id]
        if not (due := sum(_chance.random() < desk.audit_share for _ in ranked)):
            return None
        whole_head = (desk.queue_id, desk.ranker_version) if desk.head_is_whole else None
        left_out = arrays.without_row(desk)
        return partial(audits.draw_audits, due, desk.pool_id, len(left_out), whole_head, left_out)

    def _add_items(self, picks: list[Pick], now: datetime) -> list[Pick]:
        """Adds none if any has been leased or answered since the statement that found it began."""
        stored = sql.run(
            ADD_ITEMS,
            queue=self.desk.queue_id,
            user=self.user.pk,
            version=self.desk.ranker_version,
            now=now,
            rows=[(x.entry_id, x.purpose, x.reason or "", place) for place, x in enumerate(picks)],
            firsts=[pick.image_id for pick in picks if pick.slot == Lease.FIRST_SLOT],
            seconds=[pick.image_id for pick in picks if pick.slot == Lease.SECOND_SLOT],
        )
        ids = dict(stored)
        return [pick._replace(item_id=ids[pick.entry_id]) for pick in picks] if ids else []

    def _why_empty(self, now: datetime, skipper: int) -> EmptyReason:
        if self._find(1, now, skipper=0):
            if self._find(1, now, skipper):  # Someone has let go of it just now.
                raise TryAgain
            return "skipped"
        queues = [each[0] for each in sql.rows_in(self.desk.backlogs)]
        [(any_left, any_own)] = sql.run(sources.ANY_LEFT, queues=queues, **self._values(now, 0))
        if any_left:
            return "held_by_you" if any_own else "held"
        if self.rules and (obstacle := self.rules.obstacle(self._values(now, 0))):
            self.governed_by = obstacle.queue_id
            return obstacle.why_not
        is_whole = arrays.scored(self.desk) == Queue.objects.get(pk=self.desk.queue_id).pool.size
        return "finished" if is_whole else _why_unfinished(self.desk.queue_id)


def _with_audits_among_the_ranked(picks: list[Pick]) -> list[Pick]:
    """At random places, so that their order does not give them away."""
    ranked, others = [pick for pick in picks if pick.purpose in _BY_RANK], []
    for pick in picks:
        if pick.purpose == Purpose.AUDIT:
            ranked.insert(_chance.randrange(len(ranked) + 1), pick)
        elif pick.purpose not in _BY_RANK:
            others.append(pick)
    return others + ranked


def _why_unfinished(queue_id: int) -> EmptyReason:
    return "scoring" if Queue.objects.get(pk=queue_id).job.is_active else "failed"
