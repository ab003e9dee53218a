"""Leads' tags and statuses. They belong to a model and an image, so they outlast any ranking."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from labelapp.base.errors import Conflict, clean_line, clean_name
from labelapp.base.locks import lock_project
from labelapp.base.transactions import repeatable
from labelapp.core.cases.models import TAG_LENGTH, Status, Tag, Triage
from labelapp.core.cases.selectors import Case, bugs_among, cases_of
from labelapp.core.ranking.models import Queue
from prioritization.errors import InputError

TAGS_AT_ONCE = 20
_BATCH = 1000  # within every database's limit on a query's parameters


@dataclass(frozen=True)
class Marks:
    """One model's, by image. Only a bug shows them."""

    statuses: dict[int, str]
    tags: dict[int, list[str]]

    def status_of(self, case: Case) -> str:
        return self.statuses.get(case.image_id, Status.OPEN.value) if case.is_bug else ""

    def tags_of(self, case: Case) -> list[str]:
        return self.tags.get(case.image_id, []) if case.is_bug else []

    @property
    def tags_in_use(self) -> list[str]:
        return sorted({name for names in self.tags.values() for name in names})

    def status_counts(self, cases: Sequence[Case]) -> dict[str, int]:
        counts = Counter(map(self.status_of, cases))
        return {status: counts[status] for status in Status.values}

    def tag_counts(self, cases: Sequence[Case]) -> list[tuple[str, int]]:
        return Counter(tag for case in cases for tag in self.tags_of(case)).most_common()


def marks_of(queue: Queue) -> Marks:
    tags = defaultdict(list)
    for image, name in Tag.objects.filter(model_id=queue.model_id).values_list("image", "name"):
        tags[image].append(name)
    statuses = Triage.objects.filter(model_id=queue.model_id).values_list("image", "status")
    return Marks(dict(statuses), {image: sorted(names) for image, names in tags.items()})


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
    """Changes all of these entries or none, and returns how many they are."""
    added, removed = set(map(clean_tag, add_tags)), set(map(stored_tag, remove_tags))
    if not entries:
        raise InputError("Choose at least one bug.")
    if not (status or added or removed):
        raise InputError("Give a status, or a tag to add or remove.")
    if len(added | removed) > TAGS_AT_ONCE:
        raise InputError(f"Add or remove at most {TAGS_AT_ONCE} tags at a time.")
    if both := added & removed:
        raise InputError(f"The tag {min(both)!r} cannot be both added and removed.")
    lock_project(queue.project_id)
    wanted, model = sorted(set(entries)), queue.model
    for start in range(0, len(wanted), _BATCH):
        images = _images_of_bugs(queue, wanted[start : start + _BATCH])
        if status:
            Triage.objects.bulk_create(
                [Triage(model=model, image_id=image, status=status) for image in images],
                update_conflicts=True,
                unique_fields=["model", "image"],
                update_fields=["status"],
            )
        Tag.objects.filter(model=model, image__in=images, name__in=removed).delete()
        Tag.objects.bulk_create(
            [Tag(model=model, image_id=image, name=name) for image in images for name in added],
            ignore_conflicts=True,
        )
    return len(wanted)


def _images_of_bugs(queue: Queue, entries: list[int]) -> set[int]:
    bugs = bugs_among(cases_of(queue, entries))
    if others := set(entries) - {bug.entry for bug in bugs}:
        raise Conflict(
            f"Entry {min(others)} is not a bug of this queue: it has no settled label, or the "
            "model gets it right. Nothing was changed."
        )
    return {bug.image_id for bug in bugs}
