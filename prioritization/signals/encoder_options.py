"""What can be said about the second opinion's encoder without loading torch."""

import importlib.util
from collections.abc import Iterable
from itertools import chain
from typing import Final

import numpy as np

from prioritization.signals.disk import scatter
from prioritization.signals.store import Signals

DEFAULT_ENCODER: Final = "facebook/dinov2-small"
# Nine of DINOv2's patches, and thirteen for an image with more detail than nine can hold.
SMALL_SIDE: Final = 126
LARGE_SIDE: Final = 182

# The default encoder on photographs, on one core. For estimates, until a rate has been measured.
IMAGES_PER_CORE_SECOND: Final = 12
DEFAULT_CPU_IMAGES: Final = 5000  # of a pool; a GPU embeds all
_RANDOM_EVERY = 3


def most_useful_first(confidence: np.ndarray) -> np.ndarray:
    """A pool's rows in the order to embed them: the least sure, with every third drawn at random.

    The random ones show what each class looks like, and where the model is sure but wrong.
    A row keeps its lot when the pool grows, so new rows change little among the first.
    """
    places = np.arange(len(confidence))
    lots, turn = np.random.default_rng(0).random(len(confidence)), np.empty(len(confidence))
    known = np.where(np.isnan(confidence), lots, confidence)  # A table may give none.
    turn[np.argsort(known, kind="stable")] = places / (_RANDOM_EVERY - 1)
    drawn = np.empty(len(confidence))
    drawn[np.argsort(lots)] = places
    return np.argsort(np.minimum(turn, drawn), kind="stable")


def default_limit(device_type: str) -> int | None:
    """How many images of a pool are embedded unless all are asked for. None is all."""
    return DEFAULT_CPU_IMAGES if device_type == "cpu" else None


def embedding_signal(
    size: int, width: int, parts: Iterable[tuple[np.ndarray, np.ndarray]]
) -> Signals:
    """A pool's `embedding`, on disk, from rows and their vectors. The other rows are zero."""
    last = np.array([size - 1]), np.zeros((1, width), np.float16)
    return scatter((rows, {"embedding": vectors}) for rows, vectors in chain([last], parts))


def missing_extra() -> str | None:
    """What to install for a second opinion, or None if it is there."""
    if importlib.util.find_spec("transformers") is None:
        return (
            "The second opinion needs the hub extra: pip install '.[hub]' in the project's folder."
        )
    return None
