"""Whether a batch of images looks unlike earlier ones.

Every image gets some measures, such as its brightness and its distance from the earlier images. A
batch has changed if far more of it than of those lies at one end of a measure. A test for any
difference would flag every large batch, since no day is a random draw from the last month.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.special import betaln

from prioritization.images.thumbnails import SIDE
from prioritization.signals.store import Signals

SAMPLE = 2000  # the images that stand for a batch, and for all the earlier ones together
LEAST_EARLIER = 20
_SHARE_OF_ONE_BATCH = 100  # what an earlier batch gives to the sample, if the others can fill it
_ENDS = np.array([0.02, 0.1, 0.3])  # shares of the earlier images
_USUAL_ODDS = 2.5  # A batch may have this many times their odds of lying at an end.
_FALSE_ALARMS = 0.05  # for a batch that does
_SURELY_MORE = 0.001
_LEAST_DISTINCT = 50
_NEIGHBOURS = 5
_SHARPNESS = 3  # its column in the signal `appearance`
_UNSEEN, _UNSEEN_DISTANCE = 2, 0.02  # in grey levels, and between unit vectors
_UNSEEN_SHARPNESS = 0.05  # a logarithm


class Change(StrEnum):
    DARKER = "darker"
    BRIGHTER = "brighter"
    LESS_CONTRAST = "less_contrast"
    MORE_CONTRAST = "more_contrast"
    SMOOTHER = "smoother"
    BUSIER = "busier"
    BLURRED = "blurred"
    GRAINY = "grainy"
    OTHER_COLOURS = "other_colours"
    OTHER_SHAPES = "other_shapes"
    NEW_TO_THE_MODEL = "new_to_the_model"


class Images(NamedTuple):
    """One row an image, in random order."""

    thumbnails: np.ndarray  # of the type `THUMBNAIL`
    groups: np.ndarray  # Near-duplicates share a number.
    batches: np.ndarray  # So do the images of one batch.
    features: np.ndarray | None = None  # from `features_from`

    def rows(self, rows: np.ndarray) -> "Images":
        features = None if self.features is None else self.features[rows]
        return Images(self.thumbnails[rows], self.groups[rows], self.batches[rows], features)


@dataclass(frozen=True)
class Drift:
    changes: list[Change]  # the clearest first; empty if the batch looks like the earlier ones
    unfamiliar: np.ndarray  # rows of the batch that show them, the clearest first


class _Measure(NamedTuple):
    change: Change  # what a high value means
    values: np.ndarray  # of the earlier images, and then of the batch's
    unseen: float  # a difference too small to matter


def sample_of(batch: range) -> np.ndarray:
    """Some of its entries in a random order, which is the same at every call."""
    rng = np.random.default_rng(batch.start)
    return batch.start + rng.choice(len(batch), min(len(batch), SAMPLE), replace=False)


def earlier_sample(batches: Sequence[range]) -> tuple[np.ndarray, np.ndarray]:
    """Entries of the latest batches, as many of each as can be, and their batches' starts."""
    samples, places = [np.empty(0, np.int64)], 0
    for batch in reversed(batches):
        samples.append(sample_of(batch))
        if (places := places + min(len(batch), _SHARE_OF_ONE_BATCH)) >= SAMPLE:
            break
    turns = np.concatenate([np.arange(len(each)) for each in samples])
    entries = np.concatenate(samples)[np.argsort(turns, kind="stable")[:SAMPLE]]
    starts = np.array([batch.start for batch in batches], np.int64)
    return entries, starts[np.searchsorted(starts, entries, side="right") - 1]


def features_from(sketch: Signals) -> np.ndarray:
    """What scoring adds to a thumbnail: the image's sharpness, and then the model's view of it.

    The row of an image without a prediction is NaN.
    """
    columns = [sketch["appearance"][:, _SHARPNESS], sketch["hidden_sketch"]]
    return np.where(sketch["predicted"][:, None] < 0, np.nan, np.column_stack(columns))


