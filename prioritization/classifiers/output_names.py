"""Proposes names for a model's outputs from the folders of some images. Free of torch and onnx."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from prioritization.classifiers.symptoms import suggested_order
from prioritization.labels import UNLABELLED


@dataclass(frozen=True)
class FolderNames:
    names: list[str]  # for each output; empty for one that no folder fits
    outputs: np.ndarray  # for each image: the output named after its folder, or UNLABELLED
    agreement: float  # the share of those images for which the model gives that output


def names_from_folders(
    file_names: Iterable[str], sample: Sequence[str], predicted: np.ndarray, class_count: int
) -> FolderNames | None:
    """A proposal for a person to confirm. `predicted` is for `sample`, drawn from `file_names`.

    With a folder for each output, they are taken in sorted order as torchvision and Keras number
    them, unless the predictions show another. With fewer, only the predictions can name outputs.
    """
    paths = [path.split("/") for path in {name.rpartition("/")[0] for name in file_names} if path]
    proposals = []
    for height in range(1, max(map(len, paths), default=0) + 1):
        folders = sorted({path[-height] for path in paths if len(path) >= height})
        if 2 <= len(folders) <= class_count:
            places = {name: at for at, name in enumerate(folders)}
            labels = np.array([places.get(_folder(each, height), UNLABELLED) for each in sample])
            proposals.append(_proposal(folders, labels, predicted, class_count))
    return max(filter(None, proposals), key=lambda each: each.agreement, default=None)


def _folder(file_name: str, height: int) -> str:
    folders = file_name.split("/")[:-1]
    return folders[-height] if len(folders) >= height else ""


def _proposal(
    folders: list[str], labels: np.ndarray, predicted: np.ndarray, class_count: int
) -> FolderNames | None:
    labels = np.where(predicted >= 0, labels, UNLABELLED)
    if not (is_known := labels >= 0).any():
        return None
    guesses = np.column_stack([predicted, predicted])
    order = suggested_order(labels, guesses, class_count, at_random=True) or range(class_count)
    outputs = np.where(is_known, np.argsort(order)[labels], UNLABELLED)
    agreement = float((outputs == predicted)[is_known].mean())
    # Folders may be cameras or days. Classes are told apart far better than by always naming one.
    by_naming_one = np.bincount(labels[is_known]).max() / is_known.sum()
    if len(folders) < class_count and agreement < (1 + by_naming_one) / 2:
        return None
    names = [folders[at] if at < len(folders) else "" for at in order]
    return FolderNames(names, outputs, agreement)
