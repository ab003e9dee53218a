"""All that is known about the presets on one pool, in a form to store. Free of torch and onnx."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from prioritization.classifiers.clues import LEAST_IMAGES, Outputs, batch_clues, sample_clues, score
from prioritization.classifiers.presets import CURRENT
from prioritization.labels import NO_PREDICTION

BATCH = 32  # Some clues compare the images of a batch, so their weights depend on its size.


@dataclass(frozen=True)
class Trial:
    """A model's run on N images. CURRENT comes first in each mapping."""

    predictions: dict[str, np.ndarray]  # (N,) under each preset
    contenders: np.ndarray  # (N, 2): the likeliest classes under the spec as it is
    clue_sums: dict[str, dict[str, float]]  # by preset: `batch_clues`, times the batches' lengths

    @classmethod
    def of(cls, outputs: Mapping[str, Outputs], *, clues: bool = True) -> "Trial":
        """From one batch."""
        predictions, sums = {}, {}
        for name, each in outputs.items():
            is_finite = np.isfinite(each.logits).all(axis=1)
            predictions[name] = np.where(is_finite, each.logits.argmax(axis=1), NO_PREDICTION)
            found = batch_clues(each) if clues else {}
            sums[name] = {clue: value * len(is_finite) for clue, value in found.items()}
        return cls(predictions, np.argsort(-outputs[CURRENT].logits, kind="stable")[:, :2], sums)

    @classmethod
    def joined(cls, parts: Sequence["Trial"]) -> "Trial":
        first = parts[0]
        return cls(
            {x: np.concatenate([part.predictions[x] for part in parts]) for x in first.predictions},
            np.concatenate([part.contenders for part in parts]),
            {
                name: {x: sum(part.clue_sums[name].get(x, 0) for part in parts) for x in sums}
                for name, sums in first.clue_sums.items()
            },
        )

    def __len__(self) -> int:
        return len(self.contenders)

    def under(self, preset: str) -> np.ndarray:
        """Also for a preset that is in force, and so was not run apart."""
        return self.predictions.get(preset, self.predictions[CURRENT])

    def commonest(self, preset: str) -> tuple[int, float]:
        """The most frequent prediction, which may be NO_PREDICTION, and its share."""
        classes, counts = np.unique(self.under(preset), return_counts=True)
        return int(classes[counts.argmax()]), float(counts.max() / counts.sum())

    def clues(self, class_count: int, neighbours: np.ndarray | None) -> list[dict[str, float]]:
        """Every clue, for each preset in turn."""
        return [
            {clue: total / len(self) for clue, total in self.clue_sums[name].items()}
            | sample_clues(predicted, class_count, neighbours)
            for name, predicted in self.predictions.items()
        ]

    def to_json(self) -> dict[str, Any]:
        """With the presets in a list, as a database may reorder a mapping."""
        presets = [[name, x.tolist(), self.clue_sums[name]] for name, x in self.predictions.items()]
        return {"presets": presets, "contenders": self.contenders.tolist()}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Trial":
        return cls(
            {name: np.array(predicted) for name, predicted, _ in stored["presets"]},
            np.array(stored["contenders"]),
            {name: sums for name, _, sums in stored["presets"]},
        )


@dataclass(frozen=True)
class Evidence:
    """The first `sampled` of its N images are a random sample, in random order.

    The others are there for their labels.
    """

    names: list[str]  # CURRENT, and then the presets that differ from it
    class_count: int
    predictions: np.ndarray  # (presets, N)
    sampled: int
    scores: np.ndarray  # of the clues, for each preset
    clues_used: list[str]  # none if the sample is too small
    labels: np.ndarray  # (N,)
    is_fair: np.ndarray  # (N,): the image was not chosen as a likely mistake

    @classmethod
    def of(
        cls,
        sample: Trial,
        others: Trial | None,
        labels: np.ndarray,
        is_fair: np.ndarray,
        *,
        class_count: int,
        neighbours: np.ndarray | None = None,
    ) -> "Evidence":
        """`neighbours` are those of the sample's images, from `clues.nearest_neighbours`."""
        names = list(sample.predictions)
        clues: list[dict[str, float]] = [{} for _ in names]
        if len(sample) >= LEAST_IMAGES:
            clues = sample.clues(class_count, neighbours)
        whole = Trial.joined([sample, others]) if others else sample
        predictions = np.stack(list(whole.predictions.values()))
        scores = np.array([score(each, len(sample)) for each in clues])
        used = list(clues[0])
        return cls(names, class_count, predictions, len(sample), scores, used, labels, is_fair)

    def with_order(self, order: Sequence[int]) -> "Evidence":
        """As if the classes were in a `suggested_order`. Else a ruinous preset wins by chance."""
        outputs = np.argsort(order)[self.labels.clip(min=0)]
        return replace(self, labels=np.where(self.labels >= 0, outputs, self.labels))

    def to_json(self) -> dict[str, Any]:
        return {each.name: np.asarray(getattr(self, each.name)).tolist() for each in fields(self)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Evidence":
        arrays = ("predictions", "scores", "labels", "is_fair")
        values: dict[str, Any] = {**stored, **{name: np.array(stored[name]) for name in arrays}}
        return cls(**values)
