"""File storage. A file is written once under a new name, before any row points to it."""

import contextlib
import io
import os
import re
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, NamedTuple, cast

from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, default_storage
from django.db import models, transaction

from labelapp.base.outages import is_database_away
from labelapp.base.transactions import do_outside
from prioritization.errors import InputError

BLOCK_BYTES = 2**20
# A name ends in a random part and the file's size, so any file can be checked by a listing.
_OWN_NAME = re.compile(r"[a-z]+(?:/\d+)?/[0-9a-f]{32}(?:-(?P<size>\d+))?(?:/[^/]+)?")


class Stored(NamedTuple):
    name: str
    size: int
    written_at: datetime


def flush(path: Path) -> None:
    """A file or a folder."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class DurableStorage(FileSystemStorage):
    """Flushes each file to disk, so that a committed row never points to a lost one."""

    def _save(self, name: str, content: File) -> str:
        try:
            name = super()._save(name, content)  # type: ignore[misc]
        except OSError:
            self.delete(name)
            raise
        path = Path(self.path(name))
        os.utime(path)  # An upload that was moved here must not look old enough to clean up.
        for each in (path, *path.parents[: name.count("/") + 1]):  # Its folders may be new too.
            flush(each)
        return name

    def delete(self, name: str) -> None:
        super().delete(name)
        folder = Path(self.path(name)).parent
        if folder.parent.name == "uploads":
            with contextlib.suppress(OSError):
                folder.rmdir()

    def read(self, name: str, offset: int, length: int) -> bytes:
        with self.open(name) as file:
            file.seek(offset)
            return file.read(length)

    def blocks(self, name: str) -> Iterator[bytes]:
        with self.open(name) as file:
            yield from file.chunks(BLOCK_BYTES)

    def listing(self) -> Iterator[Stored]:
        root = Path(self.location)
        for folder, _, names in os.walk(root):
            for path in (Path(folder, name) for name in names):
                with contextlib.suppress(FileNotFoundError):
                    status = path.stat()
                    written_at = datetime.fromtimestamp(status.st_mtime, UTC)
                    yield Stored(path.relative_to(root).as_posix(), status.st_size, written_at)

    @contextlib.contextmanager
    def local_path(self, name: str) -> Iterator[Path]:
        yield Path(self.path(name))


_storage = cast(DurableStorage, default_storage)  # or `s3.BucketStorage`, with the same methods


def save(folder: str, data: bytes) -> str:
    return default_storage.save(f"{folder}/{uuid.uuid4().hex}-{len(data)}", ContentFile(data))


def save_upload(upload: File) -> str:
    """Keeps the file's own name, so that a reader's errors name the file that the user knows."""
    if not upload.size:
        raise InputError(f"{upload.name} is empty.")
    name = re.sub(r"[^\w.-]|^\.", "_", Path(upload.name or "upload").name[-50:])
    path = f"uploads/{uuid.uuid4().hex}-{upload.size}/{name}"
    return do_outside(upload, lambda: default_storage.save(path, upload))


def is_own(name: str) -> bool:
    """Whether `save` or `save_upload` may have given this name."""
    return bool(_OWN_NAME.fullmatch(name))


def is_whole(name: str, size: int) -> bool:
    """Whether the file had this size when it was written."""
    match = _OWN_NAME.fullmatch(name)
    return not (match and match["size"]) or int(match["size"]) == size


def name_fields(kind: type[models.Model]) -> list[str]:
    """By convention, a column that holds a stored file's name is called `file` or `*_file`."""
    return [
        field.name
        for field in kind._meta.concrete_fields
        if isinstance(field, models.CharField) and field.name.rpartition("_")[2] == "file"
    ]


def listing() -> Iterator[Stored]:
    """The app's files, without whatever else the folder or the bucket holds."""
    return (file for file in _storage.listing() if is_own(file.name))


def blocks(name: str) -> Iterator[bytes]:
    return _storage.blocks(name)


def read(name: str, offset: int = 0, length: int = -1) -> bytes:
    return do_outside((name, offset, length), lambda: _storage.read(name, offset, length))


def save_written(folder: str, file: IO[bytes]) -> str:
    """For more than should be in memory at once."""
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    return default_storage.save(f"{folder}/{uuid.uuid4().hex}-{size}", File(file))


def read_parts(name: str, parts: Iterable[tuple[int, int]]) -> Iterator[bytes]:
    """By offset and length. Those that lie end to end take one read, as each may be a request."""
    runs: list[list[tuple[int, int]]] = []
    end = None
    for offset, length in parts:
        if offset != end:
            runs.append([])
        runs[-1].append((offset, length))
        end = offset + length
    for run in runs:
        lengths = [length for _, length in run]
        yield from map(io.BytesIO(read(name, run[0][0], sum(lengths))).read, lengths)


def local_path(name: str) -> contextlib.AbstractContextManager[Path]:
    """For readers that need a file on disk. It may be a copy, which goes when the block ends."""
    return _storage.local_path(name)


@contextlib.contextmanager
def deleted_on_error() -> Iterator[list[str]]:
    """Around a transaction: the files added to the list go if it fails."""
    names: list[str] = []
    try:
        yield names
    except Exception as error:
        if not is_database_away(error):  # or else rows may have been committed that name them
            delete_on_commit(*names)
        raise


def delete_on_commit(*names: str) -> None:
    def delete() -> None:
        for name in filter(None, names):
            default_storage.delete(name)

    transaction.on_commit(delete, robust=True)
