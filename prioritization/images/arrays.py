"""Images that lie end to end in an array, read one at a time and named by index."""

import hashlib
import math
import struct
import zlib
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import numpy as np

from prioritization.archives.limits import Limits, check_label_rows, check_totals
from prioritization.archives.members import Opener
from prioritization.errors import InputError
from prioritization.images.decoding import decode_image
from prioritization.images.entries import PoolImage
from prioritization.images.pixel_limits import check_pixel_count
from prioritization.images.thumbnails import thumbnail
from prioritization.labels import UNLABELLED

_PNG_COLOUR_TYPES: dict[tuple[int, ...], int] = {(): 0, (3,): 2, (4,): 6}


class Header(NamedTuple):
    shape: tuple[int, ...]
    column_major: bool
    dtype: np.dtype


HeaderReader = Callable[[IO[bytes]], Header]
Label = int | str | None  # a class index or name


class ArrayReader:
    def __init__(
        self,
        read_header: HeaderReader,
        images: Opener,
        labels: list[Label] | None,
        limits: Limits,
        prefix: str = "",
    ) -> None:
        self._read_header, self._images = read_header, images
        self._limits, self._prefix = limits, prefix
        with images() as file:
            header = read_header(file)
        _check_images(header, limits)
        self.total = header.shape[0]
        self._labels = labels
        if self._labels is not None and len(self._labels) != self.total:
            raise InputError(
                f"There are {self.total:,} images but labels of shape ({len(self._labels)},). "
                "Save one class index or name per image."
            )

    def __iter__(self) -> Iterator[PoolImage]:
        for index, pixels in enumerate(self._read_images()):
            if pixels.shape[2:] == (1,):
                pixels = pixels[..., 0]
            data, is_opaque = _uncompressed_png(pixels), pixels.shape[2:] != (4,)
            yield PoolImage(
                file_name=f"{self._prefix}{index}",
                data=data,
                # Of the pixels, so that another PNG encoder does not make it another image.
                digest=hashlib.sha256(str(pixels.shape).encode() + pixels.tobytes()).hexdigest(),
                width=pixels.shape[1],
                height=pixels.shape[0],
                thumbnail=thumbnail(pixels if is_opaque else decode_image(data, self._limits)),
                label=self._labels[index] if self._labels else None,
            )

    def _read_images(self) -> Iterator[np.ndarray]:
        with self._images() as file:
            header = self._read_header(file)
            if header.column_major:  # Each image is spread over the whole file.
                yield from _read_array(file, header, self._limits)
            else:
                one_image = header._replace(shape=header.shape[1:])
                for _ in range(self.total):
                    yield _read_array(file, one_image, self._limits)
            file.read(1)  # A checksum is only checked at the end.


def read_array_labels(read_header: HeaderReader, labels: Opener, limits: Limits) -> list[Label]:
    with labels() as file:
        header = read_header(file)
        if len(header.shape) not in (1, 2) or min(header.shape) < 0 or 0 in header.shape[1:]:
            raise InputError(
                f"The labels have shape {header.shape}. Save one class index or name per image."
            )
        if header.dtype.kind not in "biufUS" or not header.dtype.itemsize:
            raise InputError(
                f"The labels have type {header.dtype}. "
                "Save them with labels.astype(int) or labels.astype(str)."
            )
        check_label_rows(header.shape[0], limits)
        values = _read_array(file, header, limits)
        file.read(1)
    if values.shape[1:] not in ((), (1,)):
        values = _from_one_hot(values)
    return [stored_label(value) for value in values.ravel().tolist()]


def _from_one_hot(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "US" or not np.isin(values, (0, 1)).all() or (values.sum(1) != 1).any():
        raise InputError(
            f"The labels have shape {values.shape}, and are not one-hot. "
            "Save one class index or name per image."
        )
    return values.argmax(axis=1)


def _uncompressed_png(pixels: np.ndarray) -> bytes:
    """Pillow's encoder, even without compression, would take most of the time of an import."""
    height, width = pixels.shape[:2]
    rows = np.zeros((height, 1 + pixels[0].size), np.uint8)  # Each starts with filter 0, none.
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">IIBB3x", width, height, 8, _PNG_COLOUR_TYPES[pixels.shape[2:]])
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 0), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
    )


def stored_label(value: float | str | bytes) -> Label:
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        return value or None
    if not float(value).is_integer():
        raise InputError(f"The labels include {value}. Save whole class indices or names.")
    return None if value == UNLABELLED else int(value)


def _read_array(file: IO[bytes], header: Header, limits: Limits) -> np.ndarray:
    size = math.prod(header.shape) * header.dtype.itemsize
    if size > limits.max_file_bytes:
        fix = "Save it with numpy.ascontiguousarray." if header.column_major else "Make it smaller."
        raise InputError(
            f"An array must be read {size:,} bytes at once, over the limit of "
            f"{limits.max_file_bytes:,}. {fix}"
        )
    data = file.read(size)
    if len(data) < size:
        raise InputError("An array is cut short. Save it again.")
    values = np.frombuffer(data, header.dtype)
    return values.reshape(header.shape, order="F" if header.column_major else "C")


def _check_images(header: Header, limits: Limits) -> None:
    shape = header.shape
    if header.dtype != np.uint8:
        raise InputError(f"The images have type {header.dtype}. Save them as uint8, from 0 to 255.")
    if len(shape) < 3 or shape[3:] not in ((), (1,), (3,), (4,)):
        channels_first = len(shape) == 4 and shape[1] in (1, 3, 4)
        fix = "Save images.transpose(0, 2, 3, 1)." if channels_first else "Reshape them."
        raise InputError(
            f"The images have shape {shape}, not (N, height, width) or "
            f"(N, height, width, channels) with 1, 3 or 4 channels. {fix}"
        )
    if len(shape) == 3 and shape[2] == 3 < shape[1]:
        raise InputError(
            f"The array has shape {shape}, which looks like one colour image. Save image[None]."
        )
    if min(shape) < 1:
        raise InputError(f"The array holds no images: their shape is {shape}. Save it again.")
    check_pixel_count(shape[2], shape[1], limits)
    check_totals(shape[0], math.prod(shape), limits)
