"""The gold images that a lead names, beside those that reviews and imports supply."""

from collections.abc import Collection

from django.db import transaction

from labelapp.base.locks import lock_project
from labelapp.core.accounts.models import User
from labelapp.core.labeling import gold
from labelapp.core.labeling.models import Label
from labelapp.core.labeling.selectors import labelled_entries, settings_of
from labelapp.core.projects.access import require
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

MAX_CHOSEN = 1000


def chosen_gold(queue: Queue) -> list[str]:
    chosen = queue.gold_images.filter(is_chosen=True)
    return sorted(chosen.values_list("entry__file_name", flat=True))


def usable_gold(queue: Queue) -> int:
    return queue.gold_images.filter(image__label__state__in=Label.SETTLED).count()


@transaction.atomic
def choose_gold(user: User, queue: Queue, file_names: Collection[str]) -> None:
    """Replaces the earlier choice. Each image that is new to it must have a label."""
    require(user, queue.project_id, Role.LEAD)
    lock_project(queue.project_id)
    wanted, before = set(file_names), set(chosen_gold(queue))
    if len(wanted) > MAX_CHOSEN:
        raise InputError(f"Choose at most {MAX_CHOSEN:,} gold images, not {len(wanted):,}.")
    entries = list(labelled_entries(queue.pool).filter(file_name__in=wanted - before))
    if missing := sorted(wanted - before - {entry.file_name for entry in entries}):
        raise InputError(f"{missing[0]!r} is not a labelled image of the pool, so cannot be gold.")
    if before - wanted:
        queue.gold_images.filter(entry__file_name__in=before - wanted).delete()
        gold.refill(settings_of(queue))  # a review or an import may still vouch for them
    images = [entry.image_id for entry in entries]
    queue.gold_images.filter(image__in=images, is_chosen=False).delete()
    gold.add(queue.pk, [(entry.pk, entry.image_id) for entry in entries])
    queue.gold_images.filter(image__in=images).update(is_chosen=True)


@transaction.atomic
def set_gold(user: User, queue: Queue, file_names: Collection[str], *, is_gold: bool) -> None:
    """Adds these images to the choice, or takes them out of it. The rest of it stays."""
    lock_project(queue.project_id)
    before = set(chosen_gold(queue))
    choose_gold(user, queue, before.union(file_names) if is_gold else before.difference(file_names))
