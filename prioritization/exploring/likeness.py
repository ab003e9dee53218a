"""Describes images as unit vectors whose dot product says how alike they are as mistakes."""

from collections.abc import Mapping
from typing import Final

import numpy as np

from prioritization.labels import NO_CLASS, is_bug
from prioritization.signals.store import Signals

# The weight of each view. The model's own layer repeats its confusion, so the encoder's leads.
# Beside it, the likely class keeps a bug apart from the right images of the class it was taken for.
WITH_ENCODER: Final = {"embedding": 1.0, "hidden": 0.3, "appearance": 0.1, "class": 0.15}
WITHOUT_ENCODER: Final = {"hidden": 1.0, "appearance": 0.1, "confusion": 0.15}
_AXES, _CLASS_AXES = 128, 64


class _View:
    """A signal along its principal axes, scaled so that what is rare in the pool counts more."""

    def __init__(self, values: np.ndarray, sample: np.ndarray, *, standardise: bool) -> None:
        self._values, own = values, values[sample].astype(np.float32)
        self._centre = own.mean(axis=0)
        scale = 1 / (own.std(axis=0) + 1e-6) if standardise else np.ones(1, np.float32)
        centred = (own - self._centre) * scale
        variances, axes = np.linalg.eigh(centred.T @ centred / len(own))
        variances, axes = variances[-_AXES:].clip(0), axes[:, -_AXES:]
        self._axes = scale[:, None] * axes / np.sqrt(variances + variances.mean() + 1e-12)

    def of(self, rows: np.ndarray) -> np.ndarray:
        return _unit((self._values[rows] - self._centre) @ self._axes)


class MistakeSpace:
    """Uses those of the weighted views that the signals have. `sample` rows stand for the pool."""

    def __init__(
        self,
        signals: Signals,
        labels: np.ndarray,
        chances: np.ndarray,
        sample: np.ndarray,
        weights: Mapping[str, float],
    ) -> None:
        self._signals, self._labels, self._chances = signals, labels, chances
        self._weights = weights
        sources = {name: signals.get(name) for name in weights}
        sources["hidden"] = signals.get("hidden_sketch", sources["hidden"])
        self._views = {
            name: _View(values, sample, standardise=name == "appearance")
            for name, values in sources.items()
            if values is not None and values.shape[1]
        }

    def points(self, rows: np.ndarray) -> np.ndarray:
        parts = {name: view.of(rows) for name, view in self._views.items()}
        said, otherwise = self._classes(rows)
        chances = self._chances[rows, None]
        parts["confusion"] = _unit(np.hstack([said, otherwise]))
        parts["class"] = (1 - chances) * said + chances * otherwise
        weighted = [w**0.5 * parts[name] for name, w in self._weights.items() if name in parts]
        return _unit(np.hstack(weighted, dtype=np.float32))

    def _classes(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The prediction, and the class that is right if the prediction is wrong."""
        predicted, labels = self._signals["predicted"][rows], self._labels[rows]
        truth = np.where(is_bug(labels, predicted), labels, self._runners_up(rows))
        return _class_directions(predicted), _class_directions(truth)

    def _runners_up(self, rows: np.ndarray) -> np.ndarray:
        if "contenders" in self._signals:
            return self._signals["contenders"][rows][:, 1]
        return np.argsort(-self._signals["logits"][rows], axis=1, kind="stable")[:, 1]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _class_directions(classes: np.ndarray) -> np.ndarray:
    """At right angles for the first classes, and nearly so for any number."""
    places = classes - NO_CLASS
    others = np.random.default_rng(0).normal(size=(places.max(initial=0) + 1, _CLASS_AXES))
    return np.vstack([np.eye(_CLASS_AXES), _unit(others)], dtype=np.float32)[places]
