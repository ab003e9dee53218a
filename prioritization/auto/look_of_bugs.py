"""Do the confirmed bugs share a look, such as blur or noise, that sets them apart from the pool?

At the top of a good queue nearly every label is a bug, which leaves a correction nothing to compare
them with. The pool itself can stand in for the right predictions.
"""

import numpy as np

_FEWEST_BUGS = 20
_LEAST_BUG_SHARE = 2 / 3  # of the labels; below it the correction has what it needs
_CLEAR_DISTANCE = (0.35, 0.55)  # the say grows from none to full between these
_SAY = 0.6
_MAX_SPREADS = 4


class LookOfBugs:
    """A linear discriminant between the `appearance` of a pool and that of its confirmed bugs."""

    def __init__(self, pool: np.ndarray, bugs: np.ndarray) -> None:
        self._mean, self._spread = pool.mean(axis=0), pool.std(axis=0) + 1e-3
        looks = self._standardised(pool)
        variances, axes = np.linalg.eigh(looks.T @ looks / len(pool))
        self._whitening = (axes / np.sqrt(variances + 0.01)).astype(np.float32)
        looks = self._standardised(bugs) @ self._whitening
        self._total, self._count = looks.sum(axis=0), len(bugs)
        # In the pool's standard deviations.
        distance = np.sqrt(max(float(self._held_out(looks).mean()), 0))
        self._say = float(np.interp(distance, _CLEAR_DISTANCE, (0, _SAY)))

    @classmethod
    def of(cls, pool: np.ndarray, bugs: np.ndarray, label_count: int) -> "LookOfBugs | None":
        is_needed = len(bugs) >= max(_FEWEST_BUGS, _LEAST_BUG_SHARE * label_count)
        return cls(pool, bugs) if is_needed else None

    def log_odds(self, appearance: np.ndarray, is_confirmed: np.ndarray) -> np.ndarray:
        """None rests on its own row's label. They are 0 unless the bugs stand clear of the pool."""
        looks = self._standardised(appearance) @ self._whitening
        log_odds = looks @ self._total / self._count
        log_odds[is_confirmed] = self._held_out(looks[is_confirmed])
        return self._say * log_odds

    def _standardised(self, appearance: np.ndarray) -> np.ndarray:
        return ((appearance - self._mean) / self._spread).clip(-_MAX_SPREADS, _MAX_SPREADS)

    def _held_out(self, looks: np.ndarray) -> np.ndarray:
        return (looks * (self._total - looks)).sum(axis=1) / (self._count - 1)
