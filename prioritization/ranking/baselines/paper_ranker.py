"""XGBoost on one method's features, as in Algorithm 1 of the ActGraph paper."""

from dataclasses import asdict, dataclass

import numpy as np
import xgboost
from scipy.special import softmax

from prioritization.errors import InputError
from prioritization.ranking.boosting import boost, pack, unpack
from prioritization.signals.store import Signals, in_blocks

# The signals that each method's trees read.
FEATURES = {"actgraph": ("actgraph",), "act": ("logits", "hidden"), "prima": ("mutants",)}


@dataclass(frozen=True)
class TreeSettings:
    """The paper gives the first three. It is silent on the trees, the loss and class weights."""

    learning_rate: float = 0.1
    colsample_bytree: float = 0.3
    max_depth: int = 5
    trees: int = 100


@dataclass(frozen=True)
class PaperRanker:
    method: str
    settings: TreeSettings
    trees: xgboost.Booster

    @classmethod
    def fit(
        cls, method: str, signals: Signals, bugs: np.ndarray, settings: TreeSettings, *, seed: int
    ) -> "PaperRanker":
        """`bugs` must hold both values. The two weigh the same, however few there are of one."""
        options = asdict(settings)
        count = options.pop("trees")
        options |= {"scale_pos_weight": float((~bugs).sum() / bugs.sum()), "seed": seed}
        return cls(method, settings, boost(_features(method, signals), bugs, options, count))

    def score(self, signals: Signals) -> np.ndarray:
        """Log-odds of a bug. In blocks, so that a large pool's features are never copied whole."""
        needed = {name: signals[name] for name in FEATURES[self.method]}
        features = (_features(self.method, block) for block in in_blocks(needed))
        return np.concatenate(
            [self.trees.inplace_predict(block, predict_type="margin") for block in features]
        )

    def to_bytes(self) -> bytes:
        header = {"kind": "paper", "method": self.method, "settings": asdict(self.settings)}
        return pack(header, self.trees)

    @classmethod
    def from_bytes(cls, data: bytes) -> "PaperRanker":
        header, trees, _ = unpack(data)
        if header.get("kind") != "paper" or trees is None:
            raise InputError("This ranker is another method's. Retrain it with this method.")
        settings = TreeSettings(**header.get("settings", {}))
        return cls(header.get("method", "actgraph"), settings, trees)


def _features(method: str, signals: Signals) -> np.ndarray:
    columns = [
        softmax(signals[name], axis=1) if name == "logits" else signals[name]
        for name in FEATURES[method]
    ]
    return np.hstack(columns, dtype=np.float32)
