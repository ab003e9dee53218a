"""Check that image files decode, many at a time."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from prioritization.archives.limits import Limits
from prioritization.archives.members import Member, size_problem
from prioritization.errors import InputError
from prioritization.images.decoding import decode_image, map_decoder
from prioritization.images.entries import PoolImage, Rejected
from prioritization.images.thumbnails import thumbnail

_BATCH_FILES = 64
_BATCH_BYTES = 64 * 2**20
_POOL_ENDING = re.compile(r"\.(zip|np[yz]|tgz|tar(\.\w+)?)$", re.IGNORECASE)
_INNER_POOL = "It is an archive or array among other files. Add it to the pool on its own."


class Encoded(NamedTuple):
    name: str
    data: bytes
    label: int | str | None = None


class FileReader:
    """A pool of image files."""

    def __init__(self, members: Callable[[], Iterable[Member]], total: int, limits: Limits) -> None:
        self._members, self.total, self._limits = members, total, limits

    def __iter__(self) -> Iterator[PoolImage | Rejected]:
        return decoded(map(self._read, self._members()), self._limits)

    def _read(self, member: Member) -> Encoded | Rejected:
        if problem := member.problem or size_problem(member.size, self._limits):
            return Rejected(member.name, problem)
        try:
            return Encoded(member.name, member.read())
        except InputError as error:
            return Rejected(member.name, str(error))


def decoded(files: Iterable[Encoded | Rejected], limits: Limits) -> Iterator[PoolImage | Rejected]:
    """`files` is read on this thread only: archives share one file position without a lock."""
    decode = partial(_decode, limits=limits)
    batch: list[Encoded | Rejected] = []
    size = 0
    for file in files:
        batch.append(file)
        size += len(file.data) if isinstance(file, Encoded) else 0
        if len(batch) == _BATCH_FILES or size >= _BATCH_BYTES:
            yield from map_decoder(decode, batch, size)
            batch, size = [], 0
    yield from map_decoder(decode, batch, size)


def _decode(file: Encoded | Rejected, limits: Limits) -> PoolImage | Rejected:
    if isinstance(file, Rejected):
        return file
    if problem := size_problem(len(file.data), limits):
        return Rejected(file.name, problem)
    try:
        pixels = decode_image(file.data, limits)
    except InputError as error:
        return Rejected(file.name, _INNER_POOL if _POOL_ENDING.search(file.name) else str(error))
    digest, (height, width) = hashlib.sha256(file.data).hexdigest(), pixels.shape[:2]
    return PoolImage(file.name, file.data, digest, width, height, thumbnail(pixels), file.label)
