"""Reads the uploads of an earlier release as an import would today. No entry or label changes."""

from collections.abc import Iterator
from functools import cache, partial
from itertools import chain

from django.conf import settings

from labelapp.base import files
from labelapp.base.locks import lock_project
from labelapp.core.jobs.running_steps import restart_clock
from labelapp.core.jobs.worker import Work
from labelapp.core.pools import rendition_cache, side_index
from labelapp.core.pools.content import file_batches
from labelapp.core.pools.models import Image, Pack, Segment, Side
from labelapp.workflows.queues.changed_images import request_new_signals
from prioritization.images.depth import Ranges
from prioritization.images.rereading import Reread, reread
from prioritization.images.upload_ranges import ranges_of

_BATCH = 900


def reread_uploads(work: Work) -> None:
    """After a crash it finds the same images again, since they have kept their files."""
    project_id = work.job.project_id
    older = Segment.objects.filter(pool__project=project_id, is_older=True, is_complete=True)
    segments = list(older.order_by("id"))
    changed: set[int] = set()
    for segment in segments:
        ranges = cache(partial(_ranges, segment))
        for stored in _stored(segment):
            found = {
                pk: again
                for pk, data in stored.items()
                if pk not in changed and (again := reread(data, ranges, settings.POOL_LIMITS))
            }
            if found:
                _store(work, found, [pk for pk in found if found[pk].data != stored[pk]])
                changed.update(found)
    with work.atomic():
        lock_project(project_id)
        Segment.objects.filter(pk__in=[each.pk for each in segments]).update(is_older=False)
        if changed:
            request_new_signals(project_id, changed)


def _ranges(segment: Segment) -> Ranges:
    datas = (data for stored in _stored(segment) for data in stored.values())
    return ranges_of(datas, settings.POOL_LIMITS)


def _stored(segment: Segment) -> Iterator[dict[int, bytes]]:
    """Its images' bytes by id, a few at a time."""
    for start in range(segment.start, segment.start + segment.size, _BATCH):
        entries = segment.entries.filter(index__gte=start, index__lt=start + _BATCH)
        ids = sorted(set(entries.values_list("image", flat=True)))
        images = Image.objects.filter(pk__in=ids).order_by("id")
        batches = file_batches(images)
        first = next(batches)  # This lists the files, and a deleted pool would shift that list.
        if images.count() != len(ids):
            return
        remaining = iter(ids)
        for batch in chain([first], batches):
            restart_clock()
            yield {next(remaining): data for data in batch}


def _store(work: Work, found: dict[int, Reread], moving: list[int]) -> None:
    """The `moving` ones have gained a range. A file is written once, so they get a new pack."""
    project_id = work.job.project_id
    with files.deleted_on_error() as written:
        if moving:
            content = b"".join(found[pk].data for pk in moving)
            written.append(files.save(f"packs/{project_id}", content))
        with work.atomic():
            lock_project(project_id)
            packs = set(Image.objects.filter(pk__in=moving).values_list("pack", flat=True))
            if moving:
                pack, offset = Pack.objects.create(project_id=project_id, file=written[0]), 0
                packs.add(pack.pk)
                for pk in moving:
                    length = len(found[pk].data)
                    Image.objects.filter(pk=pk).update(pack=pack, offset=offset, length=length)
                    offset += length
            side_index.forget_images(list(found))
            for pk, each in found.items():
                Image.objects.filter(pk=pk).update(width=each.size[0], height=each.size[1])
                Side.objects.filter(image=pk).update(thumbnail=each.thumbnail)
            empty = Pack.objects.filter(pk__in=packs, images=None)
            files.delete_on_commit(*empty.values_list("file", flat=True))
            empty.delete()
            rendition_cache.erase_on_commit(found)
