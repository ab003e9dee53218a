"""Reads through an upload's files for the range in which its deep samples are shown."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from prioritization.archives.limits import Limits
from prioritization.errors import InputError
from prioritization.images.depth import Ranges, Samples, choose_ranges, split_range
from prioritization.images.formats.opening import damage_explained, open_file


def ranges_of(files: Iterable[bytes], limits: Limits) -> Ranges:
    return choose_ranges(samples for file in files for samples in _samples_in(file, limits))


def _samples_in(data: bytes, limits: Limits) -> Iterator[Samples]:
    """What is damaged has no say. The import rejects it."""
    with suppress(InputError), damage_explained():
        file = open_file(split_range(data)[0], limits)
        pages, needs_range = file.contents()
        for index in range(pages if needs_range else 0):
            with suppress(InputError), damage_explained():
                if isinstance(content := file.page(index).content, Samples):
                    yield content
