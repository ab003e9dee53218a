from array import array
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from prioritization.archives.disk_list import DiskList
from prioritization.classnames import class_of_label, indexed
from prioritization.errors import InputError
from prioritization.exchange.label_map import LabelMap
from prioritization.images.pools import PoolImage

_WITHOUT_LABELS = "Or upload the images without importing their labels (by API: with_labels=false)."


@dataclass
class Manifest:
    """The images of one upload, by their names in it, and the entries that they became."""

    classes: Sequence[str]
    with_labels: bool  # whether a data set's own labels are imported, or only offered
    names: DiskList[str] = field(default_factory=DiskList)
    indices: "array[int]" = field(default_factory=lambda: array("i"))
    labels: LabelMap = field(default_factory=LabelMap)  # class positions by entry index
    label_problem: str = ""
    added: int = 0  # the others were in the pool already

    def __post_init__(self) -> None:
        self.classes = indexed(self.classes)

    def note(self, file: PoolImage, index: int) -> None:
        self.names.append(file.file_name)
        self.indices.append(index)
        if file.label is None or self.label_problem:
            return
        try:
            self.labels[index] = class_of_label(file.label, self.classes)
        except InputError as error:
            # They may be labels of another class list, so none of them is trusted.
            self.labels = LabelMap()
            self.label_problem = f"The label of image {file.file_name}: {error}"
            if self.with_labels:
                raise InputError(f"{self.label_problem} {_WITHOUT_LABELS}") from error

    def by_entry(self, labels: Mapping[int, int]) -> LabelMap:
        """From labels by position in `names`."""
        return LabelMap((self.indices[position], label) for position, label in labels.items())
