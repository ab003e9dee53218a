"""Trains XGBoost models and stores them in a form whose loading runs no code."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xgboost

from prioritization.errors import InputError

FORMAT_VERSION = 1

# Training threads wait for each other at every split, which takes many times longer than one
# thread alone while a scoring job holds the cores. Only large training sets are worth that risk.
_THREADED_VALUES = 20_000_000


def boost(
    features: np.ndarray,
    bugs: np.ndarray,
    settings: Mapping[str, Any],
    trees: int,
    base_margin: np.ndarray | None = None,
    column_chances: np.ndarray | None = None,
) -> xgboost.Booster:
    threads = 1 if features.size < _THREADED_VALUES else 0  # 0 is all of them
    examples = xgboost.DMatrix(
        features,
        label=bugs,
        base_margin=base_margin,
        feature_weights=column_chances,
        nthread=threads,
    )
    settings = {"objective": "binary:logistic", "nthread": threads, **settings}
    booster = xgboost.train(settings, examples, trees)
    booster.set_param({"nthread": 0})
    return booster


def pack(header: Mapping[str, Any], trees: xgboost.Booster | None, **arrays: Any) -> bytes:
    """An npz of a JSON header, XGBoost's own format and any further arrays."""
    if trees is not None:
        arrays["trees"] = np.frombuffer(trees.save_raw("ubj"), np.uint8)
    buffer = io.BytesIO()
    text = json.dumps({"format_version": FORMAT_VERSION, **header})
    np.savez_compressed(buffer, header=text, **arrays)
    return buffer.getvalue()


def unpack(data: bytes) -> tuple[dict[str, Any], xgboost.Booster | None, dict[str, np.ndarray]]:
    with np.load(io.BytesIO(data), allow_pickle=False) as stored:
        arrays = dict(stored)
    header = json.loads(arrays.pop("header").item())
    if (version := header.pop("format_version")) > FORMAT_VERSION:
        raise InputError(
            f"This ranker has format {version}, from a newer release. Upgrade to read it."
        )
    trees = arrays.pop("trees", None)
    return header, None if trees is None else xgboost.Booster(model_file=bytearray(trees)), arrays
