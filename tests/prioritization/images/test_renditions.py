import io

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from prioritization.images.decoding import decode_image
from prioritization.images.renditions import PREVIEW, THUMBNAIL, rendition
from tests.prioritization.images.files import encoded, noise

CORNERS = np.array([[[200, 0, 0], [0, 200, 0]], [[0, 0, 200], [90, 90, 90]]], np.uint8)


def made(data, bounds):
    """The file, and what a viewer that knows no tags shows."""
    file = rendition(data, decode_image(data).shape[1::-1], bounds)
    return file, Image.open(io.BytesIO(file), formats=["PNG", "JPEG"])


def tags(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif[ExifTags.Base.Artist] = "a secret"
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return {"exif": exif, "icc_profile": profile}


@pytest.mark.parametrize("bounds", [THUMBNAIL, PREVIEW])
@pytest.mark.parametrize("shape", [(1200, 1700, 3), (150, 9000, 3), (5000, 1), (400, 400, 3)])
def test_even_noise_keeps_within_the_bounds_and_keeps_its_shape(shape, bounds):
    file, shown = made(encoded(noise(*shape), "BMP"), bounds)
    assert len(file) <= bounds.file_bytes
    assert bounds.side >= max(shown.size) >= min(bounds.side, max(shape)) / 2
    assert min(shown.size) == pytest.approx(
        max(shown.size) * min(shape[:2]) / max(shape[:2]), abs=1
    )


@pytest.mark.parametrize("format", ["PNG", "JPEG", "TIFF", "WEBP"])
@pytest.mark.parametrize(
    ("shape", "bounds"),
    [((28, 28), THUMBNAIL), ((256, 224, 3), THUMBNAIL), ((299, 299, 3), PREVIEW)],
)
def test_a_small_image_stays_exact(format, shape, bounds):
    data = encoded(noise(*shape), format, **tags(6))
    np.testing.assert_array_equal(made(data, bounds)[1], decode_image(data), strict=True)


@pytest.mark.parametrize("side", [16, 450])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_it_is_the_models_picture_without_metadata(orientation, side):
    pixels = CORNERS.repeat(side, 0).repeat(2 * side, 1)
    data = encoded(pixels, "JPEG", **tags(orientation)) + b"a secret"
    file, shown = made(data, THUMBNAIL)
    seen = Image.fromarray(decode_image(data)).resize(shown.size)
    assert np.abs(np.asarray(shown, int) - seen).mean() < 2
    assert b"a secret" not in file
    assert not {"exif", "icc_profile"} & set(shown.info)


def test_transparent_parts_are_white():
    shown = made(encoded(np.zeros((500, 500, 4), np.uint8)), THUMBNAIL)[1]
    assert np.asarray(shown).min() == 255
