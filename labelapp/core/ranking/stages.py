"""The names under which shards are stored. A name holds every option that changes its signals."""

from labelapp.core.classifiers.models import Revision
from labelapp.core.ranking.models import Queue
from prioritization.classifiers.spec import Spec
from prioritization.ranking.methods import get_method

# The predicted class and nothing else: what a model gives as another's peer.
PREDICTED = "predicted"
MUTANT_COUNTS = ("input_mutants", "model_mutants")


def stages_of(queue: Queue, revision: Revision) -> list[str]:
    if revision.model.is_table:  # Every later stage runs the model on changed images.
        return list(get_method(queue.method).stages[:1])
    spec = Spec.parse(revision.spec | queue.mutant_counts)
    mutants = f"mutants:{spec.input_mutants}:{spec.model_mutants}"
    return [mutants if stage == "mutants" else stage for stage in get_method(queue.method).stages]


def split_stage(stored: str) -> tuple[str, dict[str, int]]:
    """The library's name for the stage, and the spec's keys to run it with."""
    name, *counts = stored.split(":")
    return name, dict(zip(MUTANT_COUNTS, map(int, counts), strict=False))
