"""What the judges have found about some rows: the prior, and what a correction learns from."""

from dataclasses import dataclass, field

import numpy as np

from prioritization.auto.contests import doubt
from prioritization.signals.store import Signals


@dataclass
class Evidence:
    rows: np.ndarray
    signals: Signals
    contest: np.ndarray  # as the judges so far leave it
    # The prior is the sum of these log-odds: what each group adds to those before it.
    prior_parts: dict[str, np.ndarray] = field(default_factory=dict)
    scalars: dict[str, np.ndarray] = field(default_factory=dict)  # (rows, few) for each group
    probed: np.ndarray | None = None  # the contest of the model and its probes alone
    objections: dict[str, np.ndarray] = field(default_factory=dict)  # counts, for the reasons

    @property
    def prior(self) -> np.ndarray:
        return np.sum(list(self.prior_parts.values()), axis=0)

    @property
    def winners(self) -> np.ndarray:
        contenders = self.signals["contenders"]
        place = self.contest[:, : contenders.shape[1]].argmax(axis=1)
        return np.take_along_axis(contenders, place[:, None], axis=1)[:, 0]

    def settle(self, group: str, contest: np.ndarray) -> None:
        """The group is credited with what this contest changes."""
        self.contest = contest
        self.prior_parts[group] = doubt(contest) - self.prior
