"""A pool's signals as directions, whichever stage and encoder they came from."""

import numpy as np

from prioritization.signals.store import Signals, sample_rows

_MOST_WIDTH = 512


class View:
    """A signal as unit vectors from the pool's centre. An image that lacks it has zeros."""

    def __init__(self, values: np.ndarray, sample: np.ndarray) -> None:
        self._values, self._centre = values, sample.mean(axis=0, dtype=np.float32)
        self._projection = None
        if (width := sample.shape[1]) > _MOST_WIDTH:
            normal = np.random.default_rng(0).standard_normal
            self._projection = normal((width, _MOST_WIDTH), np.float32)

    def of(self, rows: np.ndarray) -> np.ndarray:
        values = np.nan_to_num(self._values[rows].astype(np.float32), posinf=0, neginf=0)
        centred = (values - self._centre) * values.any(axis=1, keepdims=True)
        if self._projection is not None:
            centred = centred @ self._projection
        return centred / np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-12)


def views_of(signals: Signals, rows: np.ndarray) -> dict[str, View]:
    """The encoder's "embedding" and the model's "hidden" layer, if some of these rows have them."""
    layers = (signals.get(name) for name in ("hidden_sketch", "hidden", "logits"))
    hidden = next(each for each in layers if each is not None and each.shape[1])
    views = {}
    for name, values in (("embedding", signals.get("embedding")), ("hidden", hidden)):
        if values is not None:
            sample = values[rows[sample_rows(len(rows))]]
            if len(sample := sample[sample.any(axis=1) & np.isfinite(sample).all(axis=1)]):
                views[name] = View(values, sample)
    return views
