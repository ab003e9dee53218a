"""Fetch a model's configs and weights from the Hugging Face Hub, and none of its code."""

import zipfile
from pathlib import Path

from prioritization.classifiers.failures import as_input_error, from_extra
from prioritization.classifiers.hub_names import WEIGHT_FILES, hub_name
from prioritization.errors import InputError

_CONFIGS = ["config.json", "preprocessor_config.json", "processor_config.json"]


def download(name: str) -> list[Path]:
    """By name or address. The model's files lie in one folder of the Hub client's cache."""
    name = hub_name(name)
    repository, _, revision = name.partition("@")
    client = from_extra("huggingface_hub", "hub")
    advice = "Check the name and the network. A private model needs HF_TOKEN."
    for weights in WEIGHT_FILES:
        with as_input_error(f"{name} could not be fetched from the Hugging Face Hub", advice):
            folder = Path(
                client.snapshot_download(
                    repository, revision=revision or None, allow_patterns=_CONFIGS + weights
                )
            )
        if found := [path for pattern in weights for path in folder.glob(pattern)]:
            return found + [folder / file for file in _CONFIGS if (folder / file).exists()]
    raise InputError(f"{name} has no PyTorch weights. Download its model and supply the file.")


def download_zip(name: str, path: Path) -> None:
    """One file that `load_classifier` reads, and that stays the same when the Hub's copy moves."""
    files = download(name)
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.name)
