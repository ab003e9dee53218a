"""Tells an image file's format by its content, and words whatever its reader raises."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, UnidentifiedImageError

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.images.formats.common import CommonFile
from prioritization.images.formats.pages import ImageFile

_TIFF = re.compile(rb"II[*+]\0|MM\0[*+]")
# Older files have no preamble, and start with an element of group 2 or 8.
_DICOM = re.compile(rb".{128}DICM|[\x02\x08]\0[\0-\x16]\0(?:[A-Z]{2}|.\0\0\0)", re.DOTALL)


def is_dicom(file: bytes) -> bool:
    return bool(_DICOM.match(file))


def is_tiff(file: bytes) -> bool:
    return bool(_TIFF.match(file)) and not is_dicom(file)


def open_file(file: bytes, limits: Limits) -> ImageFile:
    """Use it inside `damage_explained`. The readers that few pools need are slow to import."""
    if not file:
        raise InputError("The file is empty. Copy it again from its source.")
    if is_dicom(file):
        from prioritization.images.formats.dicom import DicomFile

        return DicomFile(file, limits)
    if is_tiff(file):
        from prioritization.images.formats.tiff import TiffFile

        return TiffFile(file, limits)
    return CommonFile(file, limits)


@contextmanager
def damage_explained() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise InputError(
            "The file is not an image in a known format. Save it as PNG or JPEG."
        ) from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise InputError("The image has too many pixels. Scale it down.") from None
    except Exception as error:  # The parsers raise a dozen types on damaged files.
        raise InputError(
            f"The image is damaged or cut short ({error}). Copy it again from its source."
        ) from error
