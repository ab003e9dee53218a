"""Gives each image its side, for training or held out, in the transaction that stores it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Max, QuerySet

from labelapp.base.locks import lock_jobs, lock_project
from labelapp.base.transactions import do_outside, repeatable
from labelapp.core.jobs.models import Job, Step, Task
from labelapp.core.jobs.services import start_job
from labelapp.core.jobs.worker import Work
from labelapp.core.pools import side_index
from labelapp.core.pools.content import file_batches
from labelapp.core.pools.models import Image, Segment, Side
from labelapp.core.pools.packing import insert_rows
from prioritization.duplicates.groups import Membership, memberships
from prioritization.duplicates.search import Finder
from prioritization.errors import InputError
from prioritization.images.decoding import decode_image, map_decoder
from prioritization.images.thumbnails import DECODED_SIDE, THUMBNAIL, as_array, thumbnail

_BATCH = 900

Plan = dict[str, tuple[Membership, bytes]]  # with the thumbnail, by digest


class Chooser:
    """Knows a project's images by sight. Get one from `choosing_sides`."""

    def __init__(self, project_id: int, finder: Finder) -> None:
        self._sides, self._finder = Side.objects.filter(project_id=project_id), finder
        self._project_id, self._seen = project_id, side_index.restore(project_id, finder)

    def plan(self, thumbnails: Mapping[str, bytes]) -> Plan:
        """For the digests that have no side, in a `repeatable` transaction that locks the project.

        It plans again if another job has stored sides meanwhile, which may be near-duplicates'.
        """
        images = Image.objects.filter(project_id=self._project_id, digest__in=list(thumbnails))
        placed = set(images.filter(side__isnull=False).values_list("digest", flat=True))
        new = {digest: each for digest, each in thumbnails.items() if digest not in placed}
        newest = self._sides.aggregate(id=Max("id"))["id"]
        return do_outside(("sides", newest, *new), lambda: self._choose(new)) if new else {}

    def save_index(self, work: Work) -> None:
        restored = len(self._finder)
        self._catch_up()
        if len(self._finder) > restored:
            side_index.save(work, self._finder, self._seen)

    def _choose(self, new: Mapping[str, bytes]) -> Plan:
        self._catch_up()
        found = memberships(self._finder, self._seen.groups, as_array(new.values()), list(new))
        return {digest: (each, new[digest]) for digest, each in zip(new, found, strict=True)}

    def _catch_up(self) -> None:
        sides, seen = self._sides.order_by("id").values_list("id", "group", "thumbnail"), self._seen
        while rows := list(sides.filter(id__gt=seen.ids[-1] if seen.ids else 0)[: 5 * _BATCH]):
            ids, groups, thumbnails = zip(*rows, strict=True)
            self._finder.add(as_array(thumbnails))
            seen.ids.extend(ids)
            seen.groups.extend(groups)


@contextmanager
def choosing_sides(project_id: int) -> Iterator[Chooser]:
    with Finder() as finder:
        yield Chooser(project_id, finder)


def index_sides(work: Work) -> None:
    with choosing_sides(work.job.project_id) as chooser:
        chooser.save_index(work)


def store_sides(project_id: int, plan: Plan, ids: Mapping[str, int]) -> None:
    """`ids` are the images', by digest."""
    columns = ("project_id", "image_id", "group", "second_group", "is_held_out", "thumbnail")
    rows = [
        (project_id, ids[digest], *membership, membership.is_held_out, small)
        for digest, (membership, small) in plan.items()
    ]
    insert_rows(Side, columns, rows)


def inherit_sides(project_id: int, sources: Mapping[int, tuple[int, bytes]]) -> None:
    """For images that the app has made. `sources` has each one's source and its own thumbnail.

    The caller has locked the project. An image that has a side already keeps it.
    """
    involved = {*sources, *(source for source, _ in sources.values())}
    sides = {each.image_id: each for each in Side.objects.filter(image__in=involved)}
    Side.objects.bulk_create(
        Side(
            project_id=project_id,
            image_id=image,
            group=sides[source].group,
            second_group=sides[source].second_group,
            is_held_out=sides[source].is_held_out,
            thumbnail=small,
        )
        for image, (source, small) in sources.items()
        if image not in sides
    )


def lack_sides(project_id: int, *rows: QuerySet[Any]) -> bool:
    """Whether an `image` of these rows has none, as after an upgrade. If so, it starts the job."""
    if not any(each.filter(image__side=None).exists() for each in rows):
        return False
    request_sides(project_id)
    return True


def request_missing_sides() -> None:
    """The same job first reads the older uploads again."""
    images = Image.objects.filter(side=None, project__deletion=None)
    uploads = Segment.objects.filter(is_older=True, is_complete=True, pool__project__deletion=None)
    for project_id in {
        *images.values_list("project", flat=True).distinct(),
        *uploads.values_list("pool__project", flat=True),
    }:
        request_sides(project_id)


def is_choosing_sides(project_id: int) -> bool:
    jobs = Job.objects.filter(project_id=project_id, first_task=Task.CHOOSE_SIDES)
    return jobs.filter(state__in=Job.ACTIVE).exists()


@transaction.atomic
def request_sides(project_id: int) -> None:
    lock_jobs(project_id)
    if not is_choosing_sides(project_id):
        start_job(project_id, "Choose the held-out images", [Step(task=Task.CHOOSE_SIDES)])


def give_missing_sides(
    work: Work, images: QuerySet[Image], report: Callable[[int], None] = lambda done: None
) -> None:
    missing, project_id = images.filter(side=None).order_by("id"), work.job.project_id
    last = done = 0

    @repeatable
    def store(thumbnails: dict[str, bytes]) -> None:
        with work.atomic():
            lock_project(project_id)
            left = Image.objects.filter(project_id=project_id, digest__in=list(thumbnails))
            ids = dict(left.order_by("id").values_list("digest", "id"))
            store_sides(project_id, chooser.plan({each: thumbnails[each] for each in ids}), ids)

    with choosing_sides(project_id) as chooser:
        while batch := dict(missing.filter(pk__gt=last).values_list("id", "digest")[:_BATCH]):
            stored = file_batches(Image.objects.filter(pk__in=batch).order_by("id"))
            made = (
                x for each in stored for x in map_decoder(_thumbnail, each, sum(map(len, each)))
            )
            store(dict(zip(batch.values(), made, strict=True)))
            last, done = max(batch), done + len(batch)
            report(done)


def _thumbnail(data: bytes) -> bytes:
    try:
        return thumbnail(decode_image(data, settings.POOL_LIMITS, at_least=DECODED_SIDE))
    except InputError:  # A limit has been lowered since. That must not hold up the other images.
        return bytes(THUMBNAIL.itemsize)
