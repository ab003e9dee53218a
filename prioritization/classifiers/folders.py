"""A model that is several files: ONNX with its external data, or a Hugging Face repository."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prioritization.classifiers.formats import ZIP_ERRORS, open_archive, unreadable_archive
from prioritization.errors import InputError

MAX_FILES = 10_000
MAX_UNPACKED_BYTES = 8 * 2**30

# By preference. A repository often holds one model in several forms.
_WEIGHT_PATTERNS = (
    "model.safetensors",
    "model-*-of-*.safetensors",
    "pytorch_model.bin",
    "pytorch_model-*-of-*.bin",
    "*.onnx",
    "*.safetensors",
    "*.pt",
    "*.pth",
    "*.ckpt",
)


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            with open_archive(path) as archive:
                sizes = [info.file_size for info in archive.infolist()]
                if len(sizes) > MAX_FILES or sum(sizes) > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"The archive has more than {MAX_FILES:,} files or unpacks to more than "
                        f"{MAX_UNPACKED_BYTES // 2**30} GB. Zip the model's files alone."
                    )
                archive.extractall(folder)  # It makes no links, and keeps every path inside.
        except InputError:
            raise
        except ZIP_ERRORS as error:
            raise unreadable_archive(error) from error
        yield Path(folder)


def weight_files(folder: Path) -> list[Path]:
    """The one file with the model, or its shards. The nearest to the top of the folder win."""
    for depth in range(4):
        for pattern in _WEIGHT_PATTERNS:
            found = sorted(
                path
                for path in folder.glob("*/" * depth + pattern)
                if path.is_file() and not _is_junk(path.relative_to(folder))
            )
            if "-of-" in pattern and len({path.parent for path in found}) == 1:
                return _all_shards(found)
            if len(found) == 1:
                return found
            if found:
                names = ", ".join(str(path.relative_to(folder)) for path in found[:5])
                raise InputError(f"There are several models here ({names}). Supply one of them.")
    raise InputError(
        "There is no model in this folder or zip archive. It needs an .onnx file with its data, "
        "or a Hugging Face model's config.json and weights. Export any other model, such as a "
        "Keras one, to ONNX."
    )


def _all_shards(found: list[Path]) -> list[Path]:
    """Each is named like model-00001-of-00003."""
    total = found[0].stem.rpartition("-of-")[2].lstrip("0")
    if total.isdigit() and total != str(len(found)):
        raise InputError(
            f"The weights were saved in {total} files, such as {found[0].name}, but the number "
            f"here is {len(found)}. Supply each of them once."
        )
    return found


def _is_junk(path: Path) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.parts)
