"""MNIST's IDX files."""

import re
import struct
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np

from prioritization.archives.limits import Limits
from prioritization.archives.members import Member
from prioritization.archives.sources import decompressed
from prioritization.errors import InputError
from prioritization.images.arrays import ArrayReader, Header, read_array_labels

_NAME = re.compile(r"(.*?)[-_.]?(images|labels)[-_.]idx\d-ubyte(?:\.gz)?", re.IGNORECASE)
_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


class IdxSet(NamedTuple):
    name: str  # such as `train` or `t10k`
    members: list[Member]
    images: Member
    labels: Member | None

    def reader(self, limits: Limits, prefix: str) -> ArrayReader:
        images = partial(decompressed, self.images, limits)
        labels = None
        if self.labels:
            opener = partial(decompressed, self.labels, limits)
            labels = read_array_labels(read_idx_header, opener, limits)
        return ArrayReader(read_idx_header, images, labels, limits, prefix)


def idx_sets(members: list[Member]) -> Iterator[IdxSet]:
    """Each images file with its labels file. Downloaders often leave both with and without .gz."""
    found: dict[str, dict[str, list[Member]]] = {}
    for member in members:
        if match := _NAME.fullmatch(member.name):
            found.setdefault(match[1], {}).setdefault(match[2].lower(), []).append(member)
    for name, parts in found.items():
        images, labels = parts.get("images", []), parts.get("labels", [])
        if images:
            yield IdxSet(name, images + labels, images[0], labels[0] if labels else None)


def read_idx_header(file: IO[bytes]) -> Header:
    try:
        zero, kind, dimensions = struct.unpack(">HBB", file.read(4))
        shape = struct.unpack(f">{dimensions}I", file.read(4 * dimensions))
    except struct.error:
        raise InputError("The IDX file is cut short. Copy it again from its source.") from None
    if zero or kind not in _TYPES:
        raise InputError("The file is not in IDX format. Copy it again from its source.")
    return Header(shape, False, np.dtype(_TYPES[kind]))
