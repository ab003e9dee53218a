"""What every format is read into, and written from."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from prioritization.archives.limits import Limits
from prioritization.classnames import class_of_label, is_class_name, whole_number
from prioritization.errors import InputError
from prioritization.exchange.class_proposals import ClassProposer
from prioritization.exchange.file_index import FileIndex
from prioritization.labels import is_bug


@dataclass(frozen=True)
class ExportRow:
    file_name: str
    label: str | None = None  # a class name or NONE_OF_THESE; None if unlabelled
    predicted: str | None = None
    confidence: float | None = None
    rank: int | None = None
    score: float | None = None
    # Called once, and only by formats with images. It gives None if the file has gone.
    image: Callable[[], bytes | None] | None = None
    size: tuple[int, int] | None = None  # upright width and height, which saves CVAT a decode

    @property
    def wrong(self) -> bool | None:
        """None without both a label and a prediction."""
        if self.label is None or self.predicted is None:
            return None
        return is_bug(self.label, self.predicted)


class LabelRow(NamedTuple):
    place: str  # where a person finds it, such as `Row 5`
    file_name: str
    label: str | int = ""  # an int is certainly an index; blank text is no label
    problem: str | None = None  # why it cannot be used
    stored_as: str | None = None  # the image's path in the archive that holds the labels
    digest: str | None = None  # of the image that a data set holds beside the label
    other_labels: tuple[str, ...] = ()  # from columns with a less certain heading


class Table(NamedTuple):
    """How a table was read, and how else it could be."""

    headings: list[str]
    rows: list[list[str]]  # the first few
    readings: list[tuple[str, str]]  # file and label columns, first the pair that was read
    question: str  # why that pair is not certain, if it is not
    holds_indices: bool  # whether numbers in its label column are documented to be indices


@dataclass(frozen=True)
class Target:
    """What labels are being read for."""

    files: FileIndex
    classes: Sequence[str]
    limits: Limits
    former_names: Mapping[str, int] = field(default_factory=dict)  # of renamed classes
    label_files: Collection[str] = ()  # the members of an archive to read, if not the usual ones
    columns: tuple[str, str] | None = None  # the file and label column, if not the likeliest
    tables: list[Table] = field(default_factory=list)  # Each table that is read adds itself.

    @cached_property
    def proposer(self) -> ClassProposer:
        return ClassProposer(self.classes)

    def class_of(self, label: int | str) -> int:
        former = self.former_names.get(label.strip()) if isinstance(label, str) else None
        try:
            found = class_of_label(label, self.classes)
        except InputError:
            if former is None:
                raise
            return former
        if former not in (None, found):
            raise InputError(
                f"{label!r} could be {self.classes[found]!r}, or the former name of "
                f"{self.classes[former]!r}. Write the present name."
            )
        return found

    def is_class(self, label: str) -> bool:
        try:
            self.class_of(label)
        except InputError:
            return False
        return True

    def is_name(self, label: str) -> bool:
        """Of a class, and not just its index."""
        if whole_number(label) is None:
            return self.is_class(label)
        return is_class_name(label, self.classes)

    def resembles_name(self, label: str) -> bool:
        return self.proposer.class_for(label) is not None or self.is_name(label)


def row_of_choices(place: str, file_name: str, choices: Sequence[str]) -> LabelRow:
    """For formats that allow an image several classes."""
    distinct = list(dict.fromkeys(choices))
    if len(distinct) > 1:
        listed = " and ".join(map(repr, distinct[:3]))
        return LabelRow(place, file_name, problem=f"{file_name!r} has {listed}. Keep one class.")
    return LabelRow(place, file_name, distinct[0] if distinct else "")
