"""The usual normalisations, and which of them some labels speak for. Free of torch and onnx."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy  # loads scipy.stats, which is slow, on first use

from prioritization.classifiers import gains
from prioritization.classifiers.preprocessing import normalisation
from prioritization.classifiers.spec import Spec
from prioritization.labels import is_bug

CURRENT = "current"  # Stands beside the presets' names for the spec as it is.

_KEYS = ("scale", "mean", "std", "channel_order")
_SIGNIFICANCE = 0.01
_LEAST_GAIN = 0.02
# Any change to the input mends a share of the images that were picked as likely mistakes.
LEAST_ACCURACY_ON_RANKED = 0.7


@dataclass(frozen=True)
class Preset:
    name: str
    scale: float
    mean: tuple[float, ...]
    std: tuple[float, ...]
    channel_order: str = "RGB"

    def applied_to(self, spec: Spec) -> Spec:
        return replace(
            spec, scale=self.scale, mean=self.mean, std=self.std, channel_order=self.channel_order
        )

    def keys_for(self, spec: Spec) -> dict[str, Any]:
        """The spec's keys that apply it: none if it is in force already."""
        changed = self.applied_to(spec)
        keys = () if same_normalisation(changed, spec) else _KEYS
        return {key: changed.to_dict()[key] for key in keys}


_IN_RGB = (
    Preset("0-1", 255, (0,), (1,)),
    Preset("0-255", 1, (0,), (1,)),
    Preset("ImageNet", 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    Preset("-1 to 1", 255, (0.5,), (0.5,)),
)


def presets_for(channels: int, *, normalises: bool = True) -> dict[str, Preset]:
    """By name. A model that takes uint8 pixels, and so is not normalised, has only 0-255."""
    presets = [each for each in _IN_RGB if normalises or each.scale == 1]
    if channels == 1:
        presets = [replace(x, mean=for_grey(x.mean), std=for_grey(x.std)) for x in presets]
    else:
        presets += [
            Preset(f"{x.name}, BGR", x.scale, x.mean[::-1], x.std[::-1], "BGR") for x in presets
        ]
    return {preset.name: preset for preset in presets}


def for_grey(values: tuple[float, ...]) -> tuple[float]:
    return (round(sum(values) / len(values), 3),)


def same_normalisation(one: Spec, other: Spec) -> bool:
    return one.channel_order == other.channel_order and np.allclose(
        normalisation(one, 3), normalisation(other, 3)
    )


def accuracies(predictions: Mapping[str, np.ndarray], labels: np.ndarray) -> dict[str, float]:
    """From `preview.predict_with_presets`, on the images that have a class as their label."""
    hits = _hits(predictions, labels)
    return {name: float(each.mean()) for name, each in hits.items() if len(each)}


def recommend(
    predictions: Mapping[str, np.ndarray], labels: np.ndarray, *, ranked: bool = False
) -> str | None:
    """The name of the best preset, if it is clearly better than the current spec.

    None also while the labels leave open that another preset is better still. Set
    `ranked` if the labels came from the head of a queue that used the current spec.
    """
    hits = _hits(predictions, labels)
    current = hits.pop(CURRENT)
    best = max(hits, key=lambda name: hits[name].sum())
    won, lost = int((hits[best] & ~current).sum()), int((current & ~hits[best]).sum())
    if won - lost <= _LEAST_GAIN * len(current):
        return None
    if ranked and hits[best].mean() < LEAST_ACCURACY_ON_RANKED:
        return None
    # A sign test on the images where the two differ, corrected for the choice of the best.
    chance = scipy.stats.binomtest(won, won + lost, alternative="greater").pvalue * len(hits)
    if chance >= _SIGNIFICANCE:
        return None
    wins, place = gains.wins_of(np.stack(list(hits.values()))), list(hits).index(best)
    apart = gains.disagreement_of(np.stack([predictions[name] for name in hits]))
    is_rival = gains.chance_of_gain(0.5, apart, wins, gains.TOLERANCE) > gains.NO_RIVAL
    return None if (is_rival & (wins + wins.T < gains.ENOUGH_TOSSES))[:, place].any() else best


def _hits(predictions: Mapping[str, np.ndarray], labels: np.ndarray) -> dict[str, np.ndarray]:
    labels = np.asarray(labels)
    return {
        name: ~is_bug(labels, np.asarray(each))[labels >= 0] for name, each in predictions.items()
    }
