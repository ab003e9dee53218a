"""Plants altered copies among real images, and counts those that are found."""

import io
import time
from collections.abc import Callable
from itertools import chain, islice

import numpy as np
from PIL import Image

from benchmarks.common.data import HALVES
from benchmarks.common.tables import table
from benchmarks.ranking.datasets import labelled
from prioritization.duplicates.groups import memberships
from prioritization.duplicates.search import Finder
from prioritization.images.thumbnails import as_array, thumbnail

SETS = {"garments": "Garments", "cells": "Solar cells", "cifar10": "CIFAR-10", "mnist": "MNIST"}
COPIES = 300
_SMALL, _IMPORT_BATCH = 64, 1024
_TIMED = (10_000, 100_000)


def _resized(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    factor = 2 if picture.width < _SMALL else 0.5
    return picture.resize([round(factor * side) for side in picture.size])


def _recompressed(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    picture.save(file := io.BytesIO(), "JPEG", quality=75 if picture.width < _SMALL else 30)
    return Image.open(file)


def _cropped(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top, right, bottom = np.rint(rng.uniform(0, 0.06, 4) * (2 * picture.size))
    return picture.crop((left, top, picture.width - right, picture.height - bottom))


_CHANGES: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "Resized": _resized,
    "Recompressed": _recompressed,
    "Cropped": _cropped,
}


def copies_table(half: str) -> str:
    about = ["Images", "Held out", "Joined a group", "Largest group"]
    found = table([*about, *_CHANGES], [_row(name, half) for name in SETS])
    times = " and ".join(f"{seconds_to_group(count):.1f} s for {count:,}" for count in _TIMED)
    return f"{found}\n\nThumbnails and the search add {times} images to an import, on one core."


def _row(name: str, half: str) -> list[str]:
    images, rng = [each.squeeze() for each in labelled(name, half).images], np.random.default_rng(0)
    thumbnails, shares = as_array(map(thumbnail, images)), []
    with Finder() as finder:
        found = memberships(finder, [], thumbnails, [f"{name} {n}" for n in range(len(images))])
        groups = [each.group for each in found]
        finder.add(thumbnails)
        for change in _CHANGES.values():
            made = (np.asarray(change(Image.fromarray(each), rng)) for each in images[:COPIES])
            names = [f"copy {n}" for n in range(COPIES)]
            copies = memberships(finder, groups, as_array(map(thumbnail, made)), names)
            shares.append(np.mean([each.group == groups[n] for n, each in enumerate(copies)]))
    sizes = np.unique(groups, return_counts=True)[1]
    return [
        f"{SETS[name]}, {len(images):,}",
        f"{np.mean([each.is_held_out for each in found]):.1%}",
        f"{1 - len(sizes) / len(images):.1%}",
        str(sizes.max()),
        *(f"{each:.0%}" for each in shares),
    ]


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
