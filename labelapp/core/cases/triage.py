"""Leads' tags and statuses. They belong to an image, not an entry, so they outlast any ranking."""

import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from django.db.models import Q

from labelapp.base.errors import Conflict, clean_line, clean_name
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.cases.models import TAG_LENGTH, Status, Tag, Triage
from labelapp.core.cases.selectors import bugs_among, cases_of
from labelapp.core.pools.models import Pool
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

TAGS_AT_ONCE = 20
MOST_MARKS = 100_000  # images times tags. Every desk of the project waits while they are stored.
_BATCH = 1000  # within every database's limit on a query's parameters


@dataclass(frozen=True)
class Marking:
    status: Status | None
    added: set[str]
    removed: set[str]

    @classmethod
    def of(cls, status: Status | None, add_tags: Sequence[str], remove_tags: Sequence[str]) -> Self:
        added, removed = set(map(clean_tag, add_tags)), set(map(stored_tag, remove_tags))
        if not (status or added or removed):
            raise InputError("Give a status, or a tag to add or remove.")
        if len(added | removed) > TAGS_AT_ONCE:
            raise InputError(f"Add or remove at most {TAGS_AT_ONCE} tags at a time.")
        if both := added & removed:
            raise InputError(f"The tag {min(both)!r} cannot be both added and removed.")
        return cls(status, added, removed)


def clean_tag(name: str) -> str:
    return clean_name(stored_tag(name), "A tag", TAG_LENGTH)


def stored_tag(name: str) -> str:
    """For finding or removing one, which may be older than the rules for names."""
    if "," in name:
        raise InputError(f"A tag cannot hold a comma, which separates tags: {name[:TAG_LENGTH]!r}")
    return clean_line(unicodedata.normalize("NFC", name.lower()), "A tag", TAG_LENGTH)


@repeatable
def mark_bugs(
    queue: Queue,
    entries: Sequence[int],
    *,
    status: Status | None = None,
    add_tags: Sequence[str] = (),
    remove_tags: Sequence[str] = (),
) -> int:
    """Changes all of these entries or none, and returns how many. New tags name the model."""
    if not entries:
        raise InputError("Choose at least one bug.")
    marking = Marking.of(status, add_tags, remove_tags)
    lock_project(queue.project_id)
    for batch in _batches(entries):
        bugs = _bugs_among(queue, batch)
        if others := set(batch) - bugs.keys():
            raise Conflict(
                f"Entry {min(others)} is not a bug of this queue: it has no settled label, or the "
                "model gets it right. Nothing was changed."
            )
        _set_status(queue, set(bugs.values()), status)
        _set_tags(set(bugs.values()), marking, seen_by=queue.model_id, owner=queue.model_id)
    return len(set(entries))


@repeatable
def mark_images(source: Pool | Queue, entries: Sequence[int], marking: Marking) -> int:
    """Tags any entries, and gives the bugs among them the status. Returns how many it marked."""
    if len(entries) * max(1, len(marking.added)) > MOST_MARKS:
        raise InputError(
            f"Give at most {MOST_MARKS:,} marks at a time, counting each tag on each image. "
            "Narrow the filters."
        )
    pool, queue = (source.pool, source) if isinstance(source, Queue) else (source, None)
    lock_project(pool.project_id)
    bugs = 0
    for batch in _batches(entries):
        images = set(pool.entries.filter(index__in=batch).values_list("image", flat=True))
        _set_tags(images, marking, seen_by=queue.model_id if queue else None, owner=None)
        if queue and marking.status:
            found = _bugs_among(queue, batch)
            _set_status(queue, set(found.values()), marking.status)
            bugs += len(found)
    if marking.status and not bugs:
        raise Conflict("Only a bug has a status, and no chosen image is one. Nothing was changed.")
    return len(set(entries)) if marking.added or marking.removed else bugs


def _batches(entries: Collection[int]) -> Iterator[list[int]]:
    wanted = sorted(set(entries))
    return (wanted[start : start + _BATCH] for start in range(0, len(wanted), _BATCH))


def _bugs_among(queue: Queue, entries: list[int]) -> dict[int, int]:
    """Their images, by entry."""
    return {bug.entry: bug.image_id for bug in bugs_among(cases_of(queue, entries))}


def _set_status(queue: Queue, images: set[int], status: Status | None) -> None:
    if status:
        Triage.objects.bulk_create(
            [Triage(model_id=queue.model_id, image_id=image, status=status) for image in images],
            update_conflicts=True,
            unique_fields=["model", "image"],
            update_fields=["status"],
        )


def _set_tags(
    images: set[int], marking: Marking, *, seen_by: int | None, owner: int | None
) -> None:
    shown = Tag.objects.filter(Q(model=None) | Q(model=seen_by), image__in=images)
    shown.filter(name__in=marking.removed).delete()
    Tag.objects.bulk_create(
        [Tag(model_id=owner, image_id=x, name=name) for x in images for name in marking.added],
        ignore_conflicts=True,
    )
