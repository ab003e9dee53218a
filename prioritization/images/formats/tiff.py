"""TIFF files. tifffile finds the pages and reads deep samples, and Pillow reads the others."""

import io
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from prioritization.archives.limits import Limits, check_totals
from prioritization.errors import InputError
from prioritization.images.depth import Range, Samples
from prioritization.images.formats.common import check_size, load, open_image, orientation_of
from prioritization.images.formats.pages import Contents, Page
from prioritization.images.pixel_limits import check_not_a_bomb, check_pages, check_pixel_count

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_ALPHAS = ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
# Their later images are zoom levels and a photograph of the slide's label.
_WHOLE_SLIDES = {"svs", "ndpi", "scn", "bif", "philips"}
_NOT_IN_PILLOW = (COMPRESSION.JPEG2000, COMPRESSION.JPEGXL, COMPRESSION.PNG, COMPRESSION.WEBP)
_BYTES_PER_PIXEL = 8  # Wider pixels count as several against a bomb.


class TiffFile:
    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data, self._limits = data, limits
        # With these flags tifffile would guess at pages and not read them.
        self._file = tifffile.TiffFile(io.BytesIO(data), is_lsm=False, is_scanimage=False)

    def contents(self) -> Contents:
        check_totals(len(self._file.pages), 0, self._limits)
        pages = self._pages
        if len(pages) > 1:
            unpacked = sum(page.size * np.max(page.bitspersample) / 8 for page in pages)
            check_pages(int(unpacked), len(self._data), self._limits)
        return Contents(len(pages) + self._is_cut_short(), any(map(_is_deep, pages)))

    def page(self, index: int, at_least: int | None = None) -> Page:
        if index and index == len(self._pages):
            raise InputError(
                "The file is cut short, so this page and any later ones are missing. "
                "Copy it again from its source."
            )
        page = self._pages[index] if index else next(self._find_pages())
        if _is_deep(page) or (page.compression in _NOT_IN_PILLOW and _is_grey_or_rgb(page)):
            orientation = int(page.tags.valueof("Orientation", 1))
            return Page(self._samples(page), (page.imagewidth, page.imagelength), orientation)
        image = self._in_pillow
        image.seek(page.index)
        check_size(image, len(self._data), self._limits)
        load(image)
        return Page(image, image.size, orientation_of(image))

    @property
    def starts_with_a_thumbnail(self) -> bool:
        return bool(next(self._find_pages()).index)

    @cached_property
    def _in_pillow(self) -> Image.Image:
        return open_image(self._data)

    @cached_property
    def _pages(self) -> list[Any]:
        return list(self._find_pages())

    def _find_pages(self) -> Iterator[Any]:
        """Thumbnails, the levels of a pyramid and masks are no pages."""
        first: Any = self._file.pages.first
        is_empty = True
        if not first.flags & _WHOLE_SLIDES:
            page: Any
            for page in self._file.pages:
                if not (page.is_reduced or page.is_mask):
                    is_empty = False
                    yield page
        if is_empty:
            yield first

    def _is_cut_short(self) -> bool:
        """The last page points to another, which tifffile has only logged."""
        at, size = self._file.pages.next_page_offset or 0, self._file.tiff.offsetsize
        order: Any = "little" if self._file.byteorder == "<" else "big"
        return int.from_bytes(self._data[at : at + size], order) >= len(self._data) - size

    def _samples(self, page: Any) -> Samples:
        check_pixel_count(page.imagewidth, page.imagelength, self._limits)
        unpacked = max(page.size, math.prod(page.chunks)) * page.dtype.itemsize
        pixels = max(page.imagewidth * page.imagelength, unpacked // _BYTES_PER_PIXEL)
        check_not_a_bomb(pixels, len(self._data))
        if page.samplesperpixel > 4 or page.imagedepth > 1 or page.dtype.kind == "c":
            raise InputError(
                f"The image has shape {page.shape} and type {page.dtype}, so it is neither grey "
                "nor RGB. Save the channels that matter as an RGB image."
            )
        values = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        values = np.concatenate(list(values), axis=2)  # Planes become channels.
        if "GDAL_NODATA" in page.tags and page.dtype.kind != "u":
            values = np.where(values == page.nodata, np.float32("nan"), values)
        samples = Samples.of_channels(values)
        is_packed = page.dtype.kind == "u" and page.bitspersample < 8 * page.dtype.itemsize
        is_stated = is_packed or page.dtype == np.uint8
        return replace(
            samples,
            stated=Range.of_bits(page.bitspersample) if is_stated else None,
            alpha=samples.alpha if page.extrasamples in _ALPHAS or not page.extrasamples else None,
            is_premultiplied=page.extrasamples == _ALPHAS[0],
            is_inverted=page.photometric == PHOTOMETRIC.MINISWHITE,
        )


def _is_deep(page: Any) -> bool:
    is_wide = page.dtype is not None and page.dtype.name not in ("uint8", "bool")
    return is_wide and _is_grey_or_rgb(page)


def _is_grey_or_rgb(page: Any) -> bool:
    return page.photometric in (*_GREY, PHOTOMETRIC.RGB)
