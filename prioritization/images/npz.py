"""Pools saved by `numpy.save` and `numpy.savez`."""

import tokenize
from typing import IO

import numpy as np

from prioritization.archives.limits import Limits
from prioritization.archives.members import Listing, Member, Opener
from prioritization.errors import InputError
from prioritization.images.arrays import ArrayReader, Header, Label, read_array_labels

_CLASS_LISTS = ("class_names", "label_names", "classes")


def is_npz(members: Listing | list[Member]) -> bool:
    return bool(members) and all(member.name.endswith(".npy") for member in members)


def npz_arrays(members: list[Member]) -> dict[str, Opener]:
    """By name. The arrays of an npz may also lie loose in one folder."""
    if broken := next((member for member in members if member.problem), None):
        raise InputError(f"{broken.name}: {broken.problem}")
    folder = members[0].folder if len({member.folder for member in members}) == 1 else ""
    return {member.name[len(folder) :].removesuffix(".npy"): member.open for member in members}


def npz_reader(members: list[Member], limits: Limits) -> ArrayReader:
    arrays = npz_arrays(members)
    if "images" not in arrays:
        raise InputError(
            f"The npz has no array named images, only: {', '.join(list(arrays)[:10])}. "
            "Save it with numpy.savez(path, images=...)."
        )
    labels = npz_labels(arrays, limits) if "labels" in arrays else None
    return ArrayReader(read_npy_header, arrays["images"], labels, limits)


def npz_labels(arrays: dict[str, Opener], limits: Limits) -> list[Label]:
    """Indices refer to the file's own list of class names, if it has one."""
    labels = read_array_labels(read_npy_header, arrays["labels"], limits)
    key = next((key for key in _CLASS_LISTS if key in arrays), None)
    if key is None:
        return labels
    try:
        names = read_array_labels(read_npy_header, arrays[key], limits)
    except InputError as error:
        raise InputError(f"The array {key}: {error}") from error
    if not all(isinstance(name, str) for name in names):
        return labels
    if len(set(names)) < len(names) == len(labels):  # It names each image's class.
        return names
    indices = {label for label in labels if isinstance(label, int)}
    if unknown := indices - set(range(len(names))):
        raise InputError(f"The labels include {min(unknown)}, and {key} has no such index.")
    return [names[label] if isinstance(label, int) else label for label in labels]


def read_npy_header(file: IO[bytes]) -> Header:
    try:
        if np.lib.format.read_magic(file) == (1, 0):
            return Header(*np.lib.format.read_array_header_1_0(file))
        return Header(*np.lib.format.read_array_header_2_0(file))
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        raise InputError("An array is damaged. Save it again.") from error
