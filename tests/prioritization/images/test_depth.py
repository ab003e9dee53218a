import hashlib

import imagecodecs
import numpy as np
import pytest

from prioritization.images.decoding import decode_image, exported_file
from tests.prioritization.images.files import encoded, noise, pictures_of, read_pool, tiff, zipped

GREY, RGB = noise(6, 8), noise(6, 8, 3)


def pnm(values):
    kind, (height, width) = 5 if values.ndim == 2 else 6, values.shape[:2]
    return (
        f"P{kind}\n# a camera\n{width} {height}\n65535\n".encode() + values.astype(">u2").tobytes()
    )


def deep(pixels, bits):
    return pixels.astype(np.uint16) << (bits - 8)


WRITERS = {
    "png": imagecodecs.png_encode,
    "tiff": tiff,
    "lzw": lambda values: tiff(values, compression="lzw", predictor=True),
    "pnm": pnm,
}


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_an_upload_has_one_depth_and_its_dark_frames_stay_dark(tmp_path, bits):
    shown = {"dark": GREY // 16, "dark colour": RGB // 16, "grey": GREY, "colour": RGB}
    files = {
        f"{name}.{ending}": write(deep(pixels, bits))
        for name, pixels in shown.items()
        for ending, write in WRITERS.items()
    }
    files["grey.jp2"] = encoded(deep(GREY, bits), "JPEG2000")
    for name, pixels in pictures_of(tmp_path, files).items():
        np.testing.assert_array_equal(pixels, shown[name.partition(".")[0]], name)


def test_a_file_that_states_its_depth_keeps_it_and_has_no_say_for_the_others(tmp_path):
    stated = pnm(deep(GREY, 14)).replace(b"65535", b"16383")
    packed = tiff(deep(GREY // 8, 12), bitspersample=12)
    files = {"a.pgm": stated, "b.tif": packed, "c.png": encoded(deep(GREY, 10))}
    np.testing.assert_array_equal(
        list(pictures_of(tmp_path, files).values()), [GREY, GREY // 8, GREY]
    )


@pytest.mark.parametrize("opaque", [4095, 65535])
def test_alpha_has_no_say_in_the_depth(tmp_path, opaque):
    rgba = np.dstack([deep(RGB, 12), np.full(GREY.shape, opaque, np.uint16)])
    files = {"a.png": imagecodecs.png_encode(rgba), "b.tif": tiff(rgba)}
    np.testing.assert_array_equal(list(pictures_of(tmp_path, files).values()), [RGB, RGB])


def test_a_deep_file_keeps_its_digest_and_is_exported_as_it_came(tmp_path):
    file = encoded(deep(GREY, 12))
    [image], _ = read_pool(zipped(tmp_path / "pool.zip", {"a.png": file, "b.png": file[:60]}))
    assert image.digest == hashlib.sha256(file).hexdigest()
    assert exported_file(image.data) == file


@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize(
    "stored",
    [
        lambda x: (x / 255).astype(np.float16),
        lambda x: (x / 255).astype(np.float32),
        lambda x: x / 255,
        lambda x: x / 127.5 - 1,
        lambda x: x.astype(np.float32),
        lambda x: x.astype(np.int32) * 16,
        lambda x: x.astype(np.int16) * 8 - 1000,
        lambda x: x / 50,
    ],
)
def test_floats_and_signed_samples_are_read_in_their_uploads_range(tmp_path, pixels, stored):
    pixels = pixels.copy()
    pixels[0, :2].T[...] = 0, 255
    files = {"bright.tif": tiff(stored(pixels)), "dark.tif": tiff(stored(pixels // 8))}
    bright, dark = pictures_of(tmp_path, files).values()
    np.testing.assert_allclose(bright.astype(int), pixels, atol=1)
    np.testing.assert_allclose(dark.astype(int), pixels // 8, atol=1)


def test_floats_up_to_one_are_read_so_beside_floats_up_to_255(tmp_path):
    files = {"a.tif": tiff(GREY / 255), "b.tif": tiff(GREY.astype(float))}
    np.testing.assert_array_equal(list(pictures_of(tmp_path, files).values()), [GREY, GREY])


def test_gaps_and_overshoot_do_not_change_the_range():
    values = np.array([[np.nan, -0.02, 0.5, 1.04, np.inf, -9999]], np.float32)
    file = tiff(values, extratags=[(42113, "s", 0, "-9999")])
    assert decode_image(file).tolist() == [[0, 0, 128, 255, 255, 0]]
