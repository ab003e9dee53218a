"""Brings files at camera size to a model's size, with one decode for all of their signals."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar, cast

import numpy as np
import torch
from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.classifiers.preprocessing import fit_images, fit_picture, side_needed
from prioritization.classifiers.protocol import Classifier
from prioritization.images.decoding import decode_image, decode_picture, map_decoder
from prioritization.images.frames import Frame, frame_of
from prioritization.signals.encoder_options import LARGE_SIDE
from prioritization.signals.feeding import Group, host_pixels
from prioritization.signals.kept_pixels import KEPT

_Result = TypeVar("_Result")

_LEAST_SIDE = 512  # of a reduced decode. A photograph's shorter side is at least twice that.
_LEAST_BYTES = 2**16  # Smaller files decode quickly, and reading each header would slow them.
# A decode with just the model's resolution would be as slow, and change its logits far more.
_OVERSAMPLING = 2
_WINDOW_BYTES = 2**27  # of files, which are held until their close calls are settled
_WINDOW_FILES = 256
_PIXELS_AT_ONCE = 10**8
# The spec's keys that leave the pixels alone. Models that differ only in these share them.
_AFTER_FITTING = ("classes", "scale", "mean", "std", "channel_order")


def are_among(group: Group) -> bool:
    are_files = len(group) > 0 and isinstance(group[0], bytes)
    return are_files and any(map(_photograph, cast(Sequence[bytes], group)))


def in_windows(groups: Iterable[Sequence[bytes]]) -> Iterator[list[bytes]]:
    window: list[bytes] = []
    for group in groups:
        window += group
        if len(window) >= _WINDOW_FILES or sum(map(len, window)) >= _WINDOW_BYTES:
            yield window
            window = []
    if window:
        yield window


class Fitter:
    """Gives a classifier's `pixels` for image files. Only a large JPEG's are ever inexact."""

    def __init__(self, classifier: Classifier, limits: Limits = DEFAULT_LIMITS) -> None:
        self._classifier, self._limits = classifier, limits
        self._shape, self._spec = classifier.input_shape, classifier.spec
        keys = {key: x for key, x in self._spec.to_dict().items() if key not in _AFTER_FITTING}
        self._recipe = (self._shape, json.dumps(keys))
        needed = side_needed(self._shape, self._spec)
        self._side = needed and max(_LEAST_SIDE, _OVERSAMPLING * needed)

    def exact(self, files: Sequence[bytes]) -> torch.Tensor:
        return self._stacked(_for_each(self._exact, files))

    def reduced(self, files: Sequence[bytes]) -> tuple[torch.Tensor, list[np.ndarray | None]]:
        """With each file's risks for `CloseCalls`, or None if its pixels are exact."""
        pixels, risks = zip(*_for_each(self._reduced, files), strict=True)
        return self._stacked(pixels), list(risks)

    def best_known(self, files: Sequence[bytes]) -> torch.Tensor:
        """Reduced, except for those that scoring has had to decode in full."""

        def fit(data: bytes, frame: Frame | None) -> np.ndarray:
            exact = KEPT.get((_digest(data), self._recipe, "exact")) if frame else None
            return self._reduced(data, frame)[0] if exact is None else exact

        return self._stacked(_for_each(fit, files))

    def _exact(self, data: bytes, frame: Frame | None) -> np.ndarray:
        if frame is None:
            return fit_images([decode_image(data, self._limits)], self._shape, self._spec)[0]
        key = (digest := _digest(data), self._recipe, "exact")
        if (pixels := KEPT.get(key)) is None:
            image = decode_picture(data, self._limits)
            KEPT.put(key, pixels := self._fitted(image))
            _keep_for_encoder(digest, image)
        return pixels

    def _reduced(self, data: bytes, frame: Frame | None) -> tuple[np.ndarray, np.ndarray | None]:
        if not (frame and frame.is_jpeg and self._side and _shorter(frame) >= 2 * self._side):
            return self._exact(data, frame), None
        key = (digest := _digest(data), self._recipe)
        pixels, risks = KEPT.get((*key, "reduced")), KEPT.get((*key, "risks"))
        if pixels is None or risks is None:
            image = decode_picture(data, self._limits, at_least=self._side)
            pixels = self._fitted(image, frame)
            # Detail is what a reduced decode gets wrong: that which it drops, and the finest left.
            risks = np.array([len(data) / (frame.width * frame.height), _roughness(image)])
            KEPT.put((*key, "reduced"), pixels)
            KEPT.put((*key, "risks"), risks)
            _keep_for_encoder(digest, image)
        return pixels, risks

    def _fitted(self, image: Image.Image, frame: Frame | None = None) -> np.ndarray:
        return np.atleast_3d(fit_picture(image, self._shape, self._spec, frame))

    def _stacked(self, images: Sequence[np.ndarray]) -> torch.Tensor:
        pixels = host_pixels(self._classifier, len(images))
        np.stack(images, out=pixels.numpy())
        return pixels


def for_encoder(files: Sequence[bytes], side: int, limits: Limits) -> list[np.ndarray]:
    """The pictures, for an encoder that resizes large ones to squares of `side`."""

    def picture(data: bytes, frame: Frame | None) -> np.ndarray:
        if frame is None:
            return decode_image(data, limits)
        if side == LARGE_SIDE and (kept := KEPT.get(_digest(data))) is not None:
            return kept
        return _square(decode_picture(data, limits, at_least=max(_LEAST_SIDE, side)), side)

    return _for_each(picture, files)


def _keep_for_encoder(digest: bytes, image: Image.Image) -> None:
    if KEPT.get(digest) is None:
        KEPT.put(digest, _square(image, LARGE_SIDE))


def _square(image: Image.Image, side: int) -> np.ndarray:
    return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=2))


def _roughness(image: Image.Image) -> float:
    """The mean step between neighbouring pixels, along some rows and some columns."""
    pixels = np.asarray(image)
    lines = (pixels[::16], pixels[:, ::16].swapaxes(0, 1))
    return sum(float(np.abs(np.diff(each.astype(np.int16), axis=1)).mean()) for each in lines)


def _for_each(
    fit: Callable[[bytes, Frame | None], _Result], files: Sequence[bytes]
) -> list[_Result]:
    """With its frame if the file is a photograph. On threads, as far as memory allows."""
    frames = [_photograph(data) for data in files]
    largest = max((frame.width * frame.height for frame in frames if frame), default=1)
    step, results = max(1, _PIXELS_AT_ONCE // largest), []
    for start in range(0, len(files), step):
        rows = range(len(files))[start : start + step]
        size = sum(len(files[row]) for row in rows)
        results += map_decoder(lambda row: fit(files[row], frames[row]), rows, size)
    return results


def _photograph(data: bytes) -> Frame | None:
    frame = frame_of(data) if len(data) >= _LEAST_BYTES else None
    return frame if frame and _shorter(frame) >= 2 * _LEAST_SIDE else None


def _shorter(frame: Frame) -> int:
    return min(frame.width, frame.height)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()
