"""The three photo models, as their stored heads on the last hidden layer that they share."""

import json
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from benchmarks.common.data import data_folder
from benchmarks.ranking.embeddings import embeddings
from benchmarks.themes.plants import photos
from prioritization.signals.store import Signals

# The photo set, and the column that the model predicts.
SUBJECTS = {
    "garments": ("clothing", "garment"),
    "groups": ("clothing", "group"),
    "cells": ("cells", "state"),
}
_NEVER_SEEN = {"groups": ["shirt", "skirt"]}


class Part(NamedTuple):
    images: np.ndarray
    truth: np.ndarray
    hidden: np.ndarray
    logits: np.ndarray
    signals: Signals  # those of the "sketch" stage, but for ActGraph's

    def embedded(self) -> Signals:
        return self.signals | {"embedding": embeddings(self.images)}


@cache
def part(subject: str, half: str) -> Part:
    """`half` may also be "train"."""
    (name, column), stem = SUBJECTS[subject], data_folder() / "photos" / subject
    images, columns, seen = photos(name, half)
    classes = json.loads(stem.with_suffix(".json").read_text("utf-8"))["classes"]
    with np.load(stem.with_suffix(".npz")) as head:
        logits = (seen["hidden"] @ head["weight"].T + head["bias"]).astype(np.float32)
    contenders = np.argsort(-logits, axis=1).astype(np.int32)
    contest = np.take_along_axis(logits, contenders, axis=1) - logits.max(axis=1, keepdims=True)
    signals = {key: values for key, values in seen.items() if key != "hidden"} | {
        "predicted": contenders[:, 0],
        "confidence": softmax(contest, axis=1)[:, 0],
        "contenders": contenders,
        "contest": contest,
    }
    truth = np.array([classes.index(each) for each in columns[column]])
    return Part(images, truth, seen["hidden"], logits, signals)


def training_set(subject: str) -> tuple[np.ndarray, np.ndarray]:
    """The hidden layer and the class of each image that the head was fitted to."""
    whole = part(subject, "train")
    is_seen = np.ones(len(whole.truth), bool)
    if subject in _NEVER_SEEN:
        is_seen = ~np.isin(photos("clothing", "train").columns["garment"], _NEVER_SEEN[subject])
    return whole.hidden[is_seen], whole.truth[is_seen]
