"""A project's classes, by id and by name."""

import contextlib
import unicodedata
from collections.abc import Sequence

from labelapp.base.errors import clean_name
from labelapp.core.projects.models import Category, FormerName
from prioritization.classnames import NONE_OF_THESE, match_class
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, NO_PREDICTION, NO_PREDICTION_NAME

# Offers and suite runs store "none of these" as this id, and the suites' API shows it.
STORED_NO_CLASS = 0


def clean_class_name(name: str) -> str:
    name = unicodedata.normalize("NFC", clean_name(name, "A class name"))
    if " ".join(name.split()).casefold() == NONE_OF_THESE:
        raise InputError(f"{NONE_OF_THESE!r} is an answer of its own and cannot name a class.")
    return name


def class_names(project_id: int) -> dict[int, str]:
    """Names by class id, in the project's order."""
    return dict(Category.objects.filter(project_id=project_id).values_list("id", "name"))


def label_names(project_id: int, no_class: int = NO_CLASS) -> dict[int, str]:
    """Whatever a label or a prediction can be. "None of these" has the id `no_class`."""
    return class_names(project_id) | {no_class: NONE_OF_THESE, NO_PREDICTION: NO_PREDICTION_NAME}


def class_ids(project_id: int, names: Sequence[str]) -> list[int]:
    """A class also answers to its former names, where no other class could be meant."""
    current = {name: pk for pk, name in class_names(project_id).items()}
    known = current
    if any(name not in current for name in names):
        former = FormerName.objects.filter(category__project_id=project_id)
        known = dict(former.values_list("name", "category")) | current
    return [known[name] if name in known else _loosely(name, current, known) for name in names]


def _loosely(name: str, current: dict[str, int], known: dict[str, int]) -> int:
    try:
        return list(current.values())[match_class(name, list(current))]
    except InputError:
        with contextlib.suppress(InputError):
            return list(known.values())[match_class(name, list(known))]
        raise
