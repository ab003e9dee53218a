"""The released commit's interval, read from git, on the same pools and rankings as today's."""

import subprocess
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from benchmarks.accuracy.queues import run
from benchmarks.accuracy.rankings import Rankings

COMMIT = "2fd4068"
_AUDIT_SHARE = 0.05


@cache
def _module() -> ModuleType:
    path = f"{COMMIT}:prioritization/accuracy.py"
    source = subprocess.check_output(["git", "show", path], cwd=Path(__file__).parent)
    module = sys.modules[path] = ModuleType(path)
    exec(compile(source, path, "exec"), vars(module))
    return module


def width(pool: Rankings, labels: int, seed: int) -> float:
    queue = run(pool, labels, seed, _AUDIT_SHARE)
    tally, served = _module().Tally(**vars(queue.tally)), queue.served
    _, accuracy = _module().audited_accuracy(tally, served, served[queue.audits], queue.audits)
    return accuracy.high - accuracy.low if accuracy else tally.is_unknown.mean()
