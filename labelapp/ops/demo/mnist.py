"""The demo of handwritten digits."""

import io
import zipfile

import numpy as np
from PIL import Image

from labelapp.ops.demo.contents import Demo, Upload
from labelapp.ops.demo.mnist_files import Digits
from labelapp.ops.demo.training import train, untrained
from prioritization.classifiers.spec import Spec

DISTURBED_SHARE = 0.3


def build(training: Digits, unseen: Digits, steps: int = 1500) -> Demo:
    weights = train(untrained(1, 28), training.images[..., None], training.labels, Spec(), steps)
    return Demo(
        "Demo: MNIST",
        dict.fromkeys("0123456789", ""),
        Spec(),
        Upload("LeNet-5", weights),
        Upload("unseen digits", _disturbed_pool(unseen)),
    )


def _disturbed_pool(digits: Digits) -> bytes:
    """A zip of the digits without their labels, some of them rotated or shifted."""
    chance = np.random.default_rng(0)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number, pixels in enumerate(digits.images):
            image, folder = Image.fromarray(pixels), "plain"
            if chance.random() < DISTURBED_SHARE:
                folder = str(chance.choice(["rotated", "shifted"]))
                if folder == "rotated":
                    angle = chance.choice([-1, 1]) * chance.uniform(15, 35)
                    image = image.rotate(angle, Image.Resampling.BILINEAR)
                else:
                    image = image.rotate(
                        0, translate=tuple(chance.choice([-3, -2, 2, 3], 2).tolist())
                    )
            with archive.open(f"{folder}/{number:05}.png", "w") as file:
                image.save(file, "PNG")
    return buffer.getvalue()
