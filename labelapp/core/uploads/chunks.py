"""Appends a chunk. It counts only once it has passed its check and is on disk."""

import fcntl
import hashlib
import os
import zlib
from collections.abc import Callable
from typing import IO

from django.http import Http404
from django.utils import timezone

from labelapp.base.errors import Conflict
from labelapp.core.uploads.models import Upload
from labelapp.core.uploads.services import discard
from prioritization.errors import InputError

_BLOCK_BYTES = 2**20


def append_chunk(
    upload: Upload, offset: int, read: Callable[[int], bytes], crc32: int | None
) -> None:
    """`crc32` is that of the file from its first byte to the end of this chunk."""
    if crc32 is None and not upload.sha256:
        raise InputError("Give each chunk a crc32, or start the upload with the file's sha256.")
    try:
        with upload.path.open("r+b") as file:
            # Not a database lock, which would hold up every label while the chunk is written.
            fcntl.flock(file, fcntl.LOCK_EX)
            upload.refresh_from_db()
            _append(upload, file, offset, read, crc32)
    except (FileNotFoundError, Upload.DoesNotExist):
        raise Http404(f"The upload of {upload.name} is gone. Start it again.") from None


def _append(
    upload: Upload, file: IO[bytes], offset: int, read: Callable[[int], bytes], crc32: int | None
) -> None:
    if offset != upload.received:
        raise Conflict(f"The upload goes on at offset {upload.received}, not at {offset}.")
    file.seek(offset)  # over whatever a refused or broken chunk left there
    while block := read(_BLOCK_BYTES):
        upload.received += len(block)
        if upload.received > upload.size:
            raise InputError(f"The chunk runs past the {upload.size:,} bytes of {upload.name}.")
        upload.crc32 = zlib.crc32(block, upload.crc32)
        file.write(block)
    if upload.received == offset:
        raise InputError("The chunk is empty. Send its bytes as the request's body.")
    if crc32 not in (None, upload.crc32):
        raise InputError(
            "The chunk does not match its crc32: it was damaged on the way, or the file has "
            "changed. It was not kept."
        )
    file.flush()
    os.fsync(file.fileno())
    if upload.received == upload.size and upload.sha256:
        _check_whole_file(upload)
    Upload.objects.filter(pk=upload.pk).update(
        received=upload.received, crc32=upload.crc32, touched_at=timezone.now()
    )


def _check_whole_file(upload: Upload) -> None:
    with upload.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if digest != upload.sha256:
        discard(upload)
        raise InputError(
            f"What arrived does not match the sha256 of {upload.name}, and was discarded. "
            "Start the upload again."
        )
