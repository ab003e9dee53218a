"""The members of an uncompressed tar archive."""

import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, cast

from prioritization.archives.limits import Limits
from prioritization.archives.members import LINK_PROBLEM, Listed, Listing
from prioritization.errors import InputError

_DAMAGED = "The archive is damaged or cut short. Create or copy it again."
_EXTENDED_HEADERS = (b"x", b"X", b"g", b"L", b"K")
_MAX_HEADER_BYTES = 2**20


class _BoundedInfo(tarfile.TarInfo):
    __slots__ = ()

    def _proc_member(self, archive: tarfile.TarFile) -> tarfile.TarInfo:
        # tarfile reads an extended header whole, and a negative size sends it round in a circle.
        if self.size < 0 or (self.type in _EXTENDED_HEADERS and self.size > _MAX_HEADER_BYTES):
            raise tarfile.ReadError
        return super()._proc_member(archive)  # type: ignore[misc]


def tar_members(file: IO[bytes], limits: Limits) -> Listing:
    file.seek(0)
    with _blaming_the_archive():
        archive = tarfile.TarFile(fileobj=file, tarinfo=_BoundedInfo, encoding="utf-8")
    return Listing(_listed(archive, file), partial(_open, archive), limits)


def _listed(archive: tarfile.TarFile, file: IO[bytes]) -> Iterator[Listed]:
    with _blaming_the_archive():
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every one.
            if info.size < 0:
                raise tarfile.ReadError
            if not info.isdir():
                yield Listed(info.name, info.size, (info.offset_data, info.size), _problem(info))
    # tarfile takes a damaged header for the end, which would drop the later files unnoticed.
    file.seek(archive.offset)
    if file.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise InputError(_DAMAGED)


@contextmanager
def _blaming_the_archive() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, ValueError, OverflowError, RecursionError, IndexError) as error:
        raise InputError(_DAMAGED) from error


def _problem(info: tarfile.TarInfo) -> str | None:
    if info.issym() or info.islnk():
        return LINK_PROBLEM
    if info.issparse() or not info.isfile():
        return "This is not a regular file. Put the image itself in the archive."
    return None


@contextmanager
def _open(archive: tarfile.TarFile, place: tuple[int, int]) -> Iterator[IO[bytes]]:
    info = tarfile.TarInfo()
    info.offset_data, info.size = place
    try:
        with cast(IO[bytes], archive.extractfile(info)) as file:
            yield file
    except tarfile.TarError as error:
        raise InputError(_DAMAGED) from error
