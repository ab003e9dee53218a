"""The second opinion's embeddings, cached by image, since many subjects share their images."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np

from benchmarks.common.cache import FOLDER, digest
from benchmarks.ranking.child import with_torch
from prioritization.signals.encoder_options import (
    DEFAULT_CPU_IMAGES,
    DEFAULT_ENCODER,
    LARGE_SIDE,
    SMALL_SIDE,
    most_useful_first,
)
from prioritization.signals.store import Signals

if TYPE_CHECKING:
    from prioritization.signals.encoder import Encoder

_FOLDER = FOLDER / "embeddings" / f"{DEFAULT_ENCODER.replace('/', '-')}-{SMALL_SIDE}-{LARGE_SIDE}"
_PIECE = 250

_known: dict[str, np.ndarray] = {}
_read: set[Path] = set()


def with_embeddings(signals: Signals, images: np.ndarray) -> Signals:
    """As many as a CPU makes by default."""
    chosen = most_useful_first(signals["confidence"])[:DEFAULT_CPU_IMAGES]
    vectors = embeddings(images[chosen])
    embedding = np.zeros((len(images), vectors.shape[1]), vectors.dtype)
    embedding[chosen] = vectors
    return signals | {"embedding": embedding}


def embeddings(images: np.ndarray) -> np.ndarray:
    keys = [digest(image) for image in images]
    _FOLDER.mkdir(parents=True, exist_ok=True)
    while missing := _missing(keys)[:_PIECE]:
        vectors = with_torch(_embed, [images[row] for row in missing])
        draft = _FOLDER / f"{uuid4().hex}.part"
        with draft.open("wb") as file:
            np.savez(file, keys=[keys[row] for row in missing], vectors=vectors)
        draft.replace(draft.with_suffix(".npz"))
    return np.stack([_known[key] for key in keys])


def _missing(keys: list[str]) -> list[int]:
    for path in sorted(set(_FOLDER.glob("*.npz")) - _read):
        with np.load(path) as piece:
            _known.update(zip(piece["keys"].tolist(), piece["vectors"], strict=True))
        _read.add(path)
    return [row for row, key in enumerate(keys) if key not in _known]


def _embed(images: list[np.ndarray]) -> np.ndarray:
    return _encoder().embed(images)


@functools.cache
def _encoder() -> "Encoder":
    from prioritization.signals.encoder import Encoder

    return Encoder()
