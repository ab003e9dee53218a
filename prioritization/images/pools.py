"""Stream the images of a folder, an archive, an array, a Parquet file or one image file."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

from prioritization.archives.limits import DEFAULT_LIMITS, Limits, check_totals
from prioritization.archives.members import Listed, Listing, Member
from prioritization.archives.sources import Source, open_source
from prioritization.errors import InputError
from prioritization.images.arrays import ArrayReader
from prioritization.images.decoding import image_extension
from prioritization.images.depth import Ranges
from prioritization.images.entries import PoolImage, PoolReader, Rejected
from prioritization.images.idx import IdxSet, idx_sets, read_idx_header
from prioritization.images.image_files import Encoded, FileReader, Upload, decoded
from prioritization.images.npz import is_npz, npz_reader, read_npy_header
from prioritization.images.parquet import ParquetReader, ParquetSet, is_plain_table, parquet_sets
from prioritization.images.upload_ranges import ranges_of

__all__ = ["Pool", "PoolImage", "PoolReader", "Rejected", "open_pool"]

_Part = ArrayReader | ParquetReader | FileReader


@contextmanager
def open_pool(
    path: Path, limits: Limits = DEFAULT_LIMITS, *, name: str | None = None
) -> Iterator["Pool"]:
    """A reader of the pool at `path`, whose format is told by content.

    It yields a `PoolImage` or a `Rejected` per file or page, always in the same order. A pool that
    is broken as a whole raises InputError: here where possible, otherwise during iteration.
    `name` is what to call a single image, if not by the name in `path`.
    """
    with open_source(path, limits) as source:
        if name and source.kind != "files":
            source = replace(source, members=[replace(file, name=name) for file in source.members])
        yield Pool(source, limits)


class Pool:
    def __init__(self, source: Source, limits: Limits) -> None:
        self.source = source
        special = [member for member in source.members if member.is_metadata or member.is_data_set]
        # Such as metadata.csv. They are no entries; `read_labels` takes the pool's own path.
        self.label_files = [member.name for member in special if member.holds_labels]
        self.tables = [member.name for member in special if member.is_table]  # under any name
        if len(special) < len(source.members):  # Beside image files, a Parquet file may be one.
            plain = (x for x in special if x.is_data_set and x.base_name.endswith(".parquet"))
            self.tables += [member.name for member in plain if is_plain_table(member)]
        self._parts = _parts(source, special, set(self.tables), limits)
        self._limits, self._files = limits, sum(part.total for part in self._parts)
        self.total = self._files  # It grows as files with several pages are reached.
        # Called for each file of the pass that chooses a depth, during which nothing is yielded.
        self.still_working: Callable[[], None] = lambda: None
        if not self.total:
            raise InputError("The pool holds no images. Add some PNG or JPEG files to it.")
        check_totals(self.total, 0, limits)

    def __iter__(self) -> Iterator[PoolImage | Rejected]:
        first_rejected, any_image = None, False
        self.total, upload = self._files, Upload(self._limits, cache(self._ranges), self._count)
        for entry in chain.from_iterable(
            part if isinstance(part, ArrayReader) else decoded(part.files(), upload)
            for part in self._parts
        ):
            if isinstance(entry, PoolImage):
                any_image = True
            elif first_rejected is None:
                first_rejected = entry
            yield entry
        if first_rejected and not any_image:
            raise InputError(
                f"The pool holds no readable images. Of its {self.total:,} file(s), the first is "
                f"{first_rejected.file_name}: {first_rejected.reason}"
            )

    def _count(self, more_pages: int) -> None:
        self.total += more_pages
        check_totals(self.total, 0, self._limits)

    def _ranges(self) -> Ranges:
        """A second pass over the files, which only an upload with deep samples pays for."""

        def datas() -> Iterator[bytes]:
            for part in self._parts:
                for file in () if isinstance(part, ArrayReader) else part.files():
                    self.still_working()
                    if isinstance(file, Encoded):
                        yield file.data

        return ranges_of(datas(), self._limits)


def _parts(
    source: Source, special: list[Member], tables: set[str], limits: Limits
) -> Sequence[_Part]:
    if source.kind == "files":
        data_sets = [
            member for member in special if member.is_data_set and member.name not in tables
        ]
        count = len(source.members) - len(special) + len(data_sets)
        if count == len(data_sets) and is_npz(data_sets):
            return [npz_reader(data_sets, limits)]
        return _file_parts(source.members, count, data_sets, tables, limits)
    [file] = source.members
    if source.kind == "parquet":
        return [ParquetReader([file], limits)]
    if source.kind != "other":
        read_header = read_npy_header if source.kind == "npy" else read_idx_header
        return [ArrayReader(read_header, file.open, None, limits)]
    if file.size <= limits.max_file_bytes and not image_extension(file.read()):
        raise InputError(
            "The file is neither a zip nor an npz, tar, npy, IDX or Parquet file, and is no "
            "readable image. Put the images in a zip archive."
        )
    vetted = Listing([Listed(file.name, file.size, None)], lambda _: file.open(), limits)
    return [FileReader(lambda: vetted, len(vetted), limits)]


def _file_parts(
    members: Iterable[Member], count: int, data_sets: list[Member], tables: set[str], limits: Limits
) -> list[_Part]:
    """Each data set among the files, then the other files. `count` leaves out metadata."""
    usable = [member for member in data_sets if not member.problem]
    sets: list[IdxSet | ParquetSet] = [*idx_sets(usable), *parquet_sets(usable)]
    taken = {member.name for each in sets for member in each.members}
    broken: list[Member] = []

    def others() -> Iterator[Member]:
        for member in members:
            is_passed_over = member.is_metadata or member.name in tables
            if not is_passed_over and (member.problem or member.name not in taken):
                yield member
        yield from broken

    shared = posixpath.commonprefix([each.name for each in sets]).rfind("/") + 1
    parts: list[_Part] = []
    for each in sets:
        prefix = each.name[shared:].strip("/") + "/" if len(sets) > 1 else ""
        try:
            parts.append(each.reader(limits, prefix.lstrip("/")))
        except InputError as error:
            # Without one shard, the indices of the others would shift.
            broken += [replace(member, problem=str(error)) for member in each.members]
    return [*parts, FileReader(others, count - len(taken) + len(broken), limits)]
