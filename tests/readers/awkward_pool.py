"""A pool with awkward names and kinds of image. Each has its own grey, which tells its label.

`python -m tests.readers.awkward_pool FOLDER` unpacks each of its exports there. Without a folder,
it prints the labels that a file on its input gives this pool.
"""

import io
import json
import sys
import tempfile
import zipfile
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path

import numpy as np
import pillow_heif
import pydicom
from PIL import Image

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.exports import FORMATS, ExportRow
from prioritization.exchange.label_files import parse_labels
from prioritization.images.decoding import decode_image
from prioritization.labels import NO_CLASS
from tests.prioritization.images.files import encoded, read_pool, zipped

CLASSES = [
    *["cat", "dog", "Cat", "train", "test tube", "AC/DC", ".22", "St. John's wort.", "_unlabeled"],
    *["no_label", '<猫> & "co"', "0", "CON"],
]
_PNG_NAMES = [
    *["train/cat/1.png", "test/cat/1.png", "test_001.png", "a/img-val.2.png", "10.png", "9.png"],
    *["x.png", "X.png", "images/x.png", "7", "7.png", ".hidden.png", ".cache2/__a/b.png"],
    *["é #?%20&+[1].png", "a::b.png", "a%2Fb.png", "a/b.png", "IMG~1.PNG", "mixed.Png", "nul.png"],
    "/".join(["很长的文件夹名字" * 4] * 4) + "/deep.png",
]
_OTHER_FORMATS = {
    **{"x.jpg": "JPEG", "photo.jfif": "JPEG", "scan.tif": "TIFF", "old.gif": "GIF"},
    **{"old.bmp": "BMP", "sign.ppm": "PPM", "map.jp2": "JPEG2000", "web.webp": "WEBP"},
    **{"web2.avif": "AVIF", "phone.HEIC": "HEIF"},
}


def _greys(first):
    return (np.full((24, 32), level, np.uint8) for level in count(first, 6))


def files():
    pillow_heif.register_heif_opener()
    greys = _greys(24)
    found = {name: encoded(next(greys)) for name in _PNG_NAMES}
    found |= {name: encoded(next(greys), format) for name, format in _OTHER_FORMATS.items()}
    found["deep.png"] = encoded(next(greys).astype(np.uint16) * 256 + 7)
    alpha = 255 - next(greys)
    found["clear.png"] = encoded(np.dstack([alpha * 0] * 3 + [alpha]))
    first, second = Image.fromarray(next(greys)), Image.fromarray(next(greys))
    found["pages.tif"] = encoded(first, "TIFF", save_all=True, append_images=[second])
    found["chest.dcm"] = _dicom(next(greys))
    return found


def _dicom(pixels):
    scan, file = pydicom.Dataset(), io.BytesIO()
    scan.SOPClassUID = pydicom.uid.SecondaryCaptureImageStorage
    scan.set_pixel_data(pixels, "MONOCHROME2", 8)
    scan.WindowCenter, scan.WindowWidth = 128, 256
    scan.save_as(file, enforce_file_format=True)
    return file.getvalue()


def rows():
    """In an order that is not their names', as a ranking is. One in fifteen has no label."""
    with tempfile.TemporaryDirectory() as folder:
        images, rejected = read_pool(zipped(Path(folder, "pool.zip"), files()))
        np.savez(Path(folder, "pool.npz"), images=list(islice(_greys(12), 2)))
        images += read_pool(Path(folder, "pool.npz"))[0]
    assert not rejected
    labels = cycle([None, *CLASSES, NONE_OF_THESE])
    return [
        ExportRow(image.file_name, next(labels), "dog", 0.5, rank, 0.1, lambda x=image: x.data)
        for rank, image in enumerate(reversed(images), start=1)
    ]


def grey_of(row):
    return float(decode_image(row.image()).mean())


def scopes():
    """The kinds of rows that the scopes give. `training` and `labels` differ only in number."""
    pool = rows()
    plain = [row for row in pool if row.label not in ("train", "test tube")]
    return {
        "ranking": pool,
        "new-ranking": [replace(row, label=None) for row in pool],
        "labels": [ExportRow(x.file_name, x.label, image=x.image) for x in plain if x.label],
        "bugs": [row for row in pool if row.label == "cat"],
    }


def write_all(root):
    zipped(root / "pool.zip", files())
    for scope, pool in scopes().items():
        (folder := root / scope).mkdir()
        expected = [{"name": x.file_name, "grey": grey_of(x), "label": x.label} for x in pool]
        (folder / "expected.json").write_text(json.dumps(expected))
        for name, form in FORMATS.items():
            data = b"".join(form.write(pool, CLASSES))
            (folder / (name + form.extension)).write_bytes(data)
            if form.has_images:
                zipfile.ZipFile(io.BytesIO(data)).extractall(folder / name)


def read_back(label_file, names):
    found = parse_labels(label_file, names, CLASSES)
    assert not found.problems, found.problems
    classes = dict(enumerate(CLASSES)) | {NO_CLASS: NONE_OF_THESE}
    return {names[at]: classes[label] for at, label in found.labels.items()}


if __name__ == "__main__":
    if sys.argv[1:]:
        write_all(Path(sys.argv[1]))
    else:
        print(json.dumps(read_back(sys.stdin.buffer.read(), [row.file_name for row in rows()])))
