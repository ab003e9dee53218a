"""A project's classes, by id and by name."""

import contextlib
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial

from labelapp.base.errors import clean_name
from labelapp.base.invisible import as_seen
from labelapp.base.transactions import do_outside
from labelapp.core.projects.models import Category, DeletedName, FormerName, Project
from prioritization.characters import UNSTORABLE
from prioritization.classnames import NONE_OF_THESE, indexed, match_class
from prioritization.errors import InputError
from prioritization.labels import NO_CLASS, NO_PREDICTION, NO_PREDICTION_NAME

# Offers and suite runs store "none of these" as this id, and the suites' API shows it.
STORED_NO_CLASS = 0
MAX_CLASSES = 50_000


def clean_class_name(name: str) -> str:
    name = unicodedata.normalize("NFC", clean_name(name, "A class name"))
    if " ".join(name.split()).casefold() == NONE_OF_THESE:
        raise InputError(f"{NONE_OF_THESE!r} is an answer of its own and cannot name a class.")
    return name


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise InputError(f"A project can have at most {MAX_CLASSES:,} classes, not {count:,}.")


def clean_class_names(classes: Sequence[str]) -> list[str]:
    check_class_count(len(classes))
    names = [clean_class_name(each) for each in classes]
    if len(names) < 2:
        raise InputError(
            "A project needs at least two classes. List none to take them from its first model."
        )
    if repeated := [each for each, count in Counter(map(as_seen, names)).items() if count > 1]:
        raise InputError(f"The class {repeated[0]!r} is listed twice. Give each its own name.")
    return names


def add_first_classes(project: Project, classes: Sequence[str]) -> None:
    """To a project that has none."""
    names = clean_class_names(classes)
    taken = set(names)
    for deleted in DeletedName.objects.filter(project=project):
        if taken & {deleted.name, deleted.class_name}:
            deleted.delete()
    Category.objects.bulk_create(
        Category(project=project, name=each, position=position)
        for position, each in enumerate(names)
    )


def class_names(project_id: int) -> dict[int, str]:
    """Names by class id, in the project's order."""
    return dict(Category.objects.filter(project_id=project_id).values_list("id", "name"))


def label_names(project_id: int, no_class: int = NO_CLASS) -> dict[int, str]:
    """Whatever a label or a prediction can be. "None of these" has the id `no_class`."""
    return class_names(project_id) | {no_class: NONE_OF_THESE, NO_PREDICTION: NO_PREDICTION_NAME}


def classes_with_ids(ids: Collection[int]) -> dict[int, str]:
    """Like `class_names`, for a few of what may be thousands."""
    return dict(Category.objects.filter(pk__in=ids).values_list("id", "name"))


def classes_named(project_id: int, names: Collection[str]) -> dict[int, str]:
    """Those of a few names that are written exactly as a class is, by class id."""
    storable = [name for name in names if not UNSTORABLE.search(name)]
    named = Category.objects.filter(project_id=project_id, name__in=storable)
    return dict(named.order_by().values_list("id", "name"))


def class_ids(project_id: int, names: Sequence[str]) -> list[int]:
    """A class also answers to its former names, where no other class could be meant."""
    if len(names) == 1 and (exact := classes_named(project_id, names)):
        return list(exact)
    # A transaction reads them once, however often it asks, and holds no lock meanwhile.
    known = do_outside((_AllNames, project_id), partial(_AllNames, project_id))
    return [known.id_of(name) for name in names]


class _AllNames:
    def __init__(self, project_id: int) -> None:
        current = {name: pk for pk, name in class_names(project_id).items()}
        former = FormerName.objects.filter(category__project_id=project_id)
        self._ids = dict(former.values_list("name", "category")) | current
        self._current, self._with_former = indexed(list(current)), indexed(list(self._ids))

    def id_of(self, name: str) -> int:
        if name in self._ids:
            return self._ids[name]
        try:
            return self._ids[self._current[match_class(name, self._current)]]
        except InputError:
            with contextlib.suppress(InputError):
                return self._ids[self._with_former[match_class(name, self._with_former)]]
            raise
