import stat
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.exchange.label_files import read_labels
from prioritization.images.decoding import decode_image
from prioritization.images.pools import PoolImage, open_pool
from tests.prioritization.images.files import (
    encoded,
    legacy_zip,
    names,
    noise,
    read_pool,
    tarred,
    zipped,
)

PNG = encoded(noise(4, 6, 3))


def saved(tmp_path, **arrays):
    with (tmp_path / "upload").open("wb") as file:
        np.savez_compressed(file, **arrays)
    return tmp_path / "upload"


def test_a_zip_is_read_by_content_in_order_of_path(tmp_path):
    files = {"b/1.png": PNG, "a/1.JPG": PNG, "a/": b"", "c\\2": encoded(noise(2, 2))}
    images, rejected = read_pool(zipped(tmp_path / "pool.npz", files))
    assert (names(images), rejected) == (["a/1.JPG", "b/1.png", "c/2"], {})
    assert (images[0].data, images[0].width, images[0].height) == (PNG, 6, 4)
    assert images[0].digest == images[1].digest != images[2].digest


def test_a_folder_reads_like_its_zip(tmp_path):
    files = {"b.png": PNG, "a/c.png": PNG, "a/notes.txt": b"hello", ".DS_Store": b"junk"}
    (tmp_path / "pool/a").mkdir(parents=True)
    for name, data in files.items():
        (tmp_path / "pool" / name).write_bytes(data)
    assert read_pool(tmp_path / "pool") == read_pool(zipped(tmp_path / "pool.zip", files))


def test_operating_system_junk_is_not_even_listed(tmp_path):
    junk = dict.fromkeys([".DS_Store", "__MACOSX/._a.png", "x/Thumbs.db", "x/._a.png"], b"junk")
    images, rejected = read_pool(zipped(tmp_path / "z", {"a.png": PNG, **junk}))
    assert (names(images), rejected) == (["a.png"], {})


def test_names_are_utf8_and_composed_even_without_the_flag(tmp_path):
    path = zipped(tmp_path / "z", {"cafeXX.png": PNG})
    path.write_bytes(path.read_bytes().replace(b"eXX", "e\u0301".encode()))
    assert names(read_pool(path)[0]) == ["caf\u00e9.png"]


def test_bad_files_are_listed_and_cost_no_others(tmp_path):
    link = zipfile.ZipInfo("link.png")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    bzipped = zipfile.ZipInfo("bzipped.png")
    bzipped.compress_type = zipfile.ZIP_BZIP2
    files = {
        "good.png": PNG,
        "./good.png": PNG,
        "half.png": PNG[:60],
        "../up.png": PNG,
        "/root.png": PNG,
        "new\nline.png": PNG,
        "large.png": bytes(2000),
        link: b"good.png",
        bzipped: PNG,
    }
    images, rejected = read_pool(zipped(tmp_path / "z", files), Limits(max_file_bytes=1000))
    assert names(images) == ["good.png"]
    causes = {
        "good.png": "same name",
        "half.png": "cut short",
        "../up.png": "outside",
        "/root.png": "outside",
        "new?line.png": "unprintable",
        "large.png": "over the limit",
        "link.png": "link",
        "bzipped.png": "compression",
    }
    assert rejected.keys() == causes.keys()
    assert all(cause in rejected[name] for name, cause in causes.items())


def test_a_file_that_fails_its_checksum_is_rejected(tmp_path):
    bitmap = encoded(np.full((4, 4), 7, np.uint8), "BMP")
    path = zipped(tmp_path / "z", {"a.bmp": bitmap, "b.png": PNG}, zipfile.ZIP_STORED)
    path.write_bytes(path.read_bytes().replace(b"\7" * 16, b"\6" * 16))
    images, rejected = read_pool(path)
    assert names(images) == ["b.png"]
    assert "damaged" in rejected["a.bmp"]


@pytest.mark.parametrize(
    ("files", "limits", "cause"),
    [
        ({}, Limits(), "no images"),
        ({".DS_Store": b"junk"}, Limits(), "no images"),
        ({"a.txt": b"text"}, Limits(), "no readable images.*a.txt"),
        ({"a": PNG, "b": PNG}, Limits(max_files=1), "limit of 1 files"),
        ({"a": PNG, "b": PNG}, Limits(max_total_bytes=len(PNG)), "unpacks to more"),
    ],
)
def test_an_unusable_archive_is_refused(tmp_path, files, limits, cause):
    with pytest.raises(InputError, match=cause):
        read_pool(zipped(tmp_path / "z", files), limits)


