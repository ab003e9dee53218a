"""What reading a pool yields, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol


@dataclass(frozen=True)
class PoolImage:
    file_name: str
    data: bytes = field(repr=False)  # an image file that `decode_image` reads
    digest: str  # SHA-256, in hex
    width: int  # upright
    height: int
    thumbnail: bytes = field(repr=False)  # see `thumbnails`
    label: int | str | None = None  # a class index or a class name


@dataclass(frozen=True)
class Rejected:
    file_name: str
    reason: str


class PoolReader(Protocol):
    total: int  # how many entries iteration yields, rejected ones included

    def __iter__(self) -> Iterator[PoolImage | Rejected]: ...
