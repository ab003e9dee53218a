"""The default demo: a model of road signs that has never seen the night, and one that has."""

import io
import zipfile
from datetime import datetime, timedelta

import numpy as np
from PIL import ExifTags, Image

from labelapp.ops.demo.contents import Demo, Story, Upload
from labelapp.ops.demo.photographs import Photograph, photographs
from labelapp.ops.demo.scenery import WEATHERS
from labelapp.ops.demo.signs import SIGNS
from labelapp.ops.demo.training import train, untrained
from prioritization.classifiers.architectures import LeNet5
from prioritization.classifiers.spec import Spec

BLIND_SPOT = "night"
INPUT_SIDE = 24
SPEC = Spec(mean=(0.5,), std=(0.25,), resize=(INPUT_SIDE, INPUT_SIDE))

_CLASSES = list(SIGNS)
_POOL_SIDE = 256
_TRAINING_IMAGES = 1500
_FIRST_DAY = datetime(2025, 1, 6)


def build(pool_size: int = 1200) -> Demo:
    """Neither version is trained on an image of the pool."""
    model = untrained(3, INPUT_SIDE)
    first = _train(model, [each for each in WEATHERS if each != BLIND_SPOT], steps=220)
    second = _train(model, list(WEATHERS), steps=100)
    pool, truth = _pool(pool_size)
    return Demo(
        "Demo: road signs (simulated labels)",
        SIGNS,
        SPEC,
        Upload("Trained by day", first),
        Upload("Drawn street scenes", pool),
        Story(Upload("Retrained with night", second), truth),
    )


def _train(model: LeNet5, weathers: list[str], steps: int) -> bytes:
    taken = list(photographs(f"training in {weathers}", _TRAINING_IMAGES, 2 * INPUT_SIDE, weathers))
    images = [x.image.resize((INPUT_SIDE, INPUT_SIDE), Image.Resampling.BILINEAR) for x in taken]
    labels = [_CLASSES.index(each.sign) for each in taken]
    return train(model, np.array(images), np.array(labels), SPEC, steps)


def _pool(size: int) -> tuple[bytes, list[int]]:
    """A zip whose names say nothing of the classes, and those classes."""
    buffer, truth = io.BytesIO(), []
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, taken in enumerate(photographs("pool", size, _POOL_SIDE, list(WEATHERS))):
            with archive.open(f"{taken.weather}/{taken.camera}/{number:04}.jpg", "w") as file:
                taken.image.save(file, "JPEG", quality=90, exif=_exif(taken, number))
            truth.append(_CLASSES.index(taken.sign))
    return buffer.getvalue(), truth


def _exif(taken: Photograph, number: int) -> Image.Exif:
    hour = 21 if taken.weather == "night" else 10
    moment = _FIRST_DAY + timedelta(days=number // 15, hours=hour, minutes=number % 15 * 11)
    exif = Image.Exif()
    exif[ExifTags.Base.Model] = taken.camera
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{moment:%Y:%m:%d %H:%M:%S}"}
    return exif
