"""Stand-ins for a phone's photographs: clothing pictures at 12 megapixels, with grain added."""

import io
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageChops

from benchmarks.common.data import data_folder

FOLDER = Path(__file__).resolve().parents[1] / ".cache" / "camera"
SIZE = (4000, 3000)
SMALL_SIDE = 512
_QUALITY = 91
_SPARE = 256  # Each photograph takes another part of one field of grain.
_GRAIN = {1: 3.0, 2: 3.0, 4: 3.0, 8: 2.0}  # The standard deviation at each size, in pixels.
_TURNED_RIGHT = 6


def photographs(count: int) -> list[Path]:
    """JPEGs of about 2.4 MB. An upright one is stored on its side with a tag, as phones do."""
    paths = [FOLDER / "large" / f"{index:04}.jpg" for index in range(count)]
    with zipfile.ZipFile(data_folder() / "photos" / "clothing_pool.zip") as pool:
        for index, (path, name) in enumerate(zip(paths, sorted(pool.namelist()), strict=False)):
            if not path.exists():
                _save(path, _enlarged(Image.open(pool.open(name)).convert("RGB"), index))
    return paths


def small_copies(count: int) -> list[Path]:
    """The same photographs, with `SMALL_SIDE` pixels on the longer side."""
    paths = []
    for large in photographs(count):
        if not (path := FOLDER / "small" / large.name).exists():
            with Image.open(large) as image:
                image.thumbnail((SMALL_SIDE, SMALL_SIDE))
                _save(path, _jpeg(image, image.getexif()))
        paths.append(path)
    return paths


def heic() -> Path:
    """The first photograph, as an iPhone would save it."""
    if not (path := FOLDER / "heic" / "0000.heic").exists():
        buffer = io.BytesIO()
        with Image.open(photographs(1)[0]) as image:
            encoded = pillow_heif.from_pillow(image)
        encoded.save(buffer, quality=50, enc_params={"preset": "ultrafast"})
        _save(path, buffer.getvalue())
    return path


def zipped(paths: list[Path]) -> Path:
    archive = FOLDER / f"{paths[0].parent.name}-{len(paths)}.zip"
    if not archive.exists():
        with zipfile.ZipFile(draft := archive.with_suffix(".part"), "w") as pool:
            for path in paths:
                pool.write(path, path.name)
        draft.replace(archive)
    return archive


def _enlarged(picture: Image.Image, seed: int) -> bytes:
    tags = Image.Exif()
    if picture.height > picture.width:
        picture = picture.transpose(Image.Transpose.ROTATE_90)
        tags[ExifTags.Base.Orientation] = _TURNED_RIGHT
    left, top = np.random.default_rng(seed).integers(_SPARE, size=2).tolist()
    grain = _grain().crop((left, top, left + SIZE[0], top + SIZE[1]))
    smooth = picture.resize(SIZE, Image.Resampling.BICUBIC)
    return _jpeg(ImageChops.add(smooth, grain, offset=-128), tags)


@cache
def _grain() -> Image.Image:
    """Around 128. Detail at several sizes, as cloth and a sensor's noise give."""
    chance, size = np.random.default_rng(0), (SIZE[0] + _SPARE, SIZE[1] + _SPARE)
    total = np.full(size[::-1], 128, np.float32)
    for step, spread in _GRAIN.items():
        noise = spread * chance.standard_normal((size[1] // step, size[0] // step), np.float32)
        total += np.asarray(Image.fromarray(noise).resize(size, Image.Resampling.BILINEAR))
    return Image.fromarray(total.round().astype(np.uint8)).convert("RGB")


def _jpeg(image: Image.Image, tags: Image.Exif) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=_QUALITY, exif=tags)
    return buffer.getvalue()


def _save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".part").write_bytes(data)
    path.with_suffix(".part").replace(path)
