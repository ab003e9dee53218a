"""From images of any size to the pixels that a model takes, and the spec's normalisation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from prioritization.classifiers.spec import MAX_SIDE, Spec
from prioritization.errors import InputError
from prioritization.images.frames import Frame

# uint8 HW (grey) or HW3 (RGB) arrays of any sizes, or one NHW or NHWC array.
Images = Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class InputShape:
    height: int
    width: int
    channels: int

    @property
    def size(self) -> int:
        return self.height * self.width * self.channels


def size_in_spec(spec: Spec) -> tuple[int, int] | None:
    """The (height, width) that the spec's resize and crop end with, if they state one."""
    return spec.crop or (spec.resize if isinstance(spec.resize, tuple) else None)


def resolve_shape(
    spec: Spec, channels: int, size: tuple[int, int] | None, *, default_side: int | None = None
) -> InputShape:
    """Join what the model states with the spec. `size` is None if the model takes any size."""
    wanted = size_in_spec(spec)
    if size and wanted and size != wanted:
        raise InputError(
            f"The model takes images of {size[0]} x {size[1]} pixels, but the spec's "
            f'"{"crop" if spec.crop else "resize"}" gives {wanted[0]} x {wanted[1]}. '
            "Correct that key or leave it out."
        )
    side = spec.resize if isinstance(spec.resize, int) else default_side
    size = size or wanted or ((side, side) if side else None)
    if size is None:
        raise InputError(
            "The model does not state its image size. Give the size it was trained on "
            'in the spec, such as {"resize": [224, 224]}.'
        )
    if max(size) > MAX_SIDE or channels not in (1, 3):
        raise InputError(
            f"The model takes {size[0]} x {size[1]} pixels in {channels} channels. Use a model "
            f"for grey or RGB images of at most {MAX_SIDE} pixels a side."
        )
    _check_spec_fits(spec, size, channels)
    return InputShape(*size, channels)


