"""Why a model has no network."""

from contextlib import AbstractContextManager

from prioritization.classifiers.failures import as_input_error
from prioritization.errors import InputError

MAX_WEIGHTS = 100_000_000  # Of 12 bytes each.


class Obstacle(InputError):
    """Its text is a sentence for the user."""


def unsupported(what: str) -> Obstacle:
    return Obstacle(f"The verifier does not support {what}.")


def check_size(weights: int) -> None:
    if weights > MAX_WEIGHTS:
        raise Obstacle(
            f"The model is too large to verify: unrolled, it has about {weights:,} connections "
            f"or more, and the limit is {MAX_WEIGHTS:,}."
        )


def reading_graph() -> AbstractContextManager[None]:
    """Runtimes accept graphs that break any assumption, such as ones with empty tensors."""
    return as_input_error(
        "The verifier cannot read this graph", "Simplify it, and export it again."
    )
