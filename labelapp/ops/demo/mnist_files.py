"""Reads MNIST: uint8 (N, 28, 28), with their labels."""

import gzip
import hashlib
import io
import urllib.request
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple

import numpy as np

from prioritization.errors import InputError

MNIST_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
MNIST_SHA256 = "731c5ac602752760c8e48fbffcf8c3b850d9dc2a2aedcf2cc48468fc17b673d1"


class Digits(NamedTuple):
    images: np.ndarray
    labels: np.ndarray


def mnist_in(folder: Path) -> tuple[Digits, Digits]:
    try:
        parts = _read_folder(folder)
    except InputError:
        raise
    except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"The MNIST files in {folder} cannot be read ({error}). Copy them again."
        ) from error
    for images, labels in parts:
        is_mnist = images.dtype == np.uint8 and images.shape == (labels.size, 28, 28)
        if not (is_mnist and labels.size and labels.ndim == 1 and np.isin(labels, range(10)).all()):
            raise InputError(f"The files in {folder} are not 28x28 images with a digit each.")
    return parts


def _read_folder(folder: Path) -> tuple[Digits, Digits]:
    if (folder / "mnist.npz").is_file():
        return _keras_file((folder / "mnist.npz").read_bytes())
    pair = [folder / f"mnist_{part}.npz" for part in ("validation", "test")]
    if all(path.is_file() for path in pair):
        training, unseen = (np.load(path) for path in pair)
        return Digits(training["images"], training["labels"]), Digits(
            unseen["images"], unseen["labels"]
        )
    return _idx_pair(folder, "train"), _idx_pair(folder, "t10k")


def download_mnist(url: str = MNIST_URL, sha256: str = MNIST_SHA256) -> tuple[Digits, Digits]:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            data = response.read(64 * 2**20)
    except (OSError, HTTPException) as error:
        raise InputError(f"Could not download {url} ({error}). Use --mnist FOLDER.") from error
    if hashlib.sha256(data).hexdigest() != sha256:
        raise InputError(f"The file at {url} does not have MNIST's checksum. Use --mnist FOLDER.")
    return _keras_file(data)


def _keras_file(data: bytes) -> tuple[Digits, Digits]:
    with np.load(io.BytesIO(data)) as file:
        return Digits(file["x_train"], file["y_train"]), Digits(file["x_test"], file["y_test"])


def _idx_pair(folder: Path, part: str) -> Digits:
    images = _idx_values(folder, f"{part}-images-idx3-ubyte", header=16)
    labels = _idx_values(folder, f"{part}-labels-idx1-ubyte", header=8)
    if not len(labels) or len(images) != 28 * 28 * len(labels):
        raise InputError(f"The {part} files in {folder} are not 28x28 images with a label each.")
    return Digits(images.reshape(-1, 28, 28), labels)


def _idx_values(folder: Path, name: str, header: int) -> np.ndarray:
    for path, read in ((folder / name, bytes), (folder / f"{name}.gz", gzip.decompress)):
        if path.is_file():
            return np.frombuffer(read(path.read_bytes())[header:], np.uint8)
    raise InputError(
        f"{folder} has no {name}. It should hold MNIST's four IDX files (plain or .gz), "
        "mnist.npz, or mnist_validation.npz and mnist_test.npz."
    )
