"""What `auto` costs: its signals in forward passes, and a retrain as each of its sizes grows."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common.cache import Arrays, cached
from benchmarks.common.fingerprints import fingerprint
from benchmarks.common.page import Tables
from benchmarks.common.tables import table
from benchmarks.ranking.child import with_torch
from benchmarks.ranking.datasets import labelled
from benchmarks.ranking.plan import Plan
from benchmarks.ranking.scoring import FEW_MUTANTS
from benchmarks.ranking.timing import machine, time_stages, timed
from prioritization import loop
from prioritization.labels import UNLABELLED
from prioritization.ranking.methods import METHODS
from prioritization.signals import store
from prioritization.signals.disk import spill
from prioritization.signals.store import Signals
from prioritization.signals.views import VIEWS

_SUBJECT, _PHOTOS = "garments", 400
_USUAL = (5000, 100_000, 1000)  # labels, images, classes
_SIZES = (_USUAL, (500, 100_000, 1000), (5000, 10_000, 1000), (5000, 100_000, 100))
_CONTENDERS, _WIDTHS = 20, {"embedding": 384, "hidden_sketch": 128}


def costs(plan: Plan, images: Path) -> Tables:
    def measured(measure: Callable[..., Arrays], *arguments: int) -> Arrays:
        key = (fingerprint(f"{__name__}:{measure.__name__}"), machine(), arguments)
        return cached("times/auto", key, partial(measure, *arguments), again=plan.retime)

    times = measured(_signals)
    parts = {"The first pass and the probe": times["stages"], "The encoder": times["encoder"]}
    parts["All"] = times["stages"] + times["encoder"]
    passes = [[title, f"{seconds / times['bare']:.1f}"] for title, seconds in parts.items()]
    seconds = [measured(_retrain, *sizes)["seconds"] for sizes in _SIZES]
    retrains = [
        [*(f"{size:,}" for size in sizes), f"{each:.1f} s", f"{each / seconds[0]:.2f}"]
        for sizes, each in zip(_SIZES, seconds, strict=True)
    ]
    header = ["Labels", "Images", "Classes", "A retrain", "Against the first row"]
    signals = table(["On Garments", "Forward passes"], passes)
    return Tables(f"{signals}\n\n{table(header, retrains)}")


def _signals() -> Arrays:
    photos = list(labelled(_SUBJECT, "pool").images[:_PHOTOS])
    bare, stages = with_torch(time_stages, _SUBJECT, METHODS["auto"].stages, photos, FEW_MUTANTS)
    seconds = {"bare": bare, "stages": stages, "encoder": with_torch(_time_encoder, photos)}
    return {name: np.array(each) for name, each in seconds.items()}


def _time_encoder(photos: list[np.ndarray]) -> float:
    from prioritization.signals.encoder import Encoder

    encoder = Encoder()
    encoder.embed(photos[: encoder.batch_size])
    return timed(encoder.embed, photos)[0]


def _retrain(label_count: int, size: int, classes: int) -> Arrays:
    rng = np.random.default_rng(0)
    looks = {name: rng.standard_normal((classes, width)) for name, width in _WIDTHS.items()}
    truth, labels = rng.integers(classes, size=size), np.full(size, UNLABELLED)
    signals = spill(_generated(truth[rows], looks, rng) for rows in store.blocks(size))
    signals["look_alike"] = np.arange(size, dtype=np.int32)
    labels[:label_count] = truth[:label_count]
    return {"seconds": np.array(timed(loop.rank, "auto", signals, labels)[0])}


def _generated(truth: np.ndarray, looks: Signals, rng: np.random.Generator) -> Signals:
    """Every signal at its greatest width, from a model that is wrong on a fifth of the images."""

    def noise(*shape: int) -> np.ndarray:
        return rng.standard_normal((len(truth), *shape), np.float32)

    is_wrong = rng.random(len(truth)) < 0.2
    contenders = ((truth - is_wrong)[:, None] + np.arange(_CONTENDERS)) % len(looks["embedding"])
    contest = -np.sort(np.abs(noise(_CONTENDERS + 1)), axis=1) * np.where(is_wrong, 20, 40)[:, None]
    contest = (contest - contest[:, :1]).astype(np.float32)
    return {
        "predicted": contenders[:, 0].astype(np.int32),
        "confidence": 1 / np.exp(contest).sum(axis=1),
        "contenders": contenders.astype(np.int32),
        "contest": contest,
        "probe_contests": (contest[:, None] + noise(len(VIEWS), _CONTENDERS + 1)).astype("f2"),
        "actgraph_sketch": noise(384),
        "actgraph_summary": noise(9),
        "appearance": noise(7),
        **{name: (x[truth] + 3 * noise(x.shape[1])).astype("f2") for name, x in looks.items()},
    }
