import hashlib

import numpy as np
import pytest
from PIL import Image

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.exchange.references import ReferenceReader
from prioritization.images.decoding import decode_image, exported_file
from prioritization.images.pools import PoolImage, open_pool
from tests.prioritization.images.files import (
    encoded,
    names,
    noise,
    pictures_of,
    read_pool,
    tiff,
    zipped,
)

PAGES = [noise(6, 8), noise(12, 16, 3), noise(6, 8, seed=1)]
THUMBNAIL = (noise(3, 4), {"subfiletype": 1})


def by_pillow(pages, **options):
    first, *others = map(Image.fromarray, pages)
    return encoded(first, "TIFF", save_all=True, append_images=others, **options)


@pytest.mark.parametrize(
    "file",
    [
        tiff(*PAGES),
        tiff(*PAGES, tile=(16, 16), compression="zlib"),
        tiff(*PAGES, compression="jpeg2000"),
        by_pillow(PAGES, compression="tiff_lzw"),
        tiff(THUMBNAIL, PAGES[0], THUMBNAIL, *PAGES[1:], THUMBNAIL),
        tiff(*(page.astype(np.uint16) * 16 for page in PAGES)),
        tiff(PAGES[0] / 255, PAGES[1] / 255, PAGES[2] / 255),
    ],
    ids=["tifffile", "tiles", "jpeg 2000", "pillow", "thumbnails", "12 bits", "floats"],
)
def test_each_page_is_an_entry(tmp_path, file):
    pictures = pictures_of(tmp_path, {"cat/scan.tif": file})
    assert list(pictures) == ["cat/scan.tif#1", "cat/scan.tif#2", "cat/scan.tif#3"]
    for found, page in zip(pictures.values(), PAGES, strict=True):
        np.testing.assert_array_equal(found, page)


def test_the_pages_of_a_fax_are_read(tmp_path):
    bits = [page > 127 for page in PAGES[::2]]
    pictures = pictures_of(tmp_path, {"fax.tif": by_pillow(bits, compression="group4")})
    np.testing.assert_array_equal(list(pictures.values()), np.array(bits) * 255)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(256)])
def test_each_page_is_turned_by_its_own_orientation(tmp_path, scale):
    page, turned = PAGES[0] * scale, {"extratags": [(274, "H", 1, 6)]}
    pictures = pictures_of(tmp_path, {"a.tif": tiff((page, turned), page, (page, turned))})
    for found, turns in zip(pictures.values(), (-1, 0, -1), strict=True):
        np.testing.assert_array_equal(found, np.rot90(PAGES[0], turns))


def test_a_pyramid_is_one_image(tmp_path):
    files = {
        "a.tif": tiff(PAGES[0], THUMBNAIL),
        "b.tif": tiff((PAGES[0], {"subifds": 1}), THUMBNAIL),
    }
    assert list(pictures_of(tmp_path, files)) == ["a.tif", "b.tif"]


def test_the_first_page_keeps_the_file_and_is_exported_alone(tmp_path):
    file = tiff(PAGES[0], PAGES[0])
    (first, second), _ = read_pool(zipped(tmp_path / "pool.zip", {"a.tif": file}))
    assert (first.data, first.digest) == (file, hashlib.sha256(file).hexdigest())
    assert second.digest != first.digest
    assert list(pictures_of(tmp_path, {"a.png": exported_file(first.data)})) == ["a.png"]


def test_missing_pages_are_reported(tmp_path):
    file = tiff(*PAGES)[: len(tiff(*PAGES[:2]))]
    images, rejected = read_pool(zipped(tmp_path / "pool.zip", {"a.tif": file}))
    assert names(images) == ["a.tif#1", "a.tif#2"]
    assert "cut short" in rejected["a.tif#3"]


def test_limits_count_pages(tmp_path):
    files = {"a.tif": tiff(*PAGES), "b.tif": tiff(*PAGES)}
    assert len(pictures_of(tmp_path, files, Limits(max_files=6))) == 6
    with pytest.raises(InputError, match="limit of 5 files"):
        pictures_of(tmp_path, files, Limits(max_files=5))
    blank = tiff(*np.zeros((5, 1000, 1000), np.uint8), compression="zlib")
    with pytest.raises(InputError, match="bomb"):
        pictures_of(tmp_path, {"a.tif": blank}, Limits(max_file_bytes=10**6))


def test_many_channels_are_refused_with_their_shape():
    file = tiff(np.zeros((4, 4, 7), np.uint16), photometric="minisblack", planarconfig="contig")
    with pytest.raises(InputError, match=r"shape \(4, 4, 7\)"):
        decode_image(file)


def test_a_reference_set_is_labelled_page_by_page(tmp_path):
    rows = b"file_name,label\na.tif#1,cat\na.tif#2,dog\nb.tif,cat\nc,dog\n"
    files = {"a.tif": tiff(*PAGES[:2]), "b.tif": tiff(*PAGES), "c.tif": tiff(PAGES[2])}
    with open_pool(zipped(tmp_path / "pool.zip", files | {"labels.csv": rows})) as pool:
        reader = ReferenceReader(pool, ["cat", "dog"])
        labels = {each.file_name: each.label for each in reader if isinstance(each, PoolImage)}
    assert labels == {"a.tif#1": 0, "a.tif#2": 1, "c.tif": 1}
    [problem] = reader.problems
    assert "'b.tif' has several pages" in problem
