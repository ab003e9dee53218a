"""Small image files and archives, made on the spot."""

import io
import struct
import tarfile
import zipfile

import numpy as np
import openpyxl
import tifffile
from PIL import Image

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.images.decoding import decode_image
from prioritization.images.pools import PoolImage, Rejected, open_pool


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(buffer, format, **options)
    return buffer.getvalue()


def zipped(path, files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return path


def legacy_zip(path, files, encoding):
    """As Windows writes it, with names in a code page that it does not state."""

    class Info(zipfile.ZipInfo):
        def _encodeFilenameFlags(self):
            return self.filename.encode(encoding), self.flag_bits

    return zipped(path, {Info(name): data for name, data in files.items()})


def tarred(path, files, mode="w:gz"):
    with tarfile.open(path, mode) as archive:
        for name, data in files.items():
            info = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return path


def idx(array):
    array = np.asarray(array, np.uint8)
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def read_pool(path, limits=DEFAULT_LIMITS):
    """The images, and the reason for each rejected name."""
    with open_pool(path, limits) as pool:
        entries = list(pool)
        assert pool.total == len(entries)
    images = [entry for entry in entries if isinstance(entry, PoolImage)]
    return images, {e.file_name: e.reason for e in entries if isinstance(e, Rejected)}


def names(images):
    return [image.file_name for image in images]


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def tiff(*pages, **options):
    """Each page is an array, or an array with options of its own."""
    with tifffile.TiffWriter(file := io.BytesIO()) as writer:
        for page in pages:
            values, own = page if isinstance(page, tuple) else (page, {})
            colour = {"photometric": "rgb"} if values.ndim == 3 else {}
            writer.write(values, **colour | options | own)
    return file.getvalue()


def pictures_of(folder, files, limits=DEFAULT_LIMITS):
    """The pixels by name, of an upload in which nothing is rejected."""
    images, rejected = read_pool(zipped(folder / "pool.zip", files), limits)
    assert not rejected
    pictures = {image.file_name: decode_image(image.data) for image in images}
    assert [x.shape[:2] for x in pictures.values()] == [(x.height, x.width) for x in images]
    return pictures