def flat_shape(spec: Spec, values: int) -> InputShape:
    """The image that fills a flat input: the size in the spec, or else a square."""
    for channels in (1, 3):
        side = math.isqrt(values // channels)
        size = size_in_spec(spec) or (side, side)
        if math.prod(size) * channels == values:
            return resolve_shape(spec, channels, size)
    raise InputError(
        f"The model takes {values} values in a row, which do not make a grey or RGB image of "
        'a known size. If it classifies images, give {"resize": [height, width]} in the spec.'
    )


def _check_spec_fits(spec: Spec, size: tuple[int, int], channels: int) -> None:
    for key, values in (("mean", spec.mean), ("std", spec.std)):
        if len(values) > channels:
            raise InputError(
                f'The spec\'s "{key}" has {len(values)} values, but the model takes '
                f"{channels} channel. Give one value."
            )
    resized = (spec.resize, spec.resize) if isinstance(spec.resize, int) else spec.resize
    if resized and (resized[0] < size[0] or resized[1] < size[1]):
        raise InputError(
            f'The spec\'s "resize" is smaller than the {size[0]} x {size[1]} pixels that the '
            "model takes. Raise it or leave it out."
        )


def normalisation(spec: Spec, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """(gain, offset), each (channels, 1, 1): the model's input is `pixel * gain + offset`."""
    mean, std = (np.broadcast_to(v, channels).reshape(-1, 1, 1) for v in (spec.mean, spec.std))
    with np.errstate(all="ignore"):  # Overflow shows as a failed trial pass.
        return (1 / (spec.scale * std)).astype(np.float32), (-mean / std).astype(np.float32)


def fit_images(
    images: Images, shape: InputShape, spec: Spec, *, out: np.ndarray | None = None
) -> np.ndarray:
    """uint8 (N, height, width, channels), in RGB order. Input that already fits is not copied."""
    target = (shape.height, shape.width, shape.channels)
    keeps_size = _resized(shape.height, shape.width, shape, spec) == target[:2]
    fitting = {target, target[:2]} if shape.channels == 1 else {target}

    if isinstance(images, np.ndarray) and out is None:
        if keeps_size and images.dtype == np.uint8 and images.shape[1:] in fitting:
            return np.require(images, requirements=("C", "W")).reshape(len(images), *target)
        if images.ndim not in (3, 4):
            raise InputError(f"Images must be one NHW or NHWC array, not of shape {images.shape}.")

    pixels = np.empty((len(images), *target), np.uint8) if out is None else out
    for index, image in enumerate(images):
        fits = keeps_size and image.dtype == np.uint8 and image.shape in fitting
        pixels[index] = (image if fits else _fit_one(image, shape, spec)).reshape(target)
    return pixels


def _resized(height: int, width: int, shape: InputShape, spec: Spec) -> tuple[int, int]:
    """The size of an image after the resize and before the centre crop."""
    if isinstance(spec.resize, tuple):
        return spec.resize
    if spec.resize:
        shorter = min(height, width)
        return height * spec.resize // shorter, width * spec.resize // shorter
    if spec.crop:
        growth = max(1, shape.height / height, shape.width / width)
        return round(height * growth), round(width * growth)
    return shape.height, shape.width


def seen_box(
    height: int, width: int, shape: InputShape, spec: Spec
) -> tuple[float, float, float, float]:
    """What `fit_picture` keeps of a picture: left, top, right and bottom, in its pixels."""
    tall, wide = _resized(height, width, shape, spec)
    whole = math.floor if spec.crop_rounding == "down" else round
    top, left = whole((tall - shape.height) / 2), whole((wide - shape.width) / 2)
    right, bottom = left + shape.width, top + shape.height
    return left * width / wide, top * height / tall, right * width / wide, bottom * height / tall


def side_needed(shape: InputShape, spec: Spec) -> int | None:
    """The shorter side that holds all the detail which the resize keeps.

    None if the model sees single pixels of the full picture.
    """
    if spec.resample == "nearest" or (spec.crop and not spec.resize):
        return None
    return max(_resized(1, 1, shape, spec))


def _fit_one(image: np.ndarray, shape: InputShape, spec: Spec) -> np.ndarray:
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[:, :, 0]
    is_picture = image.size > 0 and image.ndim >= 2 and image.shape[2:] in ((), (3,))
    if image.dtype != np.uint8 or not is_picture:
        raise InputError(
            "An image must be a uint8 array of height x width, or height x width x 3, "
            f"not {image.dtype} of shape {image.shape}."
        )
    return fit_picture(Image.fromarray(image), shape, spec)


def fit_picture(
    picture: Image.Image, shape: InputShape, spec: Spec, frame: Frame | None = None
) -> np.ndarray:
    """`frame` is that of the full picture, if this one is a reduced copy of it."""
    if picture.mode != (mode := "L" if shape.channels == 1 else "RGB"):
        picture = picture.convert(mode)
    frame = frame or Frame(*picture.size)
    height, width = _resized(frame.height, frame.width, shape, spec)
    whole = math.floor if spec.crop_rounding == "down" else round
    top, left = (int(whole(spare / 2)) for spare in (height - shape.height, width - shape.width))
    # Resampling only the cropped box keeps a long thin image from growing huge.
    box = (
        left * frame.width / width,
        top * frame.height / height,
        (left + shape.width) * frame.width / width,
        (top + shape.height) * frame.height / height,
    )
    resample = Image.Resampling[(spec.resample or "bilinear").upper()]
    box = frame.in_reduced(box, picture.size)
    return np.asarray(picture.resize((shape.width, shape.height), resample, box))


def trial_pixels(shape: InputShape, count: int) -> np.ndarray:
    """Repeatable noise, from dark to bright, for trying a model as it loads."""
    noise = np.random.default_rng(0).random((count, shape.height, shape.width, shape.channels))
    return (noise * np.linspace(64, 255, count).reshape(-1, 1, 1, 1)).astype(np.uint8)
