"""Reads a pool in chunks for the command line, and reports on standard error."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tqdm import tqdm

from prioritization.errors import InputError
from prioritization.images.pools import PoolImage, Rejected

_CHUNK_IMAGES = 512
_CHUNK_PIXELS = 2**24


def progress(entries: Iterable[PoolImage | Rejected], title: str, total: int) -> tqdm:
    refresh = 0.1 if sys.stderr.isatty() else 10  # A log needs few lines.
    return tqdm(entries, title, total, unit=" files", mininterval=refresh)


def chunks(entries: Iterable[PoolImage | Rejected]) -> Iterator[list[PoolImage]]:
    chunk: list[PoolImage] = []
    pixels = 0
    for entry in entries:
        if isinstance(entry, Rejected):
            note(f"Rejected {entry.file_name}: {entry.reason}")
            continue
        chunk.append(entry)
        pixels += entry.width * entry.height
        if len(chunk) == _CHUNK_IMAGES or pixels >= _CHUNK_PIXELS:
            yield chunk
            chunk, pixels = [], 0
    if chunk:
        yield chunk


@contextmanager
def naming(title: str, path: Path) -> Iterator[None]:
    """Say which of the two inputs an error is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{title} {path}: {error}") from error


def note(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
