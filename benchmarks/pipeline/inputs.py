"""A model, and zips of distinct PNGs for it."""

import io
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.common.data import data_folder, model_files

TINY = "tiny"  # a dense network with random weights, on 8 x 8 noise


class Inputs:
    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        if name == TINY:
            from tests.models import write_onnx_classifier

            self.model = write_onnx_classifier(folder / "tiny.onnx", classes=10, channels=3)
            self.spec = {"classes": list("abcdefghij")}
        else:
            self.model, spec = model_files(name)
            self.spec = json.loads(spec.read_bytes())

    def pool(self, count: int) -> Path:
        path = self.folder / f"{count}.zip"
        if not path.exists():
            images = _noise() if self.name == TINY else _cifar()
            with zipfile.ZipFile(path, "w") as archive:
                for index, pixels in zip(range(count), images, strict=False):
                    png = io.BytesIO()
                    Image.fromarray(pixels).save(png, "PNG")
                    archive.writestr(f"images/{index:07}.png", png.getvalue())
        return path


def _noise() -> Iterator[np.ndarray]:
    chance = np.random.default_rng(0)
    while True:
        yield from chance.integers(0, 256, (1000, 8, 8, 3), np.uint8)


def _cifar() -> Iterator[np.ndarray]:
    """The test set, and then copies of it that are each rolled by another offset."""
    with np.load(data_folder() / "images" / "cifar10_test.npz") as arrays:
        images = arrays["images"]
    for offset in sorted(np.ndindex(32, 32), key=sum):
        yield from np.roll(images, offset, axis=(1, 2))