def test_a_file_that_is_no_whole_archive_is_refused(tmp_path):
    path = zipped(tmp_path / "z", {"a.png": PNG})
    for data, cause in ((path.read_bytes()[:-30], "cut short"), (b"notes", "neither a zip")):
        path.write_bytes(data)
        with pytest.raises(InputError, match=cause):
            read_pool(path)
    with pytest.raises(InputError, match="Cannot open"):
        read_pool(tmp_path / "absent.zip")


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("shape", [(12, 4, 6), (12, 4, 6, 1), (12, 4, 6, 3)])
def test_an_npz_gives_its_exact_pixels_named_by_index(tmp_path, shape, order):
    pixels = np.asarray(noise(*shape), order=order)
    images, _ = read_pool(saved(tmp_path, images=pixels))
    assert names(images) == [str(index) for index in range(12)]
    assert (images[0].width, images[0].height, images[0].label) == (6, 4, None)
    np.testing.assert_array_equal([decode_image(i.data) for i in images], pixels.squeeze())


def test_an_npz_digest_tells_shapes_apart(tmp_path):
    wide, _ = read_pool(saved(tmp_path, images=np.zeros((2, 2, 8), np.uint8)))
    square, _ = read_pool(saved(tmp_path, images=np.zeros((2, 4, 4), np.uint8)))
    assert wide[0].digest == wide[1].digest != square[0].digest


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([3, -1], [3, None]),
        ([[3], [0]], [3, 0]),
        ([3.0, 0.0], [3, 0]),
        (["cat", ""], ["cat", None]),
    ],
)
def test_an_npz_brings_its_labels(tmp_path, labels, expected):
    images, _ = read_pool(saved(tmp_path, images=noise(2, 4, 4), labels=labels))
    assert [image.label for image in images] == expected


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x_test": noise(2, 4, 4)}, "no array named images, only: x_test"),
        ({"images": np.zeros((2, 4, 4))}, "float64"),
        ({"images": noise(2, 3, 8, 8)}, "transpose"),
        ({"images": noise(5, 8, 3)}, "one colour image"),
        ({"images": noise(2, 784)}, "Reshape"),
        ({"images": noise(0, 4, 4)}, "no images"),
        ({"images": noise(6, 4, 4)}, "limit of 5 files"),
        ({"images": noise(2, 4, 4), "labels": [1]}, "2 images but labels of shape"),
        ({"images": noise(2, 4, 4), "labels": [0.5, 1]}, "include 0.5"),
        ({"images": noise(2, 4, 4), "labels": np.array([1, "a"], object)}, "type object"),
    ],
)
def test_an_unusable_npz_is_refused(tmp_path, arrays, cause):
    with pytest.raises(InputError, match=cause):
        read_pool(saved(tmp_path, **arrays), Limits(max_files=5))


@pytest.mark.parametrize("kind", ["zip", "tar.gz", "npz"])
@given(place=st.floats(0, 1, exclude_max=True), flipped=st.integers(1, 255))
def test_a_damaged_byte_never_crashes_or_changes_a_picture(tmp_path_factory, kind, place, flipped):
    folder, pixels = tmp_path_factory.mktemp("damaged"), noise(2, 4, 4)
    if kind != "npz":
        pack = zipped if kind == "zip" else tarred
        path = pack(folder / "z", {"0": encoded(pixels[0]), "1": encoded(pixels[1])})
    else:
        path = saved(folder, images=pixels, labels=[1, 2])
    data = bytearray(path.read_bytes())
    data[int(place * len(data))] ^= flipped
    path.write_bytes(data)
    try:
        images, _ = read_pool(path)
    except InputError:
        return
    for image in images:
        np.testing.assert_array_equal(decode_image(image.data), pixels[int(image.file_name)])


@pytest.mark.parametrize("mode", ["w", "w:gz", "w:bz2", "w:xz"])
def test_a_tar_reads_like_its_zip(tmp_path, mode):
    files = {"./b/1.png": PNG, "a/1.png": PNG, "猫/é.png": PNG, "._a": b"junk", "half": PNG[:60]}
    images, rejected = read_pool(tarred(tmp_path / "t", files, mode))
    assert (names(images), list(rejected)) == (["a/1.png", "b/1.png", "猫/é.png"], ["half"])
    assert (images, rejected) == read_pool(zipped(tmp_path / "z", files))


