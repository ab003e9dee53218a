"""Plants altered copies among real images, and judges the pairs that are listed."""

import io
import time
from collections.abc import Callable
from functools import partial
from itertools import chain, islice

import numpy as np
from PIL import Image

from benchmarks.common.data import HALVES
from benchmarks.common.tables import table
from benchmarks.ranking.datasets import labelled
from prioritization.duplicates.copies import as_set, copies
from prioritization.duplicates.groups import Membership, memberships
from prioritization.duplicates.search import Finder
from prioritization.images.thumbnails import as_array, thumbnail

SETS = {"garments": "Garments", "cells": "Solar cells", "cifar10": "CIFAR-10", "mnist": "MNIST"}
COPIES, MOST_IMAGES = 300, 2500
LEAST_SHARE, MISSED = 0.95, "(missed)"
_PHOTOS, _BEYOND_LIGHT = ("garments", "cells"), "Cropped more"
_SMALL, _IMPORT_BATCH = 64, 1024
_TIMED = (10_000, 100_000)


def _resized(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    factor = 2 if picture.width < _SMALL else 0.5
    return picture.resize([round(factor * side) for side in picture.size])


def _recompressed(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    picture.save(file := io.BytesIO(), "JPEG", quality=75 if picture.width < _SMALL else 30)
    return Image.open(file)


def _cropped(picture: Image.Image, rng: np.random.Generator, most: float = 0.06) -> Image.Image:
    left, top, right, bottom = np.rint(rng.uniform(0, most, 4) * (2 * picture.size))
    return picture.crop((left, top, picture.width - right, picture.height - bottom))


_CHANGES: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "Same pixels": lambda picture, rng: picture,
    "Resized": _resized,
    "Recompressed": _recompressed,
    "Cropped": _cropped,
    _BEYOND_LIGHT: partial(_cropped, most=0.1),
}


def copies_table(half: str) -> str:
    about = ["Images", "Held out", "Other pairs"]
    found = table([*about, *_CHANGES], [_row(name, half) for name in SETS])
    times = " and ".join(f"{seconds_to_group(count):.1f} s for {count:,}" for count in _TIMED)
    return f"{found}\n\nThumbnails and the search add {times} images to an import, on one core."


def _row(name: str, half: str) -> list[str]:
    images = [each.squeeze() for each in labelled(name, half).images[:MOST_IMAGES]]
    rng, thumbnails, cells = np.random.default_rng(0), as_array(map(thumbnail, images)), []
    for title, change in _CHANGES.items():
        made = (np.asarray(change(Image.fromarray(each), rng)) for each in images[:COPIES])
        # Shuffled, so that a copy comes before its original as often as after it.
        order = rng.permutation(len(images) + COPIES)
        pool = np.concatenate([thumbnails, as_array(map(thumbnail, made))])[order]
        listed, origins = copies(as_set(_grouped(name, pool))), order % len(images)
        is_true = origins[listed.rows] == origins[listed.others]
        found, true = is_true.sum() / COPIES, is_true.mean()
        misses = min(found, true) < LEAST_SHARE and name in _PHOTOS and title != _BEYOND_LIGHT
        cells.append(f"{found:.1%} / {true:.1%}" + f" {MISSED}" * int(misses))
    alone = _grouped(name, thumbnails)
    return [
        f"{SETS[name]}, {len(images):,}",
        f"{np.mean([each.is_held_out for each in alone]):.1%}",
        str(len(copies(as_set(alone)).rows)),
        *cells,
    ]


def _grouped(name: str, thumbnails: np.ndarray) -> list[Membership]:
    with Finder() as finder:
        return memberships(finder, [], thumbnails, [f"{name} {n}" for n in range(len(thumbnails))])


def seconds_to_group(count: int) -> float:
    """Of CPU time, for CIFAR's test images in all eight orientations, in an import's batches."""
    images = np.concatenate(
        [labelled(name, half).images for name in ("cifar10", "cifar100") for half in HALVES]
    )
    turned = (
        np.rot90(each, turns, (1, 2)) for each in (images, images[:, ::-1]) for turns in range(4)
    )
    pictures, began = islice(chain.from_iterable(turned), count), time.process_time()
    with Finder() as finder:
        while len(batch := as_array(map(thumbnail, islice(pictures, _IMPORT_BATCH)))):
            finder.find(batch)
            finder.add(batch)
    return time.process_time() - began
