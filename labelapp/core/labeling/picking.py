"""Chooses the entry that a person gets next, at a cost that no pool or label count changes."""

import random
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from labelapp.base import prepared
from labelapp.core.accounts.models import User
from labelapp.core.labeling import gold, second_answers
from labelapp.core.labeling.audits import draw_audit
from labelapp.core.labeling.head import extend_head
from labelapp.core.labeling.leases import live_leases
from labelapp.core.labeling.models import (
    VERDICTS,
    Answer,
    Audit,
    Lease,
    Outcome,
    Purpose,
    RequestedEntry,
    SecondRequest,
)
from labelapp.core.labeling.selectors import still_to_ask
from labelapp.core.labeling.succession import with_predecessors
from labelapp.core.pools.models import Entry
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Candidate, Queue


class Pick(NamedTuple):
    entry: Entry
    purpose: str


@dataclass
class Picker:
    """The caller holds the project's lock, and leases each pick before asking for the next."""

    user: User
    queue: Queue
    gold_share: float
    include_skipped: bool
    chance: random.Random

    @cached_property
    def scored(self) -> int:
        """Entries with a prediction. A pool that has just grown has more."""
        assert self.queue.ranker
        return arrays.scored(self.queue.ranker)

    def next(self) -> Pick | None:
        pick = self._requested() or self._second() or self._audit() or self._ranked()
        # Gold only ever stands in for real work, so a finished queue is finished.
        return pick and (self._gold() or pick)

    def what_blocks(self) -> Literal["held", "skipped"] | None:
        """After `next` found nothing: why not, if there is work left for this person."""
        unanswered = self.queue.head.filter(still_to_ask("image"))
        user, now = self.user.pk, self._now
        if unanswered.filter(_unleased("image", Lease.FIRST_SLOT, user, now)).exists():
            return "skipped"
        if self._next_second(_unleased("image", Lease.SECOND_SLOT, user, now)):
            return "skipped"
        return "held" if unanswered.exists() or self._next_second(Q()) else None

    def _requested(self) -> Pick | None:
        request = _first_free_request(self._queues, self.scored, *self._asker)
        return Pick(request.entry, request.purpose) if request else None

    def _second(self) -> Pick | None:
        entry = self._next_second(self._free_second) if self._queues_with_seconds else None
        return Pick(entry, Purpose.SECOND) if entry else None

    def _next_second(self, allowed: Q) -> Entry | None:
        for queue_id in self._queues_with_seconds:
            if entry := second_answers.next_for(self.user, queue_id, allowed & self._never_judged):
                return entry
        return None

    def _audit(self) -> Pick | None:
        if not self.queue.audit_share:
            return None
        # Audits that were skipped or abandoned go first: an open one widens the interval.
        audit = _first_free_audit(self.queue.pool_id, self.scored, *self._asker)
        if audit is None and self.chance.random() < self.queue.audit_share:
            has_the_rest = self.queue.head_is_whole and not self.queue.is_comparison
            draw_audit(self.queue.pool, self.scored, self.queue.head if has_the_rest else None)
            audit = _first_free_audit(self.queue.pool_id, self.scored, *self._asker)
        return Pick(audit.entry, Purpose.AUDIT) if audit else None

    def _ranked(self) -> Pick | None:
        purpose = Purpose.COMPARISON if self.queue.is_comparison else Purpose.RANKED
        while True:
            if candidate := _first_free_candidate(self.queue.pk, *self._asker):
                return Pick(candidate.entry, purpose)
            if self.queue.head_is_whole:
                return None
            extend_head(self.queue)

    def _gold(self) -> Pick | None:
        if not self.gold_share or self.chance.random() >= self.gold_share:
            return None
        on_desk = Exists(Lease.objects.filter(image=OuterRef("image"), user=self.user))
        unseen = self._never_judged & _unskipped("image", self._skipper) & Q(~on_desk)
        entry = gold.draw(
            self.queue, unseen & Q(entry__index__lt=self.scored), self.chance.random()
        )
        return Pick(entry, Purpose.GOLD) if entry else None

    @cached_property
    def _now(self) -> datetime:
        return timezone.now()

    @property
    def _skipper(self) -> int:
        """Whose skipped images are passed over. No user has the id 0."""
        return 0 if self.include_skipped else self.user.pk

    @property
    def _asker(self) -> tuple[int, int, datetime]:
        return self.user.pk, self._skipper, self._now

    @cached_property
    def _queues(self) -> list[int]:
        """What the queues before a switch asked for is served too."""
        return with_predecessors(self.queue.pk)

    @cached_property
    def _queues_with_seconds(self) -> list[int]:
        return [each for each in self._queues if _any_second_request(each)]

    @cached_property
    def _free_second(self) -> Q:
        return _free("image", Lease.SECOND_SLOT, *self._asker)

    @cached_property
    def _never_judged(self) -> Q:
        """Even an answer that was undone has shown its giver the prediction."""
        own = Answer.objects.filter(image=OuterRef("image"), user=self.user, import_job=None)
        return Q(~Exists(own.filter(outcome__in=VERDICTS)))


@prepared.first
def _first_free_request(
    queues: Collection[int], scored: int, user: int, skipper: int, now: datetime
) -> QuerySet[RequestedEntry]:
    free = _free("entry__image", Lease.FIRST_SLOT, user, skipper, now)
    waiting = RequestedEntry.objects.filter(queue__in=queues, is_open=True, entry__index__lt=scored)
    return waiting.filter(free).select_related("entry__image").order_by("id")


@prepared.first
def _any_second_request(queue: int) -> QuerySet[SecondRequest]:
    return SecondRequest.objects.filter(queue=queue)


@prepared.first
def _first_free_audit(
    pool: int, scored: int, user: int, skipper: int, now: datetime
) -> QuerySet[Audit]:
    free = _free("entry__image", Lease.FIRST_SLOT, user, skipper, now)
    waiting = Audit.objects.filter(pool=pool, is_open=True, entry__index__lt=scored)
    return waiting.filter(free).select_related("entry__image").order_by("id")


@prepared.first
def _first_free_candidate(
    queue: int, user: int, skipper: int, now: datetime
) -> QuerySet[Candidate]:
    free = _free("image", Lease.FIRST_SLOT, user, skipper, now)
    waiting = Candidate.objects.filter(still_to_ask("image"), queue=queue)
    return waiting.filter(free).select_related("entry__image").order_by("rank")


def _free(image_field: str, slot: int, user: int, skipper: int, now: datetime) -> Q:
    return _unleased(image_field, slot, user, now) & _unskipped(image_field, skipper)


def _unleased(image_field: str, slot: int, user: int, now: datetime) -> Q:
    in_the_way = live_leases(now).filter(Q(slot=slot) | Q(user=user))
    return Q(~Exists(in_the_way.filter(image=OuterRef(image_field))))


def _unskipped(image_field: str, user: int) -> Q:
    skips = Answer.objects.filter(
        image=OuterRef(image_field), user=user, outcome=Outcome.SKIP, successor=None
    )
    return Q(~Exists(skips))
