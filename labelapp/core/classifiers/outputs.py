"""Which of the project's classes each of a model's outputs stands for."""

from collections import Counter
from collections.abc import Iterable, Sequence

from labelapp.core.projects.classes import class_ids, class_names
from prioritization.classifiers.spec import Spec, are_placeholders
from prioritization.errors import InputError

_ADVICE = (
    'Give a spec whose "classes" names the project\'s class for each output, or upload the model '
    "to a project with its classes."
)


class ClassesNeeded(InputError):
    """The model is sound, so its upload is kept, and its job can be retried."""


class UnmatchedClasses(InputError):
    """The outputs have names that are not the classes', which a mapping could put right."""

    def __init__(
        self, cause: str, names: Sequence[str], proposed: Sequence[int | None] = ()
    ) -> None:
        super().__init__(f"{cause} {_ADVICE}")
        self.cause, self.names, self.proposed = cause, names, proposed


def are_unnamed(names: Sequence[str], known: Iterable[str]) -> bool:
    """LABEL_0 and the outputs' own indices name nothing, unless the project's classes do so too."""
    are_indices = all(name == str(index) for index, name in enumerate(names))
    return (are_indices or are_placeholders(names)) and not set(names) <= set(known)


def require_classes(project_id: int, count: int) -> dict[int, str]:
    """The project's, for a model with this many outputs."""
    known = class_names(project_id)
    if len(known) < 2:
        raise ClassesNeeded(
            f"The model has {count:,} classes, and the project has "
            f"{'only one' if known else 'no classes yet'}. Add them on the project's Classes page, "
            "in the order of the model's outputs, and retry this job."
            + ("" if known else " Or upload the model together with a labels.txt that names them.")
        )
    return known


def classes_of_outputs(project_id: int, names: Sequence[str] | None, count: int) -> list[int]:
    """By name where the outputs have names, and otherwise in the project's order."""
    known = require_classes(project_id, count)
    if names is None or are_unnamed(names, known.values()):
        if count != len(known):
            raise InputError(
                f"The model has {count} outputs but the project has {len(known)} classes. {_ADVICE}"
            )
        return list(known)
    try:
        ids = class_ids(project_id, names)
    except InputError as error:
        cause = f"The model's classes must be the project's. {error}"
        if len(names) <= len(known):
            raise UnmatchedClasses(cause, names) from error
        raise InputError(f"{cause} {_ADVICE}") from error
    counts = Counter(ids)
    if twice := [name for name, each in zip(names, ids, strict=True) if counts[each] > 1]:
        raise InputError(f"The class {twice[0]!r} is given to two of the model's outputs.")
    return ids


def missing_class_warnings(project_id: int, ids: Sequence[int]) -> list[str]:
    missing = class_names(project_id)
    for each in ids:
        del missing[each]
    if not missing:
        return []
    return [
        f"The model has no output for {len(missing):,} of the project's classes, such as "
        f"{next(iter(missing.values()))!r}. Every image of such a class counts as a bug."
    ]


def refuse_unknown_classes(project_id: int, spec: Spec) -> None:
    """What can be told before the model is loaded."""
    if spec.classes and len(class_names(project_id)) > 1:
        classes_of_outputs(project_id, spec.classes, len(spec.classes))
