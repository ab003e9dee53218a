"""A zip of images and their metadata, handed over piece by piece as it is written."""

import io
import json
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import IO, Any, Self

from prioritization.archives.members import ORIGINAL_NAMES
from prioritization.exchange.file_index import IMAGE_ENDING
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.writers.spooling import NameSet, spool_directory
from prioritization.images.decoding import image_extension

_CHUNK_BYTES = 2**20
_COMPRESSED_ALREADY = (".jpg", ".jpeg", ".webp", ".heic", ".avif")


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

    def __init__(self, metadata_name: str | None = None, *, unique_stems: bool = False) -> None:
        self._metadata_name, self._unique_stems = metadata_name, unique_stems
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
        return self

    def __exit__(self, *error: object) -> None:
        self._sink.detour = self._ending  # An abandoned zip writes its directory too.
        self._stack.close()

    def add_image(self, folder: str, row: ExportRow) -> tuple[str, bytes]:
        """Returns its path below `folder`, and its bytes. Other tools need an extension."""
        if row.image is None:
            raise ValueError(f"This format carries images, and {row.file_name} has none.")
        data = row.image()
        match = IMAGE_ENDING.search(row.file_name)
        stem = row.file_name[: match.start()] if match else row.file_name
        extension = match[0] if match else image_extension(data) or ".png"
        name = self._free_stem(folder, stem, extension) + extension
        if name != row.file_name:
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
        # Without metadata it also marks the level of the class folders.
        if self._renamed or not self._metadata_name:
            self._original_names.write(b"\n}\n")
            yield from self._add_file(ORIGINAL_NAMES, self._original_names)
        yield self.take()
        self._sink.detour = self._ending
        self._zip.close()  # writes the whole directory at once
        self._ending.seek(0)
        while chunk := self._ending.read(_CHUNK_BYTES):
            yield chunk

    def _free_stem(self, folder: str, stem: str, extension: str) -> str:
        """Names that differ only in case are one file on Windows and macOS."""
        ending = "" if self._unique_stems else extension
        free, copy = stem, 1
        while not self._taken.add(f"{folder}/{free}{ending}".casefold()):
            copy += 1
            free = f"{stem}~{copy}"
        return free

    def _add_file(self, name: str, file: IO[bytes]) -> Iterator[bytes]:
        is_large = file.tell() > zipfile.ZIP64_LIMIT // 2
        file.seek(0)
        with self._zip.open(name, "w", force_zip64=is_large) as member:
            while chunk := file.read(_CHUNK_BYTES):
                member.write(chunk)
                yield self.take()
