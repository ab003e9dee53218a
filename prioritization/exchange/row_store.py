"""A label file's rows on disk, by column, so that most work on them needs no loop in Python."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from prioritization.archives.disk_list import DiskList, in_batches
from prioritization.archives.limits import Limits, check_label_rows
from prioritization.exchange.rows import LabelRow


class Batch(NamedTuple):
    """The fields of `LabelRow`, each for some rows."""

    places: tuple[str, ...]
    file_names: tuple[str, ...]
    labels: tuple[str | int, ...]
    problems: tuple[str | None, ...]
    stored_as: tuple[str | None, ...]
    digests: tuple[str | None, ...]
    other_labels: tuple[tuple[str, ...], ...]

    def row(self, at: int) -> LabelRow:
        return LabelRow._make([column[at] for column in self])

    def names(self, *, as_stored: bool) -> tuple[str, ...]:
        if not (as_stored and any(self.stored_as)):
            return self.file_names
        return tuple(x or name for x, name in zip(self.stored_as, self.file_names, strict=True))


class RowStore:
    def __init__(self, rows: Iterable[LabelRow], limits: Limits) -> None:
        self._batches = DiskList[Batch]()
        self.has_digests = self.has_other_paths = False
        count = 0
        for own in in_batches(rows):
            check_label_rows(count := count + len(own), limits)
            batch = Batch(*zip(*own, strict=True))
            self._batches.append(batch)
            self.has_digests |= any(batch.digests)
            self.has_other_paths |= batch.names(as_stored=True) != batch.file_names

    def __iter__(self) -> Iterator[Batch]:
        return iter(self._batches)

    def numbered(self) -> Iterator[tuple[slice, Batch]]:
        """With each batch's place among all rows."""
        start = 0
        for batch in self:
            yield slice(start, start := start + len(batch.places)), batch

    def first_places(self, most: int) -> dict[str | int, str]:
        """Where each label first stands, for the first `most` different ones that are not blank."""
        places: dict[str | int, str] = {}
        for batch in self:
            for label in dict.fromkeys(batch.labels):
                if label not in places and len(places) < most and str(label).strip():
                    places[label] = batch.places[batch.labels.index(label)]
        return places
