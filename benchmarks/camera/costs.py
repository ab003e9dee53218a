"""The table of costs. Each tree's column is kept until that tree or the measurement changes."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.camera.photographs import heic, photographs, small_copies, zipped
from benchmarks.common.cache import Arrays, cached
from benchmarks.common.release import released
from benchmarks.common.tables import table
from benchmarks.ranking.catalogue import model_files
from prioritization.images.decoding import decode_image
from tests.needs import ROOT

BEFORE = "cdb785b"
_HERE = Path(__file__).parent
_MEASURING = [_HERE / name for name in ("in_one_tree.py", "pages.py", "photographs.py")]
_PRODUCT = ("labelapp", "prioritization", "static", "templates")
_SCORING, _SMALL = "Scoring a default queue, CPU s", "The same at 512 pixels, CPU s"


def report(count: int) -> str:
    before, now = measured_before(count), _measured_now(count)
    rows = [
        [name, _figure(before[name]), _figure(value), _times_less(before[name], value)]
        for name, value in now.items()
    ]
    decoding = _one_reduced_decode(count)
    ratio = (now[_SCORING] - decoding) / now[_SMALL]
    return (
        table([f"{count} photographs", f"Commit {BEFORE}", "This code", "Ratio"], rows)
        + f"\n\nOne reduced decode of them all takes {decoding:.1f} CPU s. Apart from that, "
        f"scoring costs {ratio:.2f} times as much as at 512 pixels."
    )


def measured_before(count: int) -> Arrays:
    def measure() -> Arrays:
        tree, python = released(BEFORE)
        shutil.copytree(_HERE, tree / "benchmarks" / "camera", dirs_exist_ok=True)
        return _in_tree(tree, python, count)

    return cached("camera", [BEFORE, count, _MEASURING], measure)


def _measured_now(count: int) -> Arrays:
    names = subprocess.check_output(["git", "ls-files", "-z", *_PRODUCT], cwd=ROOT, text=True)
    key = [[ROOT / name for name in names.split("\0") if name], count, _MEASURING]
    return cached("camera", key, lambda: _in_tree(ROOT, Path(sys.executable), count))


def _in_tree(tree: Path, python: Path, count: int) -> Arrays:
    pools = map(zipped, (photographs(count), small_copies(count), [heic()]))
    printed = subprocess.check_output(
        [python, "-m", "benchmarks.camera.in_one_tree", model_files("garments")[0], *pools],
        cwd=tree,
        env=os.environ | {"PYTHONPATH": str(tree), "OMP_NUM_THREADS": "1"},
    )
    return {name: np.array(value) for name, value in json.loads(printed).items()}


def _one_reduced_decode(count: int) -> float:
    """At the smallest size that a JPEG offers, which is also the fastest."""
    files = [path.read_bytes() for path in photographs(count)]
    began = time.process_time()
    for data in files:
        decode_image(data, at_least=256)
    return time.process_time() - began


def _figure(value: np.ndarray) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}"


def _times_less(before: np.ndarray, now: np.ndarray) -> str:
    return f"{before / now:.1f}" if now >= 0.05 else ""  # Less is below the clock's resolution.
