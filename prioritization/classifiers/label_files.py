"""The list of classes that lies beside a model, such as labels.txt."""

import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from prioritization.archives.junk import is_junk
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
_PROSE = re.compile(r"read_?me|licen[cs]e|requirements|note|notice|version|log\b", re.IGNORECASE)
_SETTING = re.compile(r"[:=]|\.$")  # or a sentence
_MOST_FILES = 50


def is_label_file(path: Path) -> bool:
    return _NAME.fullmatch(path.name) is not None


def classes_beside(files: Iterable[Path]) -> Classes:
    """The names of the outputs, if any of the `files` beside a model lists them."""
    lists = {path.name: _read(path) for path in sorted(filter(is_label_file, files))}
    if len(set(lists.values())) > 1:
        raise InputError(
            f"The files beside the model list different classes ({', '.join(list(lists)[:5])}). "
            "Keep the one that names its outputs."
        )
    return next((names for names in lists.values() if len(names) > 1), None)


def classes_anywhere(folder: Path, count: int) -> Classes:
    """The one list of `count` names in the folder's text files, whatever they are called."""
    lists = set()
    for path in islice(folder.rglob("*.[tT][xX][tT]"), _MOST_FILES):
        if path.is_file() and not (_PROSE.search(path.name) or is_junk(path.name)):
            with suppress(InputError):
                lists.add(_read(path))
    fitting = [x for x in lists if len(x) == count and not any(map(_SETTING.search, x))]
    return fitting[0] if len(fitting) == 1 else None


def _read(path: Path) -> tuple[str, ...]:
    with path.open("rb") as file:
        content = file.read(MAX_LIST_BYTES + 1)
    try:
        if len(content) > MAX_LIST_BYTES:
            raise InputError("It is too large.")
        return tuple(distinct_names(read_classes(content)))
    except InputError as error:
        raise InputError(
            f"{path.name}, beside the model, cannot be read as its classes. {error}"
        ) from error
