"""Finds the stored images that earlier releases decoded to other pixels."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.images.decoding import picture_of
from prioritization.images.depth import Ranges, Samples, split_range, with_range
from prioritization.images.formats.common import open_image
from prioritization.images.formats.opening import damage_explained, open_file
from prioritization.images.image_files import range_of
from prioritization.images.thumbnails import DECODED_SIDE, thumbnail
from prioritization.images.transparency import is_lost_on_white


class Reread(NamedTuple):
    data: bytes  # to store in place of the old
    size: tuple[int, int]
    thumbnail: bytes


def reread(stored: bytes, ranges: Callable[[], Ranges], limits: Limits) -> Reread | None:
    """None if it looks as it did. `ranges` are its upload's, and one that it has is kept.

    Those releases kept the high byte of deep samples, laid transparency over white, and took a
    TIFF's first image even if that was its thumbnail.
    """
    file, span = split_range(stored)
    with suppress(InputError), damage_explained():  # A limit may have been lowered since.
        opened = open_file(file, limits)
        was_a_thumbnail = getattr(opened, "starts_with_a_thumbnail", False)
        is_deep = opened.contents().needs_range
        if not (is_deep or was_a_thumbnail or open_image(file).has_transparency_data):
            return None
        page = opened.page(0)
        if isinstance(page.content, Samples):
            span = span or range_of(page, ranges())
        elif not (was_a_thumbnail or is_lost_on_white(page.content.convert("RGBA"))):
            return None
        small = thumbnail(np.asarray(picture_of(page, span, DECODED_SIDE)))
        return Reread(with_range(file, span), page.upright_size, small)
    return None
