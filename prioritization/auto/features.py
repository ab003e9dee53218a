"""The table that a correction reads, for any rows and any set of labels that it may know."""

from collections.abc import Collection
from functools import cached_property

import numpy as np

from prioritization.auto.correction import Features
from prioritization.auto.evidence import Evidence
from prioritization.auto.known_bugs import KnownBugs, Places
from prioritization.auto.neighbours import Space
from prioritization.auto.panel import Panel
from prioritization.signals.store import Signals

_MAX_SPREADS = 5  # A linear model must not be carried away by an outlier.
_KNOWN_BUG_UNITS = np.array([0.2, 0.2, 1], np.float32)


class FeatureTable:
    def __init__(self, panel: Panel, without: Collection[str]) -> None:
        self.panel, self.rows = panel, panel.rows
        self._uses_known_bugs = "known_bugs" not in without
        self._space = Space(self.rows.of_pool("hidden_sketch"))
        self._all_known = self.known_bugs(self.rows.known)
        # The group of each column after the prior.
        scalars = panel.weigh(np.arange(1)).scalars
        self.groups = [name for name, each in scalars.items() for _ in each.T]
        self.groups += ["known_bugs"] * len(_KNOWN_BUG_UNITS) * self._uses_known_bugs
        self.groups += ["actgraph"] * panel.wide_columns

    def known_bugs(self, rows: np.ndarray) -> KnownBugs:
        return KnownBugs(self._places(self.rows.take(rows)), self.rows.bugs[rows])

    def nearby(self, evidence: Evidence, known: KnownBugs | None = None) -> np.ndarray:
        """See `KnownBugs.near`. It has no columns if that group is left out."""
        if not self._uses_known_bugs:
            return _no_columns(evidence)
        return (known or self._all_known).near(self._places(evidence.signals))

    def features(self, evidence: Evidence, nearby: np.ndarray) -> Features:
        """Labels reach the scalars only through `nearby`."""
        mean, spread = self._scale
        scalars = ((_scalars(evidence) - mean) / spread).clip(-_MAX_SPREADS, _MAX_SPREADS)
        if self._uses_known_bugs:
            nearby = np.column_stack([nearby[:, :2], np.log1p(nearby[:, 2])])
            scalars = np.hstack([scalars, nearby / _KNOWN_BUG_UNITS])
        is_wide = self.panel.wide_columns
        wide = evidence.signals["actgraph_sketch"] if is_wide else _no_columns(evidence)
        return Features(evidence.prior, scalars, wide)

    @cached_property
    def _scale(self) -> tuple[np.ndarray, np.ndarray]:
        sample = _scalars(self.panel.weigh(self.rows.sample))
        spread = sample.std(axis=0)
        return sample.mean(axis=0), np.where(spread > 1e-6, spread, np.inf)

    def _places(self, signals: Signals) -> Places:
        directions = self._space.directions(signals["hidden_sketch"])
        return Places(directions, signals["predicted"], signals["look_alike"])


def _scalars(evidence: Evidence) -> np.ndarray:
    return np.hstack([_no_columns(evidence), *evidence.scalars.values()], dtype=np.float32)


def _no_columns(evidence: Evidence) -> np.ndarray:
    return np.empty((len(evidence.rows), 0), np.float32)
