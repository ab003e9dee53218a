import io

import numpy as np
import pillow_heif
import png
import pytest
import tifffile
from PIL import ExifTags, Image, ImageCms, ImageOps, PngImagePlugin

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.images.browser import browser_image
from prioritization.images.decoding import decode_image, decode_images
from tests.prioritization.images.files import encoded, noise

RGB = noise(6, 8, 3)


def exif_with(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF", "PPM"])
@pytest.mark.parametrize("pixels", [RGB, noise(6, 8)], ids=["colour", "grey"])
def test_lossless_formats_give_their_pixels_back(format, pixels):
    np.testing.assert_array_equal(decode_image(encoded(pixels, format)), pixels, strict=True)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "JPEG"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_exif_orientation_is_applied_once(format, orientation):
    data = encoded(RGB, format, exif=exif_with(orientation))
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert upright.shape[:2] == ((6, 8) if orientation < 5 else (8, 6))
    np.testing.assert_array_equal(decode_image(data), upright)
    np.testing.assert_array_equal(decode_image(browser_image(data)[0]), upright)


def test_a_photograph_is_upright_in_all_eight_orientations(shared_data):
    paths = sorted((shared_data / "formats/exif").glob("*.jpg"))
    first, *others = decode_images([path.read_bytes() for path in paths])
    assert len(others) == 7
    for pixels in others:  # Each file shows its own number, so they differ a little.
        assert np.abs(pixels[::8, ::8].astype(int) - first[::8, ::8]).mean() < 5


def test_broken_exif_does_not_cost_the_picture():
    assert decode_image(encoded(RGB, "JPEG", exif=b"Exif\0\0nonsense")).shape == RGB.shape


def test_transparency_lies_over_white():
    rgba = np.array([[[10, 20, 30, 255], [10, 20, 30, 0], [0, 0, 0, 128]]], np.uint8)
    assert decode_image(encoded(rgba)).tolist() == [[[10, 20, 30], [255] * 3, [127] * 3]]
    assert decode_image(encoded(rgba[..., 2:].copy())).tolist() == [[30, 255, 127]]


def test_a_palette_gives_colours_and_its_transparent_entry_gives_white():
    image = Image.fromarray(np.array([[0, 1]], np.uint8))
    image.putpalette([200, 0, 0, 0, 0, 200])
    assert decode_image(encoded(image, "GIF", transparency=1)).tolist() == [
        [[200, 0, 0], [255, 255, 255]]
    ]


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_are_scaled_not_clipped(format):
    samples = np.array([[0, 300, 32768, 65535]], np.uint16)
    assert decode_image(encoded(samples, format)).tolist() == [[0, 1, 128, 255]]


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("layout", ["grey", "contig", "separate"])
def test_a_sixteen_bit_tiff_from_tifffile_keeps_its_high_bytes(layout, byteorder):
    pixels = noise(5, 6) if layout == "grey" else noise(5, 6, 3)
    samples = pixels.astype(np.uint16) * 256 + 7
    options = {} if layout == "grey" else {"photometric": "rgb", "planarconfig": layout}
    stored = samples.transpose(2, 0, 1) if layout == "separate" else samples
    tifffile.imwrite(file := io.BytesIO(), stored, byteorder=byteorder, **options)
    np.testing.assert_array_equal(decode_image(file.getvalue()), pixels)


def test_cmyk_becomes_rgb():
    red = Image.new("CMYK", (8, 8), (0, 255, 255, 0))
    np.testing.assert_allclose(decode_image(encoded(red, "JPEG"))[0, 0], [255, 0, 0], atol=2)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"file_name,label", "not an image"),
        (encoded(RGB, "EPS"), "not an image"),
        (encoded(noise(64, 64, 3), "JPEG")[:1500], "cut short"),
        (encoded(noise(64, 64, 3))[:1500], "cut short"),
        (encoded(noise(64, 64).astype(np.uint16))[:1500], "cut short"),
        (encoded(noise(64, 64).astype(np.uint16), "TIFF")[:1500], "cut short"),
    ],
    ids=["empty", "text", "eps", "half a jpeg", "half a png", "half a deep png", "half a tiff"],
)
def test_an_unreadable_file_is_refused_with_its_cause(data, cause):
    with pytest.raises(InputError, match=cause):
        decode_image(data)


def test_too_many_pixels_are_refused():
    assert decode_image(encoded(RGB), Limits(max_pixels=48)).shape == RGB.shape
    with pytest.raises(InputError, match="8 x 6 pixels"):
        decode_image(encoded(RGB), Limits(max_pixels=47))


@pytest.mark.parametrize("side", [4, 100], ids=["one thread", "threads"])
def test_many_images_keep_their_order(side):
    images = [noise(side, side, 3, seed=seed) for seed in range(5)]
    np.testing.assert_array_equal(decode_images([encoded(image) for image in images]), images)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_browser_gets_no_colour_profile_that_the_model_ignores(format):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    gamma = PngImagePlugin.PngInfo()
    gamma.add(b"gAMA", (20000).to_bytes(4))
    data = encoded(RGB, format, icc_profile=profile, pnginfo=gamma)
    shown, content_type = browser_image(data)
    assert content_type == f"image/{format.lower()}"
    assert "icc_profile" in Image.open(io.BytesIO(data)).info
    assert not {"icc_profile", "gamma"} & set(Image.open(io.BytesIO(shown)).info)
    np.testing.assert_array_equal(decode_image(shown), decode_image(data))


