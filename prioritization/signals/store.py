"""Signals as named arrays whose first axis is the image, and their stored form."""

import io
from collections.abc import Iterator, Sequence

import numpy as np

from prioritization.errors import InputError

# An array of several numbers an image may be a `disk.DiskArray`: take rows before computing.
Signals = dict[str, np.ndarray]

FORMAT_VERSION = 1
_VERSION_KEY = "format_version"

BLOCK = 8192  # the rows that are worked on at once
SAMPLE = 10_000  # the rows that stand for a pool in its statistics


def concatenate(parts: Sequence[Signals]) -> Signals:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def select(signals: Signals, rows: np.ndarray | slice) -> Signals:
    return {name: values[rows] for name, values in signals.items()}


def blocks(size: int) -> Iterator[slice]:
    """At least one, so that an empty pool's results still have their shapes."""
    return (slice(start, min(start + BLOCK, size)) for start in range(0, max(1, size), BLOCK))


def in_blocks(signals: Signals) -> Iterator[Signals]:
    return (select(signals, rows) for rows in blocks(len(next(iter(signals.values())))))


def sample_rows(size: int) -> np.ndarray:
    """All of a small pool. Not every nth row, since a pool may take its classes in turn."""
    if size <= SAMPLE:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).choice(size, SAMPLE, replace=False))


def to_bytes(signals: Signals) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **{_VERSION_KEY: np.array(FORMAT_VERSION)}, **signals)
    return buffer.getvalue()


def from_bytes(data: bytes) -> Signals:
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        if (version := int(stored[_VERSION_KEY])) > FORMAT_VERSION:
            raise InputError(
                f"These signals have format {version}, from a newer release. Upgrade to read them."
            )
        return {name: stored[name] for name in stored.files if name != _VERSION_KEY}
