"""Narrows a queue to a part of its pool, whose images then take the place of its ranked picks.

Their labels have a purpose of their own, so no figure takes them for ranked picks or for audits.
Audits and sign-off samples still come from the whole pool.
"""

from contextlib import suppress

import numpy as np
from django.db import transaction

from labelapp.base.errors import Conflict
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.labeling.models import Focus, Label, Purpose, RequestedEntry
from labelapp.core.labeling.selectors import entries_with_labels, locked_queue, still_to_ask
from labelapp.core.labeling.succession import serving_settings
from labelapp.core.ranking import arrays
from labelapp.core.ranking.models import Queue
from prioritization.ranking.narrowing import mixed
from prioritization.signals import store
from prioritization.statistics.draws import Draws
from prioritization.statistics.slices import DrawsWithin

MOST_IMAGES = 900  # that one narrowing serves


def focus_of(queue: Queue) -> Focus | None:
    """None once it has been undone, or has nothing left to serve."""
    focus = queue.focuses.filter(is_on=True).defer("arrays").first()
    return focus if focus and len(waiting(queue)) else None


def waiting(queue: Queue) -> np.ndarray:
    """The indices of the entries that it has yet to serve, in order."""
    requests = queue.requested_entries.filter(purpose=Purpose.SLICE, is_open=True).order_by("id")
    return np.array(requests.values_list("entry__index", flat=True), np.int32)


def narrow(queue: Queue, members: np.ndarray, title: str) -> Focus:
    """To the entries in a mask, in place of any earlier narrowing."""
    if queue.is_comparison:
        raise Conflict("A disagreement queue's verdict rests on its order, so it serves no slice.")
    if serving_settings(queue).queue_id != queue.pk:
        raise Conflict("This queue's annotators have moved to another. Narrow that one.")
    answered = entries_with_labels(queue.pool, len(members))
    answered = answered.exclude(image__label__state=Label.State.WITHDRAWN)
    assert queue.ranker
    is_left = members & ~arrays.without_row(queue.ranker)[: len(members)]
    is_left[list(answered.values_list("index", flat=True))] = False
    if not is_left.any():
        raise Conflict(f"No image of {title} is left to label.")
    shuffled = np.random.default_rng().permutation(np.flatnonzero(is_left))[:MOST_IMAGES]
    masks = {"members": np.packbits(members), "left": np.packbits(is_left)}
    focus = Focus(queue=queue, title=title, pool_size=len(members))
    focus.arrays = store.to_bytes({"shuffled": shuffled, **masks})
    _begin(focus)
    return focus


@transaction.atomic
def widen(queue: Queue) -> None:
    """Images that are on a desk can still be answered."""
    lock_project(queue.project_id)
    queue.focuses.filter(is_on=True).update(is_on=False)
    queue.requested_entries.filter(purpose=Purpose.SLICE).delete()


def hand_over(source: Queue, target: Queue) -> None:
    """Narrows `target` in place of `source`, if that is narrowed. Lock the project first."""
    if focus := focus_of(source):
        members, _, _ = _arrays_of(focus)
        widen(source)
        with suppress(Conflict):  # The new version may have no row for what is left.
            narrow(target, members, focus.title)


def follow_ranking(queue: Queue, order: np.ndarray) -> None:
    """Puts what is still to be served in a new ranking's order. Lock the project first."""
    if focus := focus_of(queue):
        requests = queue.requested_entries.filter(purpose=Purpose.SLICE)
        served = list(requests.filter(is_open=False).values_list("entry__index", flat=True))
        requests.filter(is_open=True).delete()
        _request(focus, order, served)


def draws_within(queue: Queue, guesses: np.ndarray) -> list[DrawsWithin]:
    """Those of all the pool's queues, in the order made. `guesses` must have seen no label."""
    found = []
    focuses = Focus.objects.filter(queue__pool=queue.pool_id, pool_size__lte=len(guesses))
    for focus in focuses.order_by("id"):
        members, is_left, shuffled = _arrays_of(focus)
        weights, before = is_left.astype(np.float32), np.arange(len(shuffled))
        draws = Draws(shuffled, weights, guesses[: focus.pool_size], shuffled, before)
        found.append(DrawsWithin(members, draws))
    return found


@repeatable
def _begin(focus: Focus) -> None:
    queue = locked_queue(focus.queue_id)
    assert queue.ranker
    order = arrays.whole(arrays.ranked_order(queue.ranker))
    widen(queue)
    focus.save()
    _request(focus, order, served=[])


def _request(focus: Focus, order: np.ndarray, served: list[int]) -> None:
    _, is_left, shuffled = _arrays_of(focus)
    is_left[served] = False
    order = order[order < focus.pool_size]
    indices = mixed(order[is_left[order]], shuffled[is_left[shuffled]], MOST_IMAGES - len(served))
    entries = focus.queue.pool.entries.filter(still_to_ask("image"), index__in=indices.tolist())
    ids = dict(entries.values_list("index", "id"))
    requests = (
        RequestedEntry(queue_id=focus.queue_id, entry_id=ids[index], purpose=Purpose.SLICE)
        for index in indices.tolist()
        if index in ids
    )
    RequestedEntry.objects.bulk_create(requests, ignore_conflicts=True)


def _arrays_of(focus: Focus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Masks of its entries and of those that had no verdict, and some of these in random order."""
    stored = store.from_bytes(bytes(focus.arrays))
    members, is_left = (
        np.unpackbits(stored[name], count=focus.pool_size).astype(bool)
        for name in ("members", "left")
    )
    return members, is_left, stored["shuffled"]
