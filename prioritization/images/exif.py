"""When a photograph was taken, and with what."""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from PIL import ExifTags, Image

from prioritization.images.depth import split_range
from prioritization.images.formats.common import open_image

_DAY = re.compile(r"([0-9]{4})[-:/]([0-9]{2})[-:/]([0-9]{2})")


class Shot(NamedTuple):
    """Each is empty if the file does not say."""

    day: str = ""  # such as 2024-01-31
    camera: str = ""


def shot_of(data: bytes) -> Shot:
    """It decodes no pixels. `DateTime` is not read, since an editor sets that when it saves."""
    try:
        # A PNG's own method would decode the picture, to look for tags behind it.
        exif = Image.Image.getexif(open_image(split_range(data)[0]))
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
    except Exception:  # The parsers raise a dozen types on odd tags.
        return Shot()
    names = ("DateTimeOriginal", "DateTimeDigitized", "Make", "Model")
    taken, digitised, make, model = (_text(tags.get(ExifTags.Base[name])) for name in names)
    has_brand = make and make.split()[0].casefold() in model.casefold()
    return Shot(_day(taken) or _day(digitised), model if has_brand else f"{make} {model}".strip())


def _text(value: object) -> str:
    return value.partition("\0")[0].strip() if isinstance(value, str) else ""


def _day(text: str) -> str:
    """A camera whose clock was never set writes zeros or blanks."""
    with suppress(ValueError):
        if match := _DAY.match(text):
            return date(*map(int, match.groups())).isoformat()
    return ""
