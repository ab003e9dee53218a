"""The space in which the ranker compares images."""

import numpy as np

from prioritization.signals import store


class Space:
    """Activations or embeddings as unit vectors from a pool's centre: a dot product is a cosine."""

    def __init__(self, pool: np.ndarray) -> None:
        self._centre = pool[store.sample_rows(len(pool))].mean(axis=0, dtype=np.float32)
        self.width = len(self._centre)

    def directions(self, hidden: np.ndarray) -> np.ndarray:
        return unit_rows(hidden - self._centre)


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
