"""Match the rows of a label file to a pool's files and a project's classes."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain
from pathlib import Path

from prioritization.archives.disk_list import DiskList, PagedList
from prioritization.archives.limits import DEFAULT_LIMITS, Limits
from prioritization.archives.sources import Source, file_source, open_source
from prioritization.classnames import (
    class_of_label,
    indexed,
    is_class_name,
    names_shadow_indices,
    whole_number,
)
from prioritization.errors import InputError
from prioritization.exchange.file_index import IMAGE_ENDING, FileIndex
from prioritization.exchange.reading import label_rows
from prioritization.exchange.row_matching import RowMatcher
from prioritization.exchange.row_store import RowStore
from prioritization.exchange.rows import LabelRow, Target


@dataclass(frozen=True)
class LabelFile:
    labels: Mapping[int, int]  # position in the pool -> class index, or NO_CLASS
    problems: list[str]  # of the first rows that were left out, and then how many more there are


def read_labels(
    path: Path,
    file_names: Iterable[str],
    classes: Sequence[str],
    limits: Limits = DEFAULT_LIMITS,
    *,
    former_names: Mapping[str, int] | None = None,
    digests: Iterable[str] = (),
) -> LabelFile:
    """Read labels in any known format, told by content. Rows without a label are passed over.

    `former_names` gives the index of each class that was renamed. `digests` are those of the pool's
    images, and are read only if the file is a data set with images of its own.

    Raises InputError if no row can be used, or if the whole file could be read in two ways.
    """
    with open_source(path, limits) as source:
        return source_labels(source, file_names, classes, limits, former_names, digests)


def parse_labels(
    data: bytes, file_names: Sequence[str], classes: Sequence[str], limits: Limits = DEFAULT_LIMITS
) -> LabelFile:
    with file_source(io.BytesIO(data), "labels", limits) as source:
        return source_labels(source, file_names, classes, limits)


def source_labels(
    source: Source,
    file_names: Iterable[str],
    classes: Sequence[str],
    limits: Limits,
    former_names: Mapping[str, int] | None = None,
    digests: Iterable[str] = (),
) -> LabelFile:
    files, classes = FileIndex(file_names), indexed(classes)
    is_name = cache(lambda label: whole_number(label) is None and is_class_name(label, classes))
    read = label_rows(source, Target(files, classes, limits))
    rows = RowStore((_named(row, is_name) if row.other_labels else row for row in read), limits)
    as_stored = _match_as_stored(rows, files, source)
    _check_file_numbering(_names(rows, as_stored), files.names)
    _check_class_numbering(set(chain.from_iterable(batch.labels for batch in rows)), classes)
    class_of = cache(partial(_class_of, classes=classes, former_names=former_names or {}))
    matcher = RowMatcher(files, class_of, is_name, DiskList(digests if rows.has_digests else ()))
    labels, problems = matcher.match(rows, as_stored=as_stored)
    if not labels:
        cause = problems[0] if problems else "Add a row for each labelled image."
        raise InputError(f"The label file has no usable labels. {cause}")
    return LabelFile(labels, problems)


def _named(row: LabelRow, is_name: Callable[[str], bool]) -> LabelRow:
    """A name in another column beats an index, which may count through another list of classes."""
    name = next(filter(is_name, row.other_labels), None)
    if name is None or not isinstance(row.label, str):
        return row
    return row if whole_number(row.label) is None else row._replace(label=name)


def _class_of(label: int | str, classes: Sequence[str], former_names: Mapping[str, int]) -> int:
    former = former_names.get(label.strip()) if isinstance(label, str) else None
    try:
        found = class_of_label(label, classes)
    except InputError:
        if former is None:
            raise
        return former
    if former not in (None, found):
        raise InputError(
            f"{label!r} could be {classes[found]!r}, or the former name of {classes[former]!r}. "
            "Write the present name."
        )
    return found


def _match_as_stored(rows: RowStore, files: FileIndex, source: Source) -> bool:
    """An archive may label the pool that it was exported from, or be the pool itself.

    All rows decide together: one row's path in the archive can be another row's original name.
    """
    if not rows.has_other_paths:
        return False
    members = DiskList.keyed((member.name, True) for member in source.members)
    if all(map(members.with_key, files.names)):
        return True
    return files.fit(_names(rows, False)) < files.fit(_names(rows, True))


def _names(rows: RowStore, as_stored: bool) -> Iterator[str]:
    return chain.from_iterable(batch.names(as_stored=as_stored) for batch in rows)


def _check_file_numbering(names: Iterable[str], file_names: PagedList[str]) -> None:
    """Counted from 1, all rows but the last would match, each with the wrong image."""
    past_the_end = str(len(file_names))
    named = {"0", past_the_end}.intersection(map(str.strip, names))
    if past_the_end not in named or "0" in named:
        return
    stems = {IMAGE_ENDING.sub("", name.rpartition("/")[2]) for name in file_names}
    if stems == set(map(str, range(len(file_names)))):
        raise InputError(
            f"The label file names image {past_the_end} and no image 0, so it seems to count "
            "from 1. Number the images from 0."
        )


def _check_class_numbering(labels: set[str | int], classes: Sequence[str]) -> None:
    """Refuse numbers that would match, but quite possibly with the wrong classes."""
    numbers = {whole_number(label) for label in labels if isinstance(label, str)}
    not_names = {
        number for number in numbers - set(map(whole_number, classes)) if number is not None
    }
    indices = [number for number in not_names if number < len(classes)]
    if indices and names_shadow_indices(classes):
        raise InputError(
            f"The classes have numbers for names, and the label {min(indices)} is not one of "
            "them, so the file may hold indices. Write the classes' names."
        )
    stored = {label for label in labels if isinstance(label, int)}  # by an array
    used, count = not_names | stored, len(classes)
    if count not in used or min(used) >= count:  # Then no number would match the wrong class.
        return
    if 0 not in numbers | stored:
        raise InputError(
            f"The label file has class {count} and no class 0, so it seems to count from 1. "
            "Number the classes from 0, or write their names."
        )
    if count + 1 in used:
        raise InputError(
            f"The label file has classes {count} and {count + 1}, and there are only {count}, so "
            "it seems to count through another list of classes. Write their names."
        )
