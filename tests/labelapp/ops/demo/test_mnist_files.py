import gzip
import hashlib
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from labelapp.ops.demo import mnist_files
from prioritization.errors import InputError
from tests.models import random_images

TRAINING = (random_images(5, side=28), np.arange(5, dtype=np.uint8))
UNSEEN = (random_images(3, side=28, seed=1), np.arange(7, 10, dtype=np.uint8))


def write_idx(folder, suffix="", pack=bytes):
    for part, (images, labels) in (("train", TRAINING), ("t10k", UNSEEN)):
        for name, values in (("images-idx3", images), ("labels-idx1", labels)):
            header = struct.pack(f">{values.ndim + 1}I", 0x800 + values.ndim, *values.shape)
            (folder / f"{part}-{name}-ubyte{suffix}").write_bytes(pack(header + values.tobytes()))


def write_keras(folder):
    keys = ("x_train", "y_train", "x_test", "y_test")
    np.savez(folder / "mnist.npz", **dict(zip(keys, TRAINING + UNSEEN, strict=True)))


def write_pair(folder):
    for part, (images, labels) in (("validation", TRAINING), ("test", UNSEEN)):
        np.savez(folder / f"mnist_{part}.npz", images=images, labels=labels)


WRITERS = {
    "idx": write_idx,
    "gzip": partial(write_idx, suffix=".gz", pack=gzip.compress),
    "keras": write_keras,
    "pair": write_pair,
}


@pytest.fixture
def address(tmp_path):
    write_keras(tmp_path)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("layout", WRITERS)
def test_each_layout_is_read_and_refused_when_cut_short(tmp_path, layout):
    WRITERS[layout](tmp_path)
    np.testing.assert_equal(mnist_files.mnist_in(tmp_path), (TRAINING, UNSEEN))
    file = min(tmp_path.iterdir())
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(InputError, match=tmp_path.name):
        mnist_files.mnist_in(tmp_path)


def test_other_images_are_not_taken_for_mnist(tmp_path):
    write_pair(tmp_path)
    np.savez(tmp_path / "mnist_test.npz", images=random_images(3), labels=[0, 1, 2])
    with pytest.raises(InputError, match="28x28"):
        mnist_files.mnist_in(tmp_path)


def test_an_empty_folder_is_told_what_it_should_hold(tmp_path):
    with pytest.raises(InputError, match="four IDX files"):
        mnist_files.mnist_in(tmp_path)


def test_a_download_is_used_only_with_the_right_checksum(address, tmp_path):
    checksum = hashlib.sha256((tmp_path / "mnist.npz").read_bytes()).hexdigest()
    found = mnist_files.download_mnist(f"{address}/mnist.npz", checksum)
    np.testing.assert_equal(found, (TRAINING, UNSEEN))
    with pytest.raises(InputError, match="checksum"):
        mnist_files.download_mnist(f"{address}/mnist.npz", "0" * 64)
    with pytest.raises(InputError, match="Could not download"):
        mnist_files.download_mnist(f"{address}/missing.npz", checksum)
