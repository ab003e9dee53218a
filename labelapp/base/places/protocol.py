"""What a folder and a bucket's prefix have in common. No message names where they are."""

import errno
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from prioritization.errors import InputError

CANNOT_BE_READ = "The pool's folder or bucket cannot be read"
EMPTY = "it is empty, or not mounted"


class Unreachable(OSError):
    """It may pass, and says nothing about any one file."""

    def __init__(self, cause: object) -> None:
        super().__init__(errno.EIO, f"{CANNOT_BE_READ}: {cause}")


class NoFile(InputError):
    """The file has gone, or may not be read."""


class Found(NamedTuple):
    path: str  # below the place, with forward slashes
    size: int = 0
    stamp: str = ""  # It changes whenever the file does.
    written_at: float = 0  # in seconds since 1970, where a file can be seen half written
    problem: str = ""


class Place(Protocol):
    readers: int  # threads that are worth having

    def check(self) -> None:
        """Raises `Unreachable`, also if it is empty, as a folder with nothing mounted on it is."""

    def listing(self) -> Iterator[Found]:
        """Every file at any depth, in no order."""

    def read(self, path: str, most_bytes: int) -> tuple[bytes, str]:
        """The file's first bytes, and its stamp once they were read."""
