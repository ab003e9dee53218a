"""Renditions in this machine's data folder. No row names them, and any of them may go at any time.

A file is `renditions/SHARD/IMAGE_ID-...`, and the time of its last change is that of its last use.
"""

import contextlib
import logging
import os
import shutil
import threading
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import transaction

from labelapp.base import files
from labelapp.base.image_urls import image_version
from labelapp.core.pools.models import Image

logger = logging.getLogger(__name__)

_IMAGES_PER_SHARD = 500
_SPARE_DISK_BYTES = 2**30  # Answers need the last of a disk more.
_SLACK = 0.1  # the share of the limit that a sweep frees, and that a process writes between sweeps

_sweeping = threading.Lock()
_bytes_until_sweep = 0.0  # so that a process's first write sweeps, however often it restarts


def read(image: Image, kind: str) -> bytes | None:
    path = _path(image, kind)
    try:
        os.utime(path)
        return path.read_bytes()
    except OSError:
        return None


def store(image: Image, kind: str, content: bytes) -> None:
    """A failure is only logged, since the picture can be shown all the same."""
    path = _path(image, kind)
    # Written aside and renamed, so that neither a reader nor a kill can meet half a file.
    draft = path.with_name(f"{path.name}-{uuid.uuid4().hex}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < len(content) + _SPARE_DISK_BYTES:
            return
        draft.write_bytes(content)
        files.flush(draft)
        draft.replace(path)
    except OSError as error:
        _remove(draft)
        logger.warning("Could not keep a rendition: %s", error)
    if not Image.objects.filter(pk=image.pk).exists():  # It was deleted meanwhile.
        _erase({image.pk})
    _sweep_if_due(len(content))


def erase_on_commit(image_ids: Iterable[int]) -> None:
    transaction.on_commit(partial(_erase, set(image_ids)))


def _erase(ids: set[int]) -> None:
    for shard in set(map(_shard, ids)):
        for image_id, path in _files_in(shard):
            if image_id in ids:
                _remove(path)


def sweep() -> None:
    """Removes what belongs to deleted images, then the longest unused until there is room."""
    kept: list[tuple[float, int, Path]] = []
    for shard in settings.RENDITION_DIR.glob("[0-9]*"):
        if not (found := list(_files_in(shard))):
            continue
        ids = {image_id for image_id, _ in found}
        alive = set(Image.objects.filter(pk__in=ids).values_list("pk", flat=True))
        for image_id, path in found:
            if image_id not in alive:
                _remove(path)
            with contextlib.suppress(OSError):
                status = path.stat()
                kept.append((status.st_mtime, status.st_size, path))
    excess = sum(size for _, size, _ in kept) - (1 - _SLACK) * settings.RENDITION_CACHE_BYTES
    for _, size, path in sorted(kept):
        if excess <= 0:
            return
        _remove(path)
        excess -= size


def _sweep_if_due(written: int) -> None:
    global _bytes_until_sweep
    _bytes_until_sweep -= written
    if _bytes_until_sweep < 0 and _sweeping.acquire(blocking=False):
        try:
            _bytes_until_sweep = _SLACK * settings.RENDITION_CACHE_BYTES
            sweep()
        finally:
            _sweeping.release()


def _shard(image_id: int) -> Path:
    return settings.RENDITION_DIR / str(image_id // _IMAGES_PER_SHARD)


def _path(image: Image, kind: str) -> Path:
    return _shard(image.pk) / f"{image.pk}-{image_version(image.digest)}-{kind}"


def _files_in(shard: Path) -> Iterator[tuple[int, Path]]:
    """Each with its image's id."""
    with contextlib.suppress(OSError):
        for path in shard.iterdir():
            if (image_id := path.name.partition("-")[0]).isdecimal():
                yield int(image_id), path


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