def test_links_devices_and_escaping_paths_in_a_tar_are_rejected(tmp_path):
    files = {"good.png": PNG, "../up.png": PNG, "/root.png": PNG}
    for name, kind in (
        ("soft", tarfile.SYMTYPE),
        ("hard", tarfile.LNKTYPE),
        ("pipe", tarfile.FIFOTYPE),
    ):
        info = tarfile.TarInfo(name)
        info.type, info.linkname = kind, "good.png"
        files[info] = b""
    images, rejected = read_pool(tarred(tmp_path / "t", files))
    assert names(images) == ["good.png"]
    assert rejected.keys() == {"../up.png", "/root.png", "soft", "hard", "pipe"}


@pytest.mark.parametrize("end", [1024, 1100, 1600], ids=["between files", "header", "content"])
def test_a_tar_that_is_cut_short_does_not_pass_for_a_smaller_pool(tmp_path, end):
    path = tarred(tmp_path / "t", {"a.png": PNG, "b.png": PNG}, "w")
    path.write_bytes(path.read_bytes()[:end])
    with pytest.raises(InputError, match="cut short"):
        read_pool(path)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_bomb_and_too_many_files_are_refused_on_opening(tmp_path, pack):
    path = pack(tmp_path / "z", {f"{number}.png": bytes(2**20) for number in range(4)})
    for limits, cause in ((Limits(max_file_bytes=2**21), "bomb"), (Limits(max_files=3), "3 files")):
        with pytest.raises(InputError, match=cause), open_pool(path, limits):
            pass


@pytest.mark.parametrize(
    ("encoding", "stems"),
    [
        ("gbk", ["猫", "图片一", "貓咪"]),
        ("cp437", ["école", "Größe", "café"]),
        ("cp437", ["école"]),
        ("gbk", [f"{folder}/图片{number}" for folder in "猫狗" for number in range(20)]),
        ("cp949", ["고양이/사진1", "강아지/사진2"]),
        ("utf-8", ["café", "猫"]),
    ],
)
def test_zip_names_in_a_legacy_code_page_match_a_label_file(tmp_path, encoding, stems):
    path = legacy_zip(tmp_path / "z", {f"{stem}.png": PNG for stem in stems}, encoding)
    found = names(read_pool(path)[0])
    assert found == sorted(f"{stem}.png" for stem in stems)
    (tmp_path / "labels").write_text(f"{stems[0]}.png,dog", "utf-8")
    labels = read_labels(tmp_path / "labels", found, ["cat", "dog"]).labels
    assert labels == {found.index(f"{stems[0]}.png"): 1}


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_an_open_archive_holds_no_record_of_each_file(tmp_path, pack):
    path = pack(tmp_path / "z", {f"{number}.png": b"" for number in range(1000)})
    tracemalloc.start()
    try:
        with open_pool(path) as pool:
            held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert pool.total == 1000
    assert held < 150_000  # The standard library's records alone would take 400,000.


def test_one_image_is_a_pool(tmp_path):
    (tmp_path / "upload").write_bytes(PNG)
    with open_pool(tmp_path / "upload", name="cat.png") as pool:
        assert [(image.file_name, image.data) for image in pool] == [("cat.png", PNG)]


PATHS = st.lists(st.text("abé猫 .-", min_size=1, max_size=4), min_size=1, max_size=3).map("/".join)


@pytest.mark.parametrize("pack", [zipped, tarred])
@given(files=st.dictionaries(PATHS, st.sampled_from([PNG, PNG[:50], b""]), max_size=6))
def test_every_file_is_either_read_or_listed(tmp_path_factory, pack, files):
    path = pack(tmp_path_factory.mktemp("any") / "z", {**files, "good": PNG})
    with open_pool(path) as pool:
        entries = list(pool)
    images = [entry for entry in entries if isinstance(entry, PoolImage)]
    assert len(entries) == len(files) + 1
    assert len(set(names(images))) == len(images)
    assert all(image.data == PNG and ".." not in image.file_name.split("/") for image in images)
    plain = {name for name, data in files.items() if data == PNG and "." not in name}
    assert set(names(images)) >= plain | {"good"}
