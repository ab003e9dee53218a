import io

import imagecodecs
import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.images.browser import browser_image
from prioritization.images.decoding import decode_image, exported_file
from tests.prioritization.images.files import encoded, noise, pictures_of, read_pool

GREY, RGB = noise(32, 40), noise(32, 40, 3)
DEEP = GREY.astype(np.uint16) * 4
WINDOW = {"WindowCenter": 512, "WindowWidth": 1024}


def group(**tags):
    tagged = Dataset()
    tagged.update(tags)
    return tagged


def dataset(values, colours="MONOCHROME2", bits=None, **tags):
    file = group(PatientName="Doe^Jane", SOPClassUID=uid.SecondaryCaptureImageStorage, **tags)
    file.set_pixel_data(values, colours, bits or 8 * values.itemsize)
    return file


def saved(file):
    file.save_as(buffer := io.BytesIO(), enforce_file_format=True)
    return buffer.getvalue()


def compressed(syntax, frame, values=DEEP):
    file = dataset(values, **WINDOW if values is DEEP else {})
    file.PixelData, file.file_meta.TransferSyntaxUID = encapsulate([bytes(frame)]), syntax
    file["PixelData"].VR = "OB"
    return saved(file)


def run_length():
    file = dataset(DEEP, **WINDOW)
    file.compress(uid.RLELossless)
    return saved(file)


def deflated(values=DEEP):
    file = dataset(values, **WINDOW)
    file.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    return saved(file)


def without_preamble():
    file = group(**{each.keyword: each.value for each in dataset(DEEP, **WINDOW)})
    file.save_as(buffer := io.BytesIO(), implicit_vr=True)
    return buffer.getvalue()


def with_table():
    levels = (np.arange(1024) * 64).astype("<u2").tobytes()
    table = group(LUTDescriptor=[1024, 0, 16])
    table.add_new("LUTData", "OW", levels)
    table["LUTDescriptor"].VR = "US"
    return saved(dataset(DEEP, VOILUTSequence=[table]))


FILES = {
    "window": lambda: saved(dataset(DEEP + 100, WindowCenter=[612, 5], WindowWidth=[1024, 9])),
    "rescale": lambda: saved(
        dataset(DEEP.astype(np.int16) // 2 - 9, RescaleSlope=2, RescaleIntercept=18, **WINDOW)
    ),
    "inverted": lambda: saved(dataset(1023 - DEEP, "MONOCHROME1", **WINDOW)),
    "stored bits": lambda: saved(dataset(DEEP, bits=10)),
    "fewer bits than stored": lambda: saved(dataset(DEEP, bits=12)),
    "deflated": deflated,
    "no window": lambda: saved(dataset(DEEP, WindowCenter=None, WindowWidth=None)),
    "8 bits": lambda: saved(dataset(GREY)),
    "table": with_table,
    "no preamble": without_preamble,
    "run length": run_length,
    "jpeg 2000": lambda: compressed(uid.JPEG2000Lossless, encoded(DEEP, "JPEG2000", no_jp2=True)),
    "jpeg-ls": lambda: compressed(uid.JPEGLSLossless, imagecodecs.jpegls_encode(DEEP)),
    "lossless jpeg": lambda: compressed(
        uid.JPEGLosslessSV1, imagecodecs.jpeg8_encode(DEEP, lossless=True, bitspersample=16)
    ),
    "jpeg": lambda: compressed(uid.JPEGBaseline8Bit, encoded(GREY, "JPEG", quality=100), GREY),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_with_no_ending_is_shown_as_it_asks(tmp_path, kind):
    (path := tmp_path / "IM0001").write_bytes(FILES[kind]())
    [image], _ = read_pool(path)
    np.testing.assert_allclose(
        decode_image(image.data).astype(int), GREY, atol=2 * (kind == "jpeg")
    )


def test_colour_and_a_palette_are_read():
    np.testing.assert_array_equal(decode_image(saved(dataset(RGB, "RGB"))), RGB)
    file, table = dataset(GREY, "PALETTE COLOR"), noise(256, 3)
    for name, levels in zip(("Red", "Green", "Blue"), table.T, strict=True):
        file.add_new(f"{name}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        file.add_new(f"{name}PaletteColorLookupTableData", "OW", levels.repeat(2).tobytes())
    np.testing.assert_array_equal(decode_image(saved(file)), table[GREY])


def test_a_mask_is_black_and_white():
    mask = GREY > 127
    file = dataset(GREY)
    file.BitsAllocated, file.BitsStored, file.HighBit = 1, 1, 0
    file.PixelData = np.packbits(mask, bitorder="little").tobytes()
    np.testing.assert_array_equal(decode_image(saved(file)), mask * 255)


def test_each_frame_is_an_entry_in_its_own_window(tmp_path):
    windows = [group(WindowCenter=512 + shift, WindowWidth=1024) for shift in (0, 300)]
    frames = [group(FrameVOILUTSequence=[window]) for window in windows]
    file = dataset(np.stack([DEEP, DEEP[::-1] + 300]), PerFrameFunctionalGroupsSequence=frames)
    pictures = pictures_of(tmp_path, {"a.dcm": saved(file)})
    assert list(pictures) == ["a.dcm#1", "a.dcm#2"]
    np.testing.assert_array_equal(list(pictures.values()), [GREY, GREY[::-1]])


def test_a_patients_name_is_in_nothing_that_leaves():
    file = saved(dataset(DEEP, **WINDOW))
    assert b"Doe" in file
    for leaving in (browser_image(file)[0], exported_file(file)):
        assert b"Doe" not in leaving
        np.testing.assert_array_equal(decode_image(leaving), GREY)


def test_an_unreadable_file_is_refused_with_its_cause():
    report = dataset(DEEP)
    del report.PixelData
    for file, cause in (
        (saved(report), "holds no image"),
        (deflated()[:-100], "cut short"),
        (saved(dataset(DEEP))[:-100], "cut short"),
        (compressed(uid.MPEG2MPML, b"film"), "compressed with MPEG2"),
        (compressed(uid.JPEGLSLossless, imagecodecs.jpegls_encode(DEEP.repeat(2, 0))), "JPEG-LS"),
    ):
        with pytest.raises(InputError, match=cause):
            decode_image(file)


def test_a_deflated_file_is_not_unpacked_past_the_limit():
    with pytest.raises(InputError, match="unpacks to over 5,000 bytes"):
        decode_image(deflated(np.zeros((99, 99), np.uint16)), Limits(max_file_bytes=5000))


def test_files_with_no_window_share_a_range_with_those_of_their_depth(tmp_path):
    files = {"a": (DEEP, 12), "dark": (DEEP // 2, 12), "other device": (DEEP * 64, 16)}
    pictures = pictures_of(tmp_path, {k: saved(dataset(x, bits=n)) for k, (x, n) in files.items()})
    np.testing.assert_array_equal(list(pictures.values()), [GREY, GREY // 2, GREY])
