"""The mapping step: the ways to read some labels, as data that a person confirms or changes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

import numpy as np

from prioritization.characters import UNSTORABLE
from prioritization.classnames import NONE_OF_THESE, indexed, match_class, whole_number
from prioritization.errors import InputError, encoding_hint
from prioritization.exchange.row_matching import shortened
from prioritization.labels import NO_CLASS, UNLABELLED

PREVIEW_ROWS = 5
MOST_READINGS = 6
_LONGEST_TEXT = 300


@dataclass(frozen=True)
class LabelMapping:
    """A person's choices. What it leaves out stays as it was proposed."""

    file_column: str | None = None
    label_column: str | None = None
    values: Mapping[str, str | None] = field(default_factory=dict)  # a class, or None for no label


@dataclass(frozen=True)
class Value:
    text: str
    images: int
    place: str  # where it is first found
    label: int  # a class, NO_CLASS or UNLABELLED


@dataclass(frozen=True)
class Reading:
    """What one pair of columns says. Their names are empty in a format that has no columns."""

    file_column: str
    label_column: str
    values: list[Value]
    problems: list[str]  # of rows that no choice of classes would make usable

    def all_problems(self) -> list[str]:
        unmapped = [
            f"{each.place}: {each.text!r} is not a class. Images that therefore get no label: "
            f"{each.images:,}.{encoding_hint(each.text)}"
            for each in self.values
            if each.label == UNLABELLED
        ]
        return [*shortened(unmapped, len(unmapped)), *self.problems]


@dataclass(frozen=True)
class Proposal:
    question: str  # why it is not certain; empty if it is
    headings: list[str]
    rows: list[list[str]]  # the first few
    readings: list[Reading]
    codes: np.ndarray  # for each reading and each file, an index into its values, or UNLABELLED
    chosen: int = 0

    @property
    def reading(self) -> Reading:
        return self.readings[self.chosen]

    def labels(self) -> np.ndarray:
        """For each file a class, NO_CLASS or UNLABELLED."""
        labels = np.array([each.label for each in self.reading.values], np.int32)
        codes = self.codes[self.chosen]
        return np.where(codes >= 0, labels[codes.clip(0)], UNLABELLED)

    def mapping(self, classes: Sequence[str]) -> LabelMapping:
        names = dict(enumerate(classes)) | {NO_CLASS: NONE_OF_THESE}
        values = {each.text: names.get(each.label) for each in self.reading.values}
        return LabelMapping(self.reading.file_column, self.reading.label_column, values)

    def changed(self, mapping: LabelMapping, classes: Sequence[str]) -> "Proposal":
        chosen, classes = self._reading_with(mapping), indexed(classes)
        reading = self.readings[chosen]
        if unknown := mapping.values.keys() - {each.text for each in reading.values}:
            raise InputError(f"No image has the value {min(unknown)!r}. Write it as it is shown.")
        labels = {text: _label_named(name, classes) for text, name in mapping.values.items()}
        values = [replace(each, label=labels.get(each.text, each.label)) for each in reading.values]
        readings = list(self.readings)
        readings[chosen] = replace(reading, values=values)
        return replace(self, readings=readings, chosen=chosen)

    def _reading_with(self, mapping: LabelMapping) -> int:
        file, label = mapping.file_column, mapping.label_column
        now, pairs = self.reading, [(x.file_column, x.label_column) for x in self.readings]
        wanted = (file or now.file_column, label or now.label_column)
        if wanted not in pairs:
            choices = "; ".join(f"{each[0]!r} and {each[1]!r}" for each in pairs)
            raise InputError(f"The file column and the label column can be: {choices}.")
        return pairs.index(wanted)


class NeedsMapping(InputError):
    """The labels could be read in several ways, or their names are not the classes'."""

    def __init__(self, proposal: Proposal) -> None:
        super().__init__(proposal.question)
        self.proposal = proposal


def single_reading(
    question: str,
    heading: str,
    file_names: Iterable[str],
    values: Sequence[tuple[str, str, int]],
    codes: np.ndarray,
) -> Proposal:
    """For labels that come from no table. The last two are as for `counted_values`."""
    counted, codes = counted_values(values, codes)
    coded = ((name, code) for name, code in zip(file_names, codes, strict=True) if code >= 0)
    rows = [[shown(name), counted[code].text] for name, code in islice(coded, PREVIEW_ROWS)]
    return Proposal(question, ["File", heading], rows, [Reading("", "", counted, [])], codes[None])


def counted_values(
    values: Sequence[tuple[str, str, int]], codes: np.ndarray
) -> tuple[list[Value], np.ndarray]:
    """From each value's text, place and label, those that some file has, and their new codes."""
    counts = np.bincount(codes[codes >= 0], minlength=len(values)).tolist()
    used = [at for at, count in enumerate(counts) if count]
    used.sort(key=lambda at: (whole_number(values[at][0]) or 0, values[at][0]))
    renumbered = np.full(len(values) + 1, UNLABELLED, np.int32)
    renumbered[used] = range(len(used))
    found = [Value(shown(values[x][0]), counts[x], shown(values[x][1]), values[x][2]) for x in used]
    return found, renumbered[codes]


def shown(text: str) -> str:
    """A cell as a proposal holds it."""
    return UNSTORABLE.sub("?", text.strip()[:_LONGEST_TEXT])


def most_values(classes: Sequence[str]) -> int:
    """A column with more is no column of labels."""
    return 1000 + 2 * len(classes)


def _label_named(name: str | None, classes: Sequence[str]) -> int:
    if name is None:
        return UNLABELLED
    return NO_CLASS if name == NONE_OF_THESE else match_class(name, classes)
