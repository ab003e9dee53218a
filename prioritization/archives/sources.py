"""Open a path and tell by its content what it is: a folder, an archive or a single file."""

import bz2
import gzip
import lzma
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

from prioritization.archives.limits import Limits, check_expansion, check_totals
from prioritization.archives.members import Listing, Member, folder_members
from prioritization.archives.tars import tar_members
from prioritization.archives.zips import zip_members
from prioritization.errors import InputError

Kind = Literal["files", "npy", "idx", "parquet", "other"]

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_SINGLE_FILES: dict[bytes, Kind] = {
    rb"\x93NUMPY": "npy",
    rb"\0\0[\x08-\x0e][\x01-\x04]": "idx",
    rb"PAR1\x15": "parquet",
}
_CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class Source:
    kind: Kind
    members: Listing | list[Member]  # the files inside, or else the one file itself


@contextmanager
def open_source(path: Path, limits: Limits) -> Iterator[Source]:
    if path.is_dir():
        yield Source("files", folder_members(path, limits))
        return
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot open {path}: {error.strerror}. Check the path.") from None
    with file, file_source(file, path.name, limits) as source:
        yield source


@contextmanager
def file_source(packed: IO[bytes], name: str, limits: Limits) -> Iterator[Source]:
    with _unpacked(packed, limits) as file:
        head = _head(file)
        if head[257:263] in (b"ustar\0", b"ustar "):
            yield Source("files", tar_members(file, limits))
        elif re.match(rb"PK[\0-\x08]", head):
            yield Source("files", zip_members(file, limits))
        else:
            kinds = (kind for start, kind in _SINGLE_FILES.items() if re.match(start, head))
            member = Member(name, file.seek(0, 2), lambda: _rewound(file))
            yield Source(next(kinds, "other"), [member])


@contextmanager
def decompressed(member: Member, limits: Limits) -> Iterator[IO[bytes]]:
    """The member's content, unpacked if it is itself compressed."""
    with member.open() as packed, _unpacked(packed, limits, member.size) as file:
        yield file


@contextmanager
def _rewound(file: IO[bytes]) -> Iterator[IO[bytes]]:
    file.seek(0)
    yield file


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(512)
    file.seek(0)
    return head


@contextmanager
def _unpacked(file: IO[bytes], limits: Limits, size: int | None = None) -> Iterator[IO[bytes]]:
    """One pass into a temporary file: each step back in a compressed stream would restart it."""
    size = file.seek(0, 2) if size is None else size
    head = _head(file)
    unpack = next(
        (opener for start, opener in _COMPRESSIONS.items() if re.match(start, head)), None
    )
    if unpack is None:
        yield file
        return
    with tempfile.TemporaryFile() as plain, unpack(file) as stream:
        while chunk := _next_chunk(stream):
            plain.write(chunk)
            check_totals(0, plain.tell(), limits)
            check_expansion(size, plain.tell(), limits)
        plain.seek(0)
        yield plain


def _next_chunk(stream: IO[bytes]) -> bytes:
    try:
        return stream.read(_CHUNK_BYTES)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"The compressed file is damaged or cut short ({error}). Create or copy it again."
        ) from error
