"""The list of classes that lies beside a model, such as labels.txt."""

import re
from collections.abc import Iterable
from pathlib import Path

from prioritization.classifiers.saved_classes import Classes
from prioritization.classnames import distinct_names
from prioritization.errors import InputError
from prioritization.exchange.class_lists import read_classes

MAX_LIST_BYTES = 4 * 2**20
_LISTS = "labels?|class(es)?|categories|synsets?"
_NAME = re.compile(
    rf"(({_LISTS})[-_ ]?(names?|labels|map(ping)?|list|index|indices|words|to_idx)?"
    r"|names|id2label|label2id|idx_to_class)\.(txt|json|csv|ya?ml)"
    # With other words in front, a table or JSON more often holds the labels of images.
    rf"|[^.].*[-_. ]({_LISTS})([-_ ]?(names|map))?\.txt|dict\.txt|[^.].*\.(names|labels)",
    re.IGNORECASE,
)


def is_label_file(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def classes_beside(files: Iterable[Path]) -> Classes:
    """The names of the outputs, if any of the `files` beside a model lists them."""
    lists = {}
    for path in sorted(filter(is_label_file, files)):
        with path.open("rb") as file:
            lists[path.name] = _read(path.name, file.read(MAX_LIST_BYTES + 1))
    if len(set(lists.values())) > 1:
        raise InputError(
            f"The files beside the model list different classes ({', '.join(list(lists)[:5])}). "
            "Keep the one that names its outputs."
        )
    return next((names for names in lists.values() if len(names) > 1), None)


def _read(name: str, content: bytes) -> tuple[str, ...]:
    try:
        if len(content) > MAX_LIST_BYTES:
            raise InputError("It is too large.")
        return tuple(distinct_names(read_classes(content)))
    except InputError as error:
        raise InputError(
            f"{name}, beside the model, cannot be read as its classes. {error}"
        ) from error
