from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from prioritization.archives.disk_list import DiskList
from prioritization.classnames import class_of_label, indexed
from prioritization.errors import InputError
from prioritization.exchange.class_proposals import ClassProposer
from prioritization.exchange.label_map import LabelMap
from prioritization.exchange.mapping import Proposal, most_values, single_reading
from prioritization.images.pools import PoolImage
from prioritization.labels import UNLABELLED

_WITHOUT_LABELS = "Or upload the images without importing their labels (by API: with_labels=false)."


@dataclass
class Manifest:
    """The images of one upload, by their names in it, and the entries that they became."""

    classes: Sequence[str]
    with_labels: bool  # whether a data set's own labels are imported, or only offered
    names: DiskList[str] = field(default_factory=DiskList)
    indices: "array[int]" = field(default_factory=lambda: array("i"))
    labels: LabelMap = field(default_factory=LabelMap)  # class positions by entry index
    question: str = ""  # why a lead must confirm them
    added: int = 0  # the others were in the pool already

    def __post_init__(self) -> None:
        self.classes = indexed(self.classes)
        self._proposer = ClassProposer(self.classes)
        self._code_of: dict[int | str, int] = {}
        self._values: list[tuple[str, str, int]] = []  # text, first place and class, by code
        self._codes = array("i")  # beside `names`

    def note(self, file: PoolImage, index: int) -> None:
        self.names.append(file.file_name)
        self.indices.append(index)
        code = UNLABELLED if file.label is None else self._code(file.label, file.file_name)
        self._codes.append(code)
        if code >= 0 and not self.question:
            self.labels[index] = self._values[code][2]

    def proposal(self) -> Proposal | None:
        """Of a data set's own labels, unless they are imported."""
        if not self._values or (self.with_labels and not self.question):
            return None
        codes = np.array(self._codes)
        return single_reading(self.question, "Label", self.names, self._values, codes)

    def _code(self, label: int | str, file_name: str) -> int:
        if label not in self._code_of and len(self._values) < most_values(self.classes):
            self._code_of[label] = len(self._values)
            found = self._likely_class(label, file_name)
            self._values.append((str(label), f"Image {file_name}", found))
        return self._code_of.get(label, UNLABELLED)

    def _likely_class(self, label: int | str, file_name: str) -> int:
        try:
            return class_of_label(label, self.classes)
        except InputError as error:
            problem = f"The label of image {file_name}: {error}"
            likely = self._proposer.class_for(label) if isinstance(label, str) else None
            if self.with_labels and likely is None and not self.question:
                raise InputError(f"{problem} {_WITHOUT_LABELS}") from error
            # They may be labels of another class list, so none of them is imported unasked.
            self.labels, self.question = LabelMap(), self.question or problem
            return UNLABELLED if likely is None else likely
