"""Write FiftyOne's image classification layout."""

import re
from collections.abc import Iterable, Iterator, Sequence

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.tabular import json_bytes
from prioritization.exchange.writers.image_archive import ImageArchive, path_name, stem_of
from prioritization.exchange.writers.pictures import IN_BROWSERS


def write_fiftyone(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    names = [*classes, NONE_OF_THESE]
    indices = {None: None} | {name: index for index, name in enumerate(names)}
    with ImageArchive("labels.json", naming=_name, identity=stem_of, opened=IN_BROWSERS) as archive:
        archive.metadata.write(b'{"classes": %s, "labels": {' % json_bytes(names))
        for number, (row, stored) in enumerate(archive.with_images(rows)):
            name, _ = archive.add_image("data", row, stored)
            key, index = json_bytes(stem_of(name)), json_bytes(indices[row.label])
            archive.metadata.write(b"%s\n%s: %s" % (b"," if number else b"", key, index))
            yield archive.take()
        archive.metadata.write(b"\n}}\n")
        yield from archive.finish()


def _name(path: str, ending: str, copy: int) -> str:
    """FiftyOne does not list hidden files, and then fails on their labels."""
    return path_name(re.sub(r"(?<![^/])\.", "%2E", path), ending, copy)
