"""The ranking methods on offer. `prioritization.loop` runs them."""

from dataclasses import dataclass
from typing import Final

from prioritization.errors import InputError


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    description: str
    stages: tuple[str, ...]  # the stages of signals that it uses, in the order to compute them
    learns: bool  # new labels change its ranking
    needs_labels: bool  # without labels, DeepGini stands in


METHODS: Final[dict[str, Method]] = {
    method.name: method
    for method in (
        Method(
            "auto",
            "Auto",
            "Weighs confidence, probes, an encoder and ActGraph features. Needs no labels, "
            "and learns from every one.",
            stages=("sketch", "probes"),
            learns=True,
            needs_labels=False,
        ),
        Method(
            "actgraph",
            "ActGraph",
            "XGBoost on ActGraph features, as published. Best with a reference set.",
            stages=("forward",),
            learns=True,
            needs_labels=True,
        ),
        Method(
            "deepgini",
            "DeepGini",
            "The least confident predictions first.",
            stages=("forward",),
            learns=False,
            needs_labels=False,
        ),
        Method(
            "mcp",
            "MCP",
            "The closest call between each pair of classes, in turn.",
            stages=("forward",),
            learns=False,
            needs_labels=False,
        ),
        Method(
            "dsa",
            "DSA",
            "The activations farthest from those of right predictions. Needs a reference set.",
            stages=("forward",),
            learns=True,
            needs_labels=True,
        ),
        Method(
            "act",
            "Act",
            "XGBoost on the softmax and the last hidden layer. Best with a reference set.",
            stages=("forward",),
            learns=True,
            needs_labels=True,
        ),
        Method(
            "prima",
            "PRIMA",
            "XGBoost on how mutated images and weights change the output. Slow: 90 passes by "
            "default. Best with a reference set.",
            stages=("forward", "mutants"),
            learns=True,
            needs_labels=True,
        ),
        Method(
            "random",
            "Random",
            "A shuffled order, as a baseline.",
            stages=("forward",),
            learns=False,
            needs_labels=False,
        ),
    )
}
DEFAULT_METHOD: Final = "auto"
# The stage whose signals a later stage reads.
BUILDS_ON: Final = {"probes": "sketch", "mutants": "forward"}


def get_method(name: str) -> Method:
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose one of: {', '.join(METHODS)}.")
    return METHODS[name]


def refuse_for_table(method: Method, *, has_scores: bool, has_confidence: bool) -> None:
    """Unless the method can rank a table of predictions that gives this much."""
    lacking = None
    if method.needs_labels:
        lacking = "the model's weights"
    elif method.name == "mcp" and not has_scores:
        lacking = "each class's score"
    elif method.name == "deepgini" and not has_confidence:
        lacking = "a confidence"
    if lacking:
        raise InputError(
            f"{method.title} needs {lacking}, which this table of predictions lacks. Choose Auto."
        )
