"""A pool that brings its labels: beside its pixels, in a label file, or as class-named folders."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import PurePosixPath

from prioritization.archives.limits import DEFAULT_LIMITS
from prioritization.archives.members import ORIGINAL_NAMES
from prioritization.classnames import class_of_label, indexed
from prioritization.errors import InputError
from prioritization.exchange.class_folders import UNLABELLED_FOLDER, folder_labels
from prioritization.exchange.file_index import FileIndex
from prioritization.exchange.label_files import LabelReader
from prioritization.exchange.rows import Target
from prioritization.images.entries import PoolImage, Rejected
from prioritization.images.image_files import entry_names
from prioritization.images.pools import Pool

_WAYS_TO_LABEL = "Give it a labels.csv, one folder for each class, or an npz's labels array."


class ReferenceReader:
    """Yields images whose `label` is a class index or NO_CLASS, and rejects those without one."""

    def __init__(self, pool: Pool, classes: Sequence[str]) -> None:
        self._pool, self.total, classes = pool, pool.total, indexed(classes)
        self._class_of = cache(lambda label: class_of_label(label, classes))
        self.problems: list[str] = []  # rows of the label file that were left out
        members = [member for member in pool.source.members if not member.problem]
        images = (member for member in members if not member.is_metadata)
        names = [name for member in images for name in entry_names(member, DEFAULT_LIMITS)]
        self._is_listed = bool(pool.label_files) or any(
            member.base_name == ORIGINAL_NAMES for member in members
        )
        if self._is_listed:
            target = Target(FileIndex(names), classes, DEFAULT_LIMITS)
            parsed = LabelReader(pool.source, target).labels()
            labels, self.problems = parsed.labels, parsed.problems
        else:
            labels = folder_labels(names, classes).labels
        self._listed = {names[position]: label for position, label in labels.items()}

    def __iter__(self) -> Iterator[PoolImage | Rejected]:
        any_label = False
        for entry in self._pool:
            if isinstance(entry, Rejected):
                yield entry
            elif (label := self._label(entry)) is None:
                yield Rejected(entry.file_name, "The image has no label.")
            else:
                any_label = True
                yield replace(entry, label=label)
        if not any_label:
            raise InputError(f"None of the images has a label. {_WAYS_TO_LABEL}")

    def _label(self, image: PoolImage) -> int | None:
        if self._is_listed or image.file_name in self._listed:
            return self._listed.get(image.file_name)
        folder = PurePosixPath(image.file_name).parent.name if image.label is None else ""
        label = None if folder == UNLABELLED_FOLDER else folder or image.label
        try:
            return None if label is None else self._class_of(label)
        except InputError as error:
            source = "folder" if folder else "label"
            raise InputError(f"The {source} of image {image.file_name}: {error}") from error
