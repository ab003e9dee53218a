"""The 1,000 classes of ImageNet-1k, in the order of a pretrained model's outputs."""

from functools import cache
from importlib.resources import files
from typing import NamedTuple


class Synset(NamedTuple):
    id: str  # WordNet's, such as n01440764
    name: str  # all its synonyms, such as "tench, Tinca tinca"


@cache
def imagenet_synsets() -> tuple[Synset, ...]:
    lines = files("prioritization").joinpath("imagenet.txt").read_text("utf-8").splitlines()
    return tuple(Synset(*line.split(" ", 1)) for line in lines if not line.startswith("#"))
