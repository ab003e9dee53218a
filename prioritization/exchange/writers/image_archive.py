"""A zip of images and their metadata, handed over piece by piece as it is written."""

import io
import json
import posixpath
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import count
from typing import IO, Any, Self

from prioritization.archives.members import MISSING_IMAGES, ORIGINAL_NAMES
from prioritization.exchange.file_index import IMAGE_ENDING
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.safe_names import shortened
from prioritization.exchange.writers.pictures import IN_LIBRARIES, picture_file
from prioritization.exchange.writers.spooling import NameSet, spool_directory

_CHUNK_BYTES = 2**20
_COMPRESSED_ALREADY = (".jpg", ".jpeg", ".webp")


def path_name(path: str, ending: str, copy: int) -> str:
    """The pool's path with this extension, and numbered from the second `copy` on."""
    stem = "/".join(map(shortened, IMAGE_ENDING.sub("", path).split("/")))
    return f"{stem}~{copy}{ending}" if copy > 1 else stem + ending


def stem_of(path: str) -> str:
    return posixpath.splitext(path)[0]


class _Sink(io.RawIOBase):
    def __init__(self) -> None:
        self._pending = bytearray()
        self.detour: IO[bytes] | None = None

    def write(self, data: Any) -> int:
        if self.detour:
            return self.detour.write(data)
        self._pending += data
        return len(data)

    def take(self) -> bytes:
        data, self._pending = bytes(self._pending), bytearray()
        return data


class ImageArchive:
    """Holds one image at a time. Whatever grows with their number waits in temporary files."""

    def __init__(
        self,
        metadata_name: str | None = None,
        *,
        naming: Callable[[str, str, int], str] = path_name,
        identity: Callable[[str], str] = str,  # what of a path the other tool tells images apart by
        opened: Collection[str] = IN_LIBRARIES,
    ) -> None:
        self._metadata_name, self._naming = metadata_name, naming
        self._identity, self._opened = identity, opened
        self._sink, self._stack = _Sink(), ExitStack()
        self._renamed = 0

    def __enter__(self) -> Self:
        self._taken = self._stack.enter_context(closing(NameSet()))
        members = self._stack.enter_context(tempfile.TemporaryFile())
        self._ending = self._stack.enter_context(tempfile.TemporaryFile())
        self._zip = self._stack.enter_context(
            zipfile.ZipFile(self._sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        )
        spool_directory(self._zip, members)
        # They grow with each row, and a zip is written one file at a time.
        self.metadata = self._stack.enter_context(tempfile.TemporaryFile())
        self._original_names = self._stack.enter_context(tempfile.TemporaryFile())
        self._original_names.write(b"{")
        self._missing = self._stack.enter_context(tempfile.TemporaryFile())
        return self

    def __exit__(self, *error: object) -> None:
        self._sink.detour = self._ending  # An abandoned zip writes its directory too.
        self._stack.close()

    def with_images(self, rows: Iterable[ExportRow]) -> Iterator[tuple[ExportRow, bytes]]:
        """A row whose image has gone is left out, and listed in the archive with its label."""
        for row in rows:
            if row.image is None:
                raise ValueError(f"This format carries images, and {row.file_name} has none.")
            if (stored := row.image()) is not None:
                yield row, stored
            else:
                pair = f"{json.dumps(row.file_name)}: {json.dumps(row.label)}"
                self._missing.write(f"{',' if self._missing.tell() else '{'}\n{pair}".encode())

    def add_image(self, folder: str, row: ExportRow, stored: bytes) -> tuple[str, bytes]:
        """Returns its path below `folder`, and its bytes."""
        data, extension = picture_file(stored, row.file_name, self._opened)
        name = self._free_name(folder, row.file_name, extension)
        if self._metadata_name and name != row.file_name:
            pair = f"{json.dumps(f'{folder}/{name}')}: {json.dumps(row.file_name)}"
            self._original_names.write(f"{',' if self._renamed else ''}\n{pair}".encode())
            self._renamed += 1
        # Not ZIP_STORED, which streaming unzippers cannot read when sizes follow the data.
        level = 0 if extension.lower() in _COMPRESSED_ALREADY else 1
        self._zip.writestr(f"{folder}/{name}", data, compresslevel=level)
        return name, data

    def add_text(self, name: str, text: str) -> None:
        self._zip.writestr(name, text)

    def take(self) -> bytes:
        """What has been written since the last call."""
        return self._sink.take()

    def finish(self) -> Iterator[bytes]:
        if self._metadata_name:
            yield from self._add_file(self._metadata_name, self.metadata)
        if self._renamed:
            self._original_names.write(b"\n}\n")
            yield from self._add_file(ORIGINAL_NAMES, self._original_names)
        if self._missing.tell():
            self._missing.write(b"\n}\n")
            yield from self._add_file(MISSING_IMAGES, self._missing)
        yield self.take()
        self._sink.detour = self._ending
        self._zip.close()  # writes the whole directory at once
        self._ending.seek(0)
        while chunk := self._ending.read(_CHUNK_BYTES):
            yield chunk

    def _free_name(self, folder: str, path: str, extension: str) -> str:
        """Names that differ only in case are one file on Windows and macOS."""
        names = (self._naming(path, extension, copy) for copy in count(1))
        return next(x for x in names if self._taken.add(self._identity(f"{folder}/{x}").casefold()))

    def _add_file(self, name: str, file: IO[bytes]) -> Iterator[bytes]:
        is_large = file.tell() > zipfile.ZIP64_LIMIT // 2
        file.seek(0)
        with self._zip.open(name, "w", force_zip64=is_large) as member:
            while chunk := file.read(_CHUNK_BYTES):
                member.write(chunk)
                yield self.take()
