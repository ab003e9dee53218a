"""A ranker's reasons, as records of one width, so that a claim reads only its own entry's."""

import numpy as np

from labelapp.base import files
from labelapp.core.ranking.models import Queue
from prioritization.ranking.methods import METHODS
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


def reason_of(queue: Queue, index: int) -> str:
    """An audit gets its reason as any other entry does."""
    ranker = queue.ranker
    assert ranker
    if ranker.reasons_file:
        record = files.read(ranker.reasons_file, index * _RECORD.itemsize, _RECORD.itemsize)
        return reason_text(*np.frombuffer(record, _RECORD)[0].item())
    is_stand_in = ranker.report["summary"].startswith(METHODS["deepgini"].title)
    return _BY_METHOD.get("deepgini" if is_stand_in else queue.method, "")
