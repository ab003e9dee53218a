"""One-line refusals of what a table of predictions cannot do."""

from labelapp.core.classifiers.models import ModelVersion
from prioritization.errors import InputError
from prioritization.ranking.methods import get_method, refuse_for_table


def require_weights(model: ModelVersion, what: str) -> None:
    if model.is_table:
        raise InputError(
            f"{what} needs the model's weights, and {model.title} is a table of predictions."
        )


def require_method(model: ModelVersion, method: str) -> None:
    """As far as is known: a table that is still being read may give everything."""
    if model.is_table:
        revision = model.revision
        refuse_for_table(
            get_method(method),
            has_scores=not revision or revision.has_scores,
            has_confidence=not revision or revision.description["has_confidence"],
        )


def can_rank(model: ModelVersion, method: str) -> bool:
    try:
        require_method(model, method)
    except InputError:
        return False
    return True
