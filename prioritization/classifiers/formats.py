"""Tell a model's format from its content, without opening it as a model.

The web process imports this module, so it must not import torch or onnx. The loader opens a file
as what `model_format` calls it, and a format without code only with a reader that runs none. So
a file that is mistaken for a harmless one fails to load: it never runs.
"""

import io
import zipfile
import zlib
from enum import Enum
from pathlib import Path
from typing import IO

from prioritization.classifiers.pickles import Contents, read_contents
from prioritization.errors import InputError


class Format(Enum):
    ONNX = "an ONNX model"
    SAFETENSORS = "a safetensors file"
    STATE_DICT = "a PyTorch state dict or checkpoint"
    FOLDER = "a folder"
    ZIPPED_FOLDER = "a zipped folder"
    PICKLED_MODULE = "a PyTorch file with pickled Python objects, such as a whole module"
    TORCHSCRIPT = "a TorchScript model"
    EXPORTED_PROGRAM = "a torch.export program (.pt2)"

    @property
    def carries_code(self) -> bool:
        return self in (Format.PICKLED_MODULE, Format.TORCHSCRIPT, Format.EXPORTED_PROGRAM)


WEIGHT_SUFFIXES = (".onnx", ".safetensors", ".bin", ".pt", ".pth", ".ckpt")
WITHOUT_CODE = (
    "Supply the model as ONNX (prioritization.export), or its weights as safetensors or a plain "
    "state dict."
)

_TORCH_MAGIC = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"  # Before torch 1.6 zipped.
_LEGACY_PICKLES = 5
_MAX_PICKLE_BYTES = 64 * 2**20  # Tensors lie outside the pickle, which is small.
_OTHER_FORMATS = {
    **dict.fromkeys(
        (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"),
        "a Python pickle that torch.save did not write",
    ),
    b"\x89HDF": "an HDF5 file, such as a Keras model",
    b"version https://git-lfs": "a Git LFS pointer, not the weights (run git lfs pull)",
}
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def model_format(source: Path | IO[bytes]) -> Format:
    """Of a path, or of a file that can seek, which is left at its start.

    ONNX has no signature, so it is whatever is not known to be something else.
    """
    if not isinstance(source, Path):
        try:
            return _file_format(source)
        finally:
            source.seek(0)
    if source.is_dir():
        return Format.FOLDER
    try:
        with source.open("rb") as file:
            return _file_format(file)
    except OSError as error:
        raise InputError(
            f"The model file {source.name} cannot be read: {error.strerror}."
        ) from error


def check_allowed(kind: Format, *, allow_code: bool) -> None:
    if kind.carries_code and not allow_code:
        raise InputError(
            f"This file is {kind.value}, which can run code when it is opened, and that is not "
            f"allowed here. {WITHOUT_CODE}"
        )


def open_archive(source: Path | IO[bytes]) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(source)
    methods = {info.compress_type for info in archive.infolist()}
    # zipfile unpacks the other methods without a bound on their output.
    if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        archive.close()
        raise zipfile.BadZipFile("it is not compressed with Deflate")
    return archive


def unreadable_archive(error: Exception) -> InputError:
    return InputError(
        f"The zip archive is damaged or cut short ({error}). Create or copy it again."
    )


def pickle_contents(file: IO[bytes]) -> Contents:
    """Of a file that torch.save wrote, which is left at its start."""
    try:
        if file.read(2) != b"PK":
            file.seek(0)
            return _contents(file, _LEGACY_PICKLES)
        with open_archive(file) as archive, archive.open(_records(archive)["data.pkl"]) as pickle:
            return _contents(pickle, 1)
    finally:
        file.seek(0)


def _file_format(file: IO[bytes]) -> Format:
    file.seek(0)
    start = file.read(32)
    file.seek(0)
    if not start:
        raise InputError("The model file is empty. Export or copy it again.")
    if start[4:9] == b"\0\0\0\0{":  # The upper half of the header's length, then its JSON.
        return Format.SAFETENSORS
    if start.startswith(b"PK\x03\x04"):
        try:
            with open_archive(file) as archive:
                return _archive_format(archive)
        except InputError:
            raise
        except ZIP_ERRORS as error:
            raise unreadable_archive(error) from error
    if start.startswith(b"\x80") and _TORCH_MAGIC in start:
        return _pickle_format(file, _LEGACY_PICKLES)
    for signature, kind in _OTHER_FORMATS.items():
        if start.startswith(signature):
            raise InputError(f"This file is {kind}. {WITHOUT_CODE}")
    return Format.ONNX


def _records(archive: zipfile.ZipFile) -> dict[str, str]:
    """torch puts its records in one folder, named after the file."""
    return {name.partition("/")[2]: name for name in archive.namelist()}


def _archive_format(archive: zipfile.ZipFile) -> Format:
    records = _records(archive)
    if "archive_format" in records or "serialized_exported_program.json" in records.values():
        return Format.EXPORTED_PROGRAM
    if "constants.pkl" in records:
        return Format.TORCHSCRIPT
    if "data.pkl" in records and "version" in records:
        with archive.open(records["data.pkl"]) as file:
            return _pickle_format(file, 1)
    return Format.ZIPPED_FOLDER


def _pickle_format(file: IO[bytes], pickles: int) -> Format:
    return Format.PICKLED_MODULE if _contents(file, pickles).needs_code else Format.STATE_DICT


def _contents(file: IO[bytes], pickles: int) -> Contents:
    try:
        return read_contents(io.BytesIO(file.read(_MAX_PICKLE_BYTES)), pickles)
    except (ValueError, LookupError) as error:
        raise InputError(
            f"This PyTorch file is damaged or cut short ({error}). Save or copy it again."
        ) from error
