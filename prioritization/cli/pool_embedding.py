"""Embeds pools for the command line's second opinion, in a second read of their files."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from prioritization.cli.pool_reading import chunks, progress
from prioritization.images.pools import PoolImage, PoolReader
from prioritization.signals.encoder_options import embedding_signal
from prioritization.signals.store import Signals

if TYPE_CHECKING:
    from prioritization.signals.encoder import Encoder


def embed_rows(
    encoder: "Encoder", reader: PoolReader, file_names: Sequence[str], rows: np.ndarray, title: str
) -> Signals:
    """`file_names` are those that the first read of `reader` accepted, one for each row."""

    def parts() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        row_of = {file_names[row]: row for row in rows.tolist()}
        with progress(_named(reader, set(row_of)), title, len(row_of)) as images:
            for chunk in chunks(images):
                vectors = encoder.embed_files([image.data for image in chunk])
                yield np.array([row_of[image.file_name] for image in chunk]), vectors

    return embedding_signal(len(file_names), encoder.width, parts())


def _named(reader: PoolReader, names: set[str]) -> Iterator[PoolImage]:
    for entry in reader:
        if isinstance(entry, PoolImage) and entry.file_name in names:
            yield entry
            names.remove(entry.file_name)
            if not names:
                return