def drift(earlier: Images, batch: Images) -> Drift | None:
    """None if there are too few images to tell. Features count only if both have them."""
    if len(earlier.groups) < LEAST_EARLIER or not len(batch.groups):
        return None
    # A burst counts once, unless nearly all images are near-duplicates, as a fixed camera's are.
    copies = -(-_LEAST_DISTINCT // len(np.unique(earlier.groups)))
    earlier, kept = earlier.rows(_distinct(earlier, copies)), _distinct(batch, copies)
    measures, known = list(_measures(earlier, batch.rows(kept))), len(earlier.groups)
    level = _FALSE_ALARMS / (len(measures) * len(_ENDS))
    chances = [_chance(each, earlier.batches) for each in measures]
    changed = [measures[n] for n in np.argsort(chances, kind="stable") if chances[n] < level]
    if not changed:
        return Drift([], kept[:0])
    strangeness = sum(_standardised(each.values, known, each.unseen) for each in changed)
    order = np.argsort(-np.asarray(strangeness)[known:], kind="stable")
    return Drift(list(dict.fromkeys(each.change for each in changed)), kept[order])


def _distinct(images: Images, copies: int) -> np.ndarray:
    """The rows that are left when each batch keeps this many of each group."""
    order = np.lexsort((images.groups, images.batches))
    groups, batches = images.groups[order], images.batches[order]
    is_kept = np.ones(len(order), bool)
    is_kept[copies:] = (groups[copies:] != groups[:-copies]) | (
        batches[copies:] != batches[:-copies]
    )
    return np.sort(order[is_kept])


def _measures(earlier: Images, batch: Images) -> Iterator[_Measure]:
    thumbnails, known = np.concatenate([earlier.thumbnails, batch.thumbnails]), len(earlier.groups)
    grey = thumbnails["grey"].astype(np.float32)
    brightness, contrast = grey.mean(axis=(1, 2)), grey.std(axis=(1, 2))
    slope = sum(np.abs(np.diff(grey, axis=axis)).mean(axis=(1, 2)) for axis in (1, 2))
    red, green, blue = thumbnails["colour"].T * (128 / (brightness + 16))
    tints = (red - green, blue - (red + green) / 2)
    for low, high, values in (
        (Change.DARKER, Change.BRIGHTER, brightness),
        (Change.DARKER, Change.BRIGHTER, np.quantile(grey, 0.95, axis=(1, 2))),
        (Change.LESS_CONTRAST, Change.MORE_CONTRAST, 128 * contrast / (brightness + 16)),
        (Change.SMOOTHER, Change.BUSIER, 100 * slope / (contrast + _UNSEEN)),
        *((Change.OTHER_COLOURS, Change.OTHER_COLOURS, x) for x in (*tints, np.hypot(*tints))),
    ):
        yield _Measure(low, -values, _UNSEEN)
        yield _Measure(high, values, _UNSEEN)
    coarse = grey.reshape(-1, SIDE // 2, 2, SIDE // 2, 2).mean(axis=(2, 4)).reshape(len(grey), -1)
    shapes = (coarse - brightness[:, None]) / (contrast[:, None] + _UNSEEN) / (SIDE // 2)
    yield _Measure(Change.OTHER_SHAPES, _distances(shapes, known), _UNSEEN_DISTANCE)
    if earlier.features is None or batch.features is None:
        return
    features = np.concatenate([earlier.features, batch.features], dtype=np.float32)
    is_given = np.asarray(np.isfinite(features).all(axis=1))
    if (given := int(is_given[:known].sum())) < LEAST_EARLIER:
        return
    sharpness, hidden = features[is_given, 0], features[is_given, 1:]
    for change, found, unseen in (
        (Change.BLURRED, -sharpness, _UNSEEN_SHARPNESS),
        (Change.GRAINY, sharpness, _UNSEEN_SHARPNESS),
        (Change.NEW_TO_THE_MODEL, _distances(hidden, given), _UNSEEN_DISTANCE),
    ):
        values = np.full(len(features), np.median(found[:given]))
        values[is_given] = found
        # Earlier images without features repeat the others', which keeps the spread.
        values[:known][~is_given[:known]] = np.resize(found[:given], known - given)
        yield _Measure(change, values, unseen)


def _distances(points: np.ndarray, known: int) -> np.ndarray:
    """From each point to one of its nearest among the first `known`, itself left out."""
    lengths = (points**2).sum(axis=1)
    squares = points @ (-2 * points[:known].T)
    squares += lengths[:known]
    np.fill_diagonal(squares[:known], np.inf)
    squares.partition(_NEIGHBOURS - 1, axis=1)
    return np.sqrt((squares[:, _NEIGHBOURS - 1] + lengths).clip(0))


def _chance(measure: _Measure, batches: np.ndarray) -> float:
    """That an ordinary batch has as many images at the high end. The least over the ends."""
    known = len(batches)
    cuts = np.sort(measure.values[:known])[-1 - (_ENDS * (known - 1)).astype(int)] + measure.unseen
    least = 1.0
    for end, cut in zip(_ENDS, cuts, strict=True):
        before, now = np.split(measure.values > cut, [known])
        usual = known * _USUAL_ODDS * end / (1 - end + _USUAL_ODDS * end)
        if now.sum() * known <= usual * len(now):
            continue
        chance = _at_least(now.sum(), len(now), usual, known)
        _, own, sizes = np.unique(batches, return_inverse=True, return_counts=True)
        # It is no news if an earlier batch stood out there, and this one does so no more.
        if chance < min(least, _FALSE_ALARMS) and not any(
            _at_least(count, size, usual, known) < _FALSE_ALARMS / len(sizes)
            and _at_least(now.sum(), len(now), count, size) > _SURELY_MORE
            for count, size in zip(np.bincount(own, before).astype(int), sizes, strict=True)
        ):
            least = chance
    return least


def _at_least(count: int, size: int, seen: float, among: int) -> float:
    """The chance of `count` or more in `size`, where `seen` were found `among` other images.

    It is the beta-binomial distribution's tail.
    """
    more, hits, misses = np.arange(count, size + 1), seen + 1, among - seen + 1
    ways = -np.log(size + 1) - betaln(more + 1, size - more + 1)
    return np.exp(ways + betaln(more + hits, size - more + misses) - betaln(hits, misses)).sum()


def _standardised(values: np.ndarray, known: int, unseen: float) -> np.ndarray:
    return (values - np.median(values[:known])) / (values[:known].std() + unseen)
