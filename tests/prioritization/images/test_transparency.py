import numpy as np
import pytest
from PIL import Image

from prioritization.images.decoding import decode_image
from tests.prioritization.images.files import encoded, noise


def cut_out(colours):
    rgba = np.zeros((20, 20, 4), np.uint8)
    rgba[5:15, 5:15, :3], rgba[5:15, 5:15, 3] = colours, 255
    return Image.fromarray(rgba)


@pytest.mark.parametrize(("level", "background"), [(255, 0), (220, 0), (128, 255), (0, 255)])
@pytest.mark.parametrize(
    ("mode", "format"),
    [("LA", "PNG"), ("P", "PNG"), ("LA", "TIFF"), *(("RGBA", x) for x in ("PNG", "GIF", "WEBP"))],
)
def test_a_drawing_lies_over_what_shows_it(mode, format, level, background):
    pixels = decode_image(encoded(cut_out(level).convert(mode), format, lossless=True))
    assert (pixels[0, 0] == background).all()
    assert (pixels[10, 10] == level).all()


def test_a_photograph_and_a_white_page_with_clear_corners_lie_over_white():
    page = np.full((20, 20, 4), 255, np.uint8)
    page[10, 2:18, :3], page[::19, ::19, 3] = 0, 0
    for image in (cut_out(noise(10, 10, 3)), page):
        assert (decode_image(encoded(image))[0, 0] == 255).all()
