"""Check that image files decode, many at a time, and give each of their pages an entry."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from prioritization.archives.limits import Limits
from prioritization.archives.members import Member, size_problem
from prioritization.errors import InputError
from prioritization.images.decoding import as_png, map_decoder, picture_of
from prioritization.images.depth import Range, Ranges, Samples, split_range, with_range
from prioritization.images.entries import PoolImage, Rejected, page_name
from prioritization.images.formats.opening import damage_explained, is_dicom, is_tiff, open_file
from prioritization.images.formats.pages import ImageFile, Page
from prioritization.images.thumbnails import DECODED_SIDE, thumbnail

_BATCH_FILES = 64
_BATCH_BYTES = 64 * 2**20
_START_BYTES = 256
_POOL_ENDING = re.compile(r"\.(zip|np[yz]|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_INNER_POOL = "It is an archive or array among other files. Add it to the pool on its own."


class Encoded(NamedTuple):
    name: str
    data: bytes
    label: int | str | None = None


class Upload(NamedTuple):
    """What the reading of one file needs of the whole upload."""

    limits: Limits
    ranges: Callable[[], Ranges]  # slow the first time
    count_pages: Callable[[int], None]  # takes the number that a file has beyond its first


class PageOfFile(NamedTuple):
    number: int  # from 0
    digest: str  # of its `PoolImage`
    ranges: Ranges  # in which it was read, or empty if it needs none


class _Entry(NamedTuple):
    file: Encoded
    ranges: Ranges
    digest: str = ""  # if not that of the file


class FileReader:
    """A pool of image files."""

    def __init__(self, members: Callable[[], Iterable[Member]], total: int, limits: Limits) -> None:
        self._members, self.total, self._limits = members, total, limits

    def files(self) -> Iterator[Encoded | Rejected]:
        return map(self._read, self._members())

    def _read(self, member: Member) -> Encoded | Rejected:
        if problem := member.problem or size_problem(member.size, self._limits):
            return Rejected(member.name, problem)
        try:
            return Encoded(member.name, member.read())
        except InputError as error:
            return Rejected(member.name, str(error))


def decoded(files: Iterable[Encoded | Rejected], upload: Upload) -> Iterator[PoolImage | Rejected]:
    """`files` is read on this thread only: archives share one file position without a lock."""
    decode = partial(_decode, limits=upload.limits)
    batch: list[_Entry | Rejected] = []
    size = 0
    for entry in (entry for file in files for entry in _entries(file, upload)):
        batch.append(entry)
        size += len(entry.file.data) if isinstance(entry, _Entry) else 0
        if len(batch) == _BATCH_FILES or size >= _BATCH_BYTES:
            yield from map_decoder(decode, batch, size)
            batch, size = [], 0
    yield from map_decoder(decode, batch, size)


def entry_names(member: Member, limits: Limits) -> list[str]:
    """What `decoded` will call the file's pages. It decodes nothing."""
    pages = 1
    with suppress(InputError), damage_explained():
        with member.open() as file:
            start = file.read(_START_BYTES)
        if (is_tiff(start) or is_dicom(start)) and not size_problem(member.size, limits):
            pages = open_file(member.read(), limits).contents().pages
    return [page_name(member.name, at) for at in range(pages)] if pages > 1 else [member.name]


def pages_again(file: bytes, pages: Iterable[PageOfFile], limits: Limits) -> Iterator[bytes | None]:
    """The `data` that `decoded` gave for each, or None if it came from another file."""
    file = split_range(file)[0]
    digest, opened = _digest(file), cache(lambda: open_file(file, limits))
    for page in pages:
        if page.digest != (_page_digest(digest, page.number) if page.number else digest):
            yield None
        elif page.number:
            yield _rendered(opened(), page.number, page.ranges)
        elif page.ranges:
            yield with_range(file, range_of(opened().page(0, DECODED_SIDE), page.ranges))
        else:
            yield file


def range_of(page: Page, ranges: Ranges) -> Range | None:
    return page.content.range_among(ranges) if isinstance(page.content, Samples) else None


def _entries(file: Encoded | Rejected, upload: Upload) -> Iterator[_Entry | Rejected]:
    """The first page keeps the whole file. Each other is a PNG, and so is quick to read alone."""
    if isinstance(file, Rejected):
        yield file
        return
    file = file._replace(data=split_range(file.data)[0])
    try:
        if problem := size_problem(len(file.data), upload.limits):
            raise InputError(problem)
        with damage_explained():
            opened = open_file(file.data, upload.limits)
            pages, needs_range = opened.contents()
    except InputError as error:
        yield Rejected(file.name, str(error))
        return
    if pages == 1:
        yield _Entry(file, upload.ranges() if needs_range else {})
        return
    upload.count_pages(pages - 1)
    ranges, digest = upload.ranges() if needs_range else {}, _digest(file.data)
    yield _Entry(file._replace(name=page_name(file.name, 0)), ranges, digest)
    for index in range(1, pages):
        name = page_name(file.name, index)
        try:
            page = Encoded(name, _rendered(opened, index, ranges), file.label)
        except InputError as error:
            yield Rejected(name, str(error))
        else:
            yield _Entry(page, {}, _page_digest(digest, index))


def _page_digest(of_file: str, index: int) -> str:
    """Not of the PNG, which another encoder or another upload's range would change."""
    return _digest(page_name(of_file, index).encode())


def _rendered(file: ImageFile, index: int, ranges: Ranges) -> bytes:
    with damage_explained():
        page = file.page(index)
        return as_png(picture_of(page, range_of(page, ranges)))


def _decode(entry: _Entry | Rejected, limits: Limits) -> PoolImage | Rejected:
    if isinstance(entry, Rejected):
        return entry
    name, data, label = entry.file
    try:
        with damage_explained():
            page = open_file(data, limits).page(0, DECODED_SIDE)
            span = range_of(page, entry.ranges)
            small = thumbnail(np.asarray(picture_of(page, span, DECODED_SIDE)))
    except InputError as error:
        return Rejected(name, _INNER_POOL if _POOL_ENDING.search(name) else str(error))
    digest = entry.digest or _digest(data)
    return PoolImage(name, with_range(data, span), digest, *page.upright_size, small, label)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
