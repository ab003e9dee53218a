"""Fetch a model's configs and weights from the Hugging Face Hub, and none of its code."""

import re
import zipfile
from pathlib import Path

from prioritization.classifiers.failures import as_input_error, from_extra
from prioritization.errors import InputError

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", re.ASCII)
_CONFIGS = ["config.json", "preprocessor_config.json"]
_WEIGHTS = (["model.safetensors", "model-*-of-*.safetensors"], ["pytorch_model.bin"])


def is_hub_name(text: str) -> bool:
    return _NAME.fullmatch(text) is not None


def check_name(name: str) -> None:
    if not is_hub_name(name):
        raise InputError(f'"{name}" is not a Hub name. Write one like microsoft/resnet-50.')


def download(name: str) -> list[Path]:
    """The model's files, which lie in one folder of the Hub client's cache."""
    check_name(name)
    client = from_extra("huggingface_hub", "hub")
    advice = "Check the name and the network. A private model needs HF_TOKEN."
    for weights in _WEIGHTS:
        with as_input_error(f"{name} could not be fetched from the Hugging Face Hub", advice):
            folder = Path(client.snapshot_download(name, allow_patterns=_CONFIGS + weights))
        if found := [path for pattern in weights for path in folder.glob(pattern)]:
            return found + [folder / file for file in _CONFIGS if (folder / file).exists()]
    raise InputError(f"{name} has no PyTorch weights. Download its model and supply the file.")


def download_zip(name: str, path: Path) -> None:
    """One file that `load_classifier` reads, and that stays the same when the Hub's copy moves."""
    files = download(name)
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.name)
