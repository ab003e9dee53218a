"""What every format is read into, and written from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from prioritization.archives.limits import Limits
from prioritization.classnames import class_of_label
from prioritization.errors import InputError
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
    image: Callable[[], bytes] | None = None  # called once, and only by formats with images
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


class Target(NamedTuple):
    """What labels are being read for."""

    files: FileIndex
    classes: Sequence[str]
    limits: Limits

    def is_class(self, label: str) -> bool:
        try:
            class_of_label(label, self.classes)
        except InputError:
            return False
        return True


def row_of_choices(place: str, file_name: str, choices: Sequence[str]) -> LabelRow:
    """For formats that allow an image several classes."""
    distinct = list(dict.fromkeys(choices))
    if len(distinct) > 1:
        listed = " and ".join(map(repr, distinct[:3]))
        return LabelRow(place, file_name, problem=f"{file_name!r} has {listed}. Keep one class.")
    return LabelRow(place, file_name, distinct[0] if distinct else "")
