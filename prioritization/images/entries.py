"""What reading a pool yields, whatever its format."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

_PAGE = re.compile(r"(.+)#[1-9]\d*")


@dataclass(frozen=True)
class PoolImage:
    file_name: str
    data: bytes = field(repr=False)  # an image file that `decode_image` reads
    digest: str  # SHA-256 in hex, by which the same image is known in another upload
    width: int  # upright
    height: int
    thumbnail: bytes = field(repr=False)  # see `thumbnails`
    label: int | str | None = None  # a class index or a class name


@dataclass(frozen=True)
class Rejected:
    file_name: str
    reason: str


class PoolReader(Protocol):
    total: int  # how many entries iteration yields, rejected ones included, as far as is known

    def __iter__(self) -> Iterator[PoolImage | Rejected]: ...


def page_name(file_name: str, index: int) -> str:
    return f"{file_name}#{index + 1}"


def file_of_page(name: str) -> str | None:
    """Undoes `page_name`. None for the name of a whole file."""
    match = _PAGE.fullmatch(name) if "#" in name else None
    return match[1] if match else None
