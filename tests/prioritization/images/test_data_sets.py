import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.exchange.label_files import parse_labels, read_labels
from prioritization.images.decoding import decode_image
from tests.prioritization.images.files import encoded, idx, names, noise, read_pool, tarred, zipped

PIXELS = noise(3, 5, 4)
CLASSES = ["cat", "dog"]


def written(tmp_path, data):
    (tmp_path / "upload").write_bytes(data)
    return tmp_path / "upload"


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def parquet(paths, labels, datas=None):
    import datasets

    datas = datas or [encoded(pixels) for pixels in PIXELS]
    cells = [{"bytes": data, "path": path} for data, path in zip(datas, paths, strict=True)]
    kinds = {"img": datasets.Image(), "label": datasets.ClassLabel(names=["dog", "cat"])}
    buffer = io.BytesIO()
    table = datasets.Dataset.from_dict({"img": cells, "label": labels}, datasets.Features(kinds))
    table.to_parquet(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("save", [npy, idx])
def test_a_lone_array_gives_its_pixels(tmp_path, save, pack):
    images, _ = read_pool(written(tmp_path, pack(save(PIXELS))))
    assert names(images) == ["0", "1", "2"]
    np.testing.assert_array_equal([decode_image(image.data) for image in images], PIXELS)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (npy(PIXELS / 255), "float64. Save them as uint8"),
        (npy(noise(2, 3, 8, 8)), "transpose"),
        (idx(PIXELS)[:-1], "cut short"),
        (idx([1, 2]), "shape"),
        (b"PAR1\x15 and no more", "damaged"),
    ],
    ids=["floats", "channels first", "half", "labels alone", "parquet"],
)
def test_an_unusable_data_set_is_refused(tmp_path, data, cause):
    with pytest.raises(InputError, match=cause):
        read_pool(written(tmp_path, data))


def test_each_idx_file_in_a_download_gets_its_own_labels(tmp_path):
    files = {
        "raw/t10k-images-idx3-ubyte": idx(PIXELS[:1]),
        "raw/t10k-images-idx3-ubyte.gz": gzip.compress(idx(PIXELS[:1])),
        "raw/t10k-labels-idx1-ubyte.gz": gzip.compress(idx([7])),
        "raw/train-images.idx3-ubyte": idx(PIXELS[1:]),
        "raw/train-labels.idx1-ubyte": idx([0, 4]),
    }
    images, rejected = read_pool(zipped(tmp_path / "z", files))
    found = [(image.file_name, image.label) for image in images]
    assert (found, rejected) == ([("t10k/0", 7), ("train/0", 0), ("train/1", 4)], {})


def test_an_idx_labels_file_fits_only_a_pool_of_its_length():
    data = gzip.compress(idx([1, 0, 1]))
    assert parse_labels(data, ["0", "1", "2"], CLASSES).labels == {0: 1, 1: 0, 2: 1}
    with pytest.raises(InputError, match="labels for 3 images"):
        parse_labels(data, ["0", "1"], CLASSES)


def test_parquet_gives_paths_and_class_names_and_is_its_own_label_file(tmp_path):
    path = written(tmp_path, parquet(["a.png", "b.png", "c.png"], [0, 1, -1]))
    images, _ = read_pool(path)
    found = [(image.file_name, image.label) for image in images]
    assert found == [("a.png", "dog"), ("b.png", "cat"), ("c.png", None)]
    np.testing.assert_array_equal([decode_image(image.data) for image in images], PIXELS)
    assert read_labels(path, names(images), CLASSES).labels == {0: 1, 1: 0}


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_parquet_shards_are_numbered_through_and_a_bad_row_costs_no_others(tmp_path, pack):
    datas = [encoded(PIXELS[0]), b"broken", encoded(PIXELS[2])]
    files = {
        "README.md": b"A data set",
        "data/test-00000-of-00002.parquet": parquet(["a", "b", "c"], [0, 0, 0]),
        "data/test-00001-of-00002.parquet": parquet(["a", "b", "c"], [1, 1, 1], datas),
        "data/train-00000-of-00001.parquet": b"PAR1 cut short",
    }
    images, rejected = read_pool(
        pack(tmp_path / "z", files), Limits(max_file_bytes=500, max_expansion=1000)
    )
    assert names(images) == ["test/0", "test/1", "test/2", "test/3", "test/5"]
    assert [image.label for image in images] == ["dog"] * 3 + ["cat"] * 2
    assert rejected.keys() == {"test/4", "data/train-00000-of-00001.parquet"}


@pytest.fixture(scope="module")
def intact():
    return {"npy": npy(PIXELS), "idx": idx(PIXELS), "parquet": parquet(["a", "b", "c"], [0, 1, 0])}


@pytest.mark.parametrize("kind", ["npy", "idx", "parquet"])
@given(place=st.floats(0, 1, exclude_max=True), flipped=st.integers(1, 255))
def test_a_damaged_data_set_never_crashes(tmp_path_factory, intact, kind, place, flipped):
    data = bytearray(intact[kind])
    data[int(place * len(data))] ^= flipped
    try:
        images, _ = read_pool(written(tmp_path_factory.mktemp("damaged"), data))
    except InputError:
        return
    for image in images:
        assert decode_image(image.data).shape[:2] == (image.height, image.width)
