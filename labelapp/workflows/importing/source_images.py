"""Decodes a source's new files, and keeps what is known of each page, but not its bytes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from django.conf import settings

from labelapp.base.places.protocol import Found, Place
from labelapp.core.jobs.worker import Work
from labelapp.core.pools.models import Source
from labelapp.workflows.importing.source_changes import Read, read_all
from prioritization.archives.disk_list import DiskList
from prioritization.archives.members import clean_name
from prioritization.images.depth import Range, Ranges, split_range, widened
from prioritization.images.entries import PoolImage, Rejected
from prioritization.images.image_files import Encoded, Upload, decoded
from prioritization.images.upload_ranges import ranges_of

BATCH_IMAGES = 1024


@dataclass(frozen=True)
class Page:
    path: str
    key: int
    index: int
    result: PoolImage | Rejected
    ranges: Ranges | None  # that its pixels may depend on


def page_batches(
    work: Work, source: Source, place: Place, files: DiskList[Found]
) -> Iterator[list[Page]]:
    """A file's pages share a batch, so a file is never known with only some of them."""
    reads: dict[str, Read] = {}
    chosen: Ranges = {}

    @cache
    def ranges() -> Ranges:
        """Never narrower than an earlier sync's, or a dark day would be made to look bright."""
        found = ranges_of((each.data for each in read_all(place, files)), settings.POOL_LIMITS)
        chosen.update(widened({kind: Range(*ends) for kind, ends in source.ranges.items()}, found))
        with work.atomic():
            Source.objects.filter(pk=source.pk).update(ranges=chosen)
        return chosen

    def numbered() -> Iterator[Encoded | Rejected]:
        """A name alone would not tell a page from a file that is called like one."""
        for number, read in enumerate(read_all(place, files)):
            reads[str(number)] = Read(read.path, read.key)
            name = f"{number}/{clean_name(read.path)}"
            yield Rejected(name, read.problem) if read.problem else Encoded(name, read.data)

    batch: list[Page] = []
    previous, index = "", 0
    for result in decoded(numbered(), Upload(settings.POOL_LIMITS, ranges, lambda pages: None)):
        number, _, name = result.file_name.partition("/")
        if number != previous:
            reads.pop(previous, None)
            previous, index = number, 0
            if len(batch) >= BATCH_IMAGES:
                yield batch
                batch = []
        is_deep = False
        if isinstance(result, PoolImage):
            is_deep = bool(chosen and (index or split_range(result.data)[1]))
            result = replace(result, file_name=name, data=b"")
        read = reads[number]
        batch.append(Page(read.path, read.key, index, result, chosen if is_deep else None))
        index += 1
    if batch:
        yield batch
