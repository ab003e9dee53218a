"""A ranker's reasons, as records of one width, so that one entry's can be read alone."""

from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from labelapp.base import files
from labelapp.core.ranking.models import Ranker
from prioritization.ranking.reasons import reason_text
from prioritization.signals.store import Signals

_RECORD = np.dtype([("reason", "u1"), ("reason_count", "<i2")])

# These speak of the queue and not of the image, so they are as true of an audit as of a pick.
_BY_METHOD = {
    "actgraph": "this queue favours activation graphs like those of known bugs",
    "deepgini": "this queue favours the least confident predictions",
    "mcp": "this queue favours close calls between two classes",
    "dsa": "this queue favours activations far from those of right predictions",
    "act": "this queue favours activations like those of known bugs",
    "prima": "this queue favours images that react to mutants as known bugs do",
    "random": "this queue is in random order",
}


def to_bytes(reasons: Signals) -> bytes:
    return np.rec.fromarrays([reasons["reason"], reasons["reason_count"]], _RECORD).tobytes()


def of_entry(ranker: Ranker, index: int) -> str:
    if not ranker.reasons_file:
        return _of_method(ranker)
    return _text(files.read(ranker.reasons_file, index * _RECORD.itemsize, _RECORD.itemsize), 0)


def of_all(ranker: Ranker) -> Callable[[int], str]:
    """By entry index, with no more reading of files."""
    if not ranker.reasons_file:
        return lambda index: _of_method(ranker)
    return partial(_text, _records(ranker.reasons_file))


@lru_cache(maxsize=4)
def _records(file: str) -> bytes:
    return files.read(file)


def _text(records: bytes, index: int) -> str:
    return reason_text(*np.frombuffer(records, _RECORD)[index].item())


def _of_method(ranker: Ranker) -> str:
    return _BY_METHOD.get(ranker.report.get("ranked_by"), "")
