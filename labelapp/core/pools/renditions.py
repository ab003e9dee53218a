"""An image as a file for a browser: at full size, as a preview or as a thumbnail."""

import contextlib
import fcntl
from collections.abc import Iterator
from typing import Literal

from django.conf import settings

from labelapp.core.pools import rendition_cache
from labelapp.core.pools.content import image_bytes
from labelapp.core.pools.models import Image
from prioritization.images.browser import full_png, unconverted
from prioritization.images.renditions import EXACT_SIDE, PREVIEW, THUMBNAIL, rendition

Kind = Literal["full", "preview", "thumbnail"]

_BOUNDS = {"preview": PREVIEW, "thumbnail": THUMBNAIL}
_QUICK_PIXELS = 1_000_000
# Decoding takes up to about ten bytes a pixel, so a machine decodes only a few images at a time.
_DECODING_SLOTS = 4
_HUGE_PIXELS = 26_000_000  # Larger images share one slot.


def picture(image: Image, kind: Kind) -> bytes:
    """A PNG or a JPEG. It may wait for its turn, and then take seconds."""
    if content := quick_picture(image, kind):
        return content
    with _decoding_slot(image):  # Whoever held it may have made this very picture.
        return rendition_cache.read(image, kind) or _make(image, kind)


def quick_picture(image: Image, kind: Kind) -> bytes | None:
    """The same, or None if it would take more than a moment."""
    if content := rendition_cache.read(image, kind):
        return content
    return _make(image, kind) if image.width * image.height <= _QUICK_PIXELS else None


def _make(image: Image, kind: Kind) -> bytes:
    data, size, limits = image_bytes(image), (image.width, image.height), settings.POOL_LIMITS
    if kind != "full":
        content = rendition(data, size, _BOUNDS[kind], limits)
    elif as_stored := unconverted(data, limits):
        return as_stored
    else:
        content = full_png(data, limits)
    if max(size) > EXACT_SIDE:  # A smaller one is made as fast as it is read.
        rendition_cache.store(image, kind, content)
    return content


@contextlib.contextmanager
def _decoding_slot(image: Image) -> Iterator[None]:
    """A lock on a file, which holds among threads and processes, and which a kill frees."""
    slot = "huge" if image.width * image.height > _HUGE_PIXELS else image.pk % _DECODING_SLOTS
    with (settings.FILE_UPLOAD_TEMP_DIR / f"decoding-{slot}.lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
