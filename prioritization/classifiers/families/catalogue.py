"""Which models are built in, how to recognise their weights, and how to prepare their images.

catalogue.csv holds what the libraries say of each: `scripts/check-timm` compares the two, and
compares every model's logits. A name with a tag has a row only where its preprocessing differs.
"""

import csv
import functools
import re
import zlib
from importlib import resources
from typing import NamedTuple

from torch import nn

from prioritization.classifiers.families.building import Builder
from prioritization.classifiers.families.classic import densenet, resnet, vgg
from prioritization.classifiers.families.convnext import convnext
from prioritization.classifiers.families.mobile import mobile
from prioritization.classifiers.families.vit import vit
from prioritization.classifiers.spec import Spec
from prioritization.classifiers.weight_files import Tensors

_FAMILIES = {
    "resne": resnet,
    "densenet": densenet,
    "vgg": vgg,
    "mobilenet|efficientnet": mobile,
    "convnext": convnext,
    "vit|deit": vit,
}
_HEAD = re.compile(r"(fc|classifier|heads?|head_dist)\.")
# The files that torchvision publishes keep older names, which it changes as it loads them.
_OLD_NAMES = {
    r"(denselayer\d+\.(?:norm|conv))\.([12])\.": r"\1\2.",
    r"\.mlp\.linear_1\.": ".mlp.0.",
    r"\.mlp\.linear_2\.": ".mlp.3.",
}


class Entry(NamedTuple):
    fingerprint: str
    spec: Spec


@functools.cache
def entries() -> dict[str, Entry]:
    def numbers(text: str) -> float | list[float]:
        values = [float(each) for each in text.split()]
        return values if len(values) > 1 else values[0]

    table = resources.files(__package__).joinpath("catalogue.csv").read_text("utf-8")
    found = {}
    for row in csv.DictReader(table.splitlines()):
        keys = {key: numbers(row[key]) for key in ("resize", "crop", "mean", "std")}
        spec = Spec.parse(keys | {"resample": row["resample"]})
        found[row["architecture"]] = Entry(row["fingerprint"], spec)
    return found


def entry_of(architecture: str) -> Entry | None:
    return entries().get(architecture) or entries().get(_untagged(architecture))


def fingerprint(tensors: Tensors) -> str:
    """Of the names and shapes, less what fine-tuning changes: classes, channels and image size."""
    parts = []
    for name, tensor in _with_present_names(tensors).items():
        if not _HEAD.match(name):
            shape = list(tensor.shape)
            if tensor.ndim == 3 or (tensor.ndim == 4 and shape[1] == 3):  # Positions, or colours.
                shape[1] = 1
            parts.append(f"{name}{shape}")
    return f"{zlib.crc32(' '.join(sorted(parts)).encode(errors='replace')):08x}"


def recognised(tensors: Tensors) -> list[str]:
    """The models with these tensors. Where both libraries have the same one, torchvision's."""
    wanted = fingerprint(tensors)
    names = [x for x, entry in entries().items() if entry.fingerprint == wanted and "." not in x]
    return [name for name in names if name.startswith("torchvision:")] or names


def build(architecture: str, tensors: Tensors) -> nn.Module:
    """For an architecture that has an entry."""
    name = _untagged(architecture)
    family = next(each for pattern, each in _FAMILIES.items() if re.search(pattern, name))
    builder = Builder(_with_present_names(tensors), name)
    if fingerprint(tensors) != entries()[name].fingerprint:
        others = " or ".join(recognised(tensors))
        raise builder.misfit(f"they fit {others}" if others else "their names or shapes differ")
    return builder.finish(family(builder))


def _untagged(architecture: str) -> str:
    return architecture.partition(".")[0]


def _with_present_names(tensors: Tensors) -> Tensors:
    for old, new in _OLD_NAMES.items():
        tensors = {re.sub(old, new, name): tensor for name, tensor in tensors.items()}
    return {name: x for name, x in tensors.items() if not name.endswith("num_batches_tracked")}