def test_a_browser_gets_a_tiff_as_png():
    shown, content_type = browser_image(encoded(RGB, "TIFF"))
    assert content_type == "image/png"
    np.testing.assert_array_equal(Image.open(io.BytesIO(shown), formats=["PNG"]), RGB)


def test_a_browser_gets_every_kind_of_png_opaque_and_unchanged(shared_data):
    paths = list((shared_data / "formats/pngsuite").glob("*.png"))
    assert len(paths) > 100
    for path in paths:
        shown = Image.open(io.BytesIO(browser_image(path.read_bytes())[0]))
        assert not shown.has_transparency_data, path.name
        seen = Image.fromarray(decode_image(path.read_bytes()))
        np.testing.assert_array_equal(shown.convert("RGB"), seen.convert("RGB"), path.name)


def test_a_transparent_colour_gives_white_at_every_bit_depth(shared_data):
    for name in ("tbbn0g04", "tbwn0g16", "tbrn2c08", "tbbn2c16", "tbbn3p08"):
        pixels = decode_image((shared_data / f"formats/pngsuite/{name}.png").read_bytes())
        assert (pixels[0, 0] == 255).all(), name
        assert pixels.min() < 100, name


def heic(pixels, **options):
    buffer = io.BytesIO()
    pillow_heif.from_pillow(Image.fromarray(pixels)).save(buffer, quality=-1, chroma=444, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_heic_is_upright_and_reaches_the_browser_as_the_model_sees_it(orientation):
    pixels = noise(32, 64, 3)
    data = heic(pixels, exif=exif_with(orientation).tobytes())
    upright = pixels if orientation == 1 else np.rot90(pixels, -1)
    np.testing.assert_allclose(decode_image(data).astype(int), upright, atol=3)
    shown = Image.open(io.BytesIO(browser_image(data)[0]), formats=["PNG"])
    np.testing.assert_array_equal(shown, decode_image(data))
    with pytest.raises(InputError):
        decode_image(data[:-500])


def test_one_bit_and_webp_images_are_read():
    bits = np.array([[True, False]])
    for format in ("PNG", "TIFF"):
        assert decode_image(encoded(bits, format)).tolist() == [[255, 0]]
    np.testing.assert_array_equal(decode_image(encoded(RGB, "WEBP", lossless=True)), RGB)


def test_every_png_of_the_suite_agrees_with_an_independent_decoder(shared_data):
    paths = list((shared_data / "formats/pngsuite").glob("*.png"))
    assert len(paths) > 100
    for path in paths:
        width, height, rows, info = png.Reader(bytes=path.read_bytes()).read()
        samples = np.array(list(rows)).reshape(height, width, -1)
        if "palette" in info and info["planes"] == 1:
            values = np.array(info["palette"], float)[samples[..., 0]] / 255
        else:
            values = samples / (2 ** info["bitdepth"] - 1)
        if "transparent" in info:
            values[(samples == info["transparent"]).all(axis=2)] = 1
        if values.shape[2] in (2, 4):
            values = values[..., :-1] * values[..., -1:] + 1 - values[..., -1:]
        pixels = decode_image(path.read_bytes()).reshape(height, width, -1)
        assert np.abs(pixels - 255 * values).max() <= 2, path.name


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_reduced_picture_is_upright_and_just_large_enough(format):
    data = encoded(noise(80, 160, 3), format, exif=exif_with(6))
    shapes = [decode_image(data, at_least=side).shape[:2] for side in (5, 20, 21, 41, 500)]
    assert shapes[:2] == [(10, 5), (40, 20)]
    assert 21 <= shapes[2][1] < 42
    assert shapes[3:] == [(160, 80)] * 2
    with pytest.raises(InputError, match="cut short"):
        decode_image(data[:-200], at_least=5)


def test_a_200_megapixel_photograph_is_read_and_a_bomb_of_that_size_is_not():
    strip = encoded(np.zeros((8, 16320), np.uint8), "JPEG", restart_marker_rows=1)
    head, marker, rest = strip.partition(b"\xff\xda")
    head = head.replace(b"\x08\0\x08\x3f\xc0", b"\x08\x2f\xd0\x3f\xc0")  # 12,240 rows
    start, row = head + marker + rest[:8], rest[8:-2]
    rows = b"".join(row + bytes([0xFF, 0xD0 + number % 8]) for number in range(1529))
    assert decode_image(start + rows + row + b"\xff\xd9", at_least=1000).shape == (1530, 2040)
    for bomb in (start + row + b"\xff\xd9", b"P4 9000 9000 "):
        with pytest.raises(InputError, match="bomb"):
            decode_image(bomb)


def test_a_picture_that_is_copied_in_strips_is_whole():
    pixels = np.tile(noise(1100, 40), 100)
    np.testing.assert_array_equal(decode_image(encoded(pixels, "BMP")), pixels)


@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(256)])
def test_an_orientation_after_a_pngs_pixels_turns_it_for_the_model_and_the_browser(scale):
    grey = noise(6, 8)
    data = encoded(grey * scale, exif=exif_with(6))
    start, pixels = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    data = data[:start] + data[pixels:-12] + data[start:pixels] + data[-12:]
    for file in (data, browser_image(data)[0]):
        np.testing.assert_array_equal(decode_image(file), np.rot90(grey, -1))
