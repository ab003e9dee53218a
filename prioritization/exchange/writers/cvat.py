"""Write CVAT for images 1.1."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from xml.sax.saxutils import escape, quoteattr

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.writers.image_archive import ImageArchive, path_name, stem_of
from prioritization.exchange.writers.spooling import SortedTexts
from prioritization.images.decoding import decode_image


def write_cvat(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    """CVAT finds a frame by its name, and failing that, without a warning, by its id.

    So the ids count the names in sorted order, as a task made from these images does.
    """
    with (
        ImageArchive("annotations.xml", naming=_name, identity=_frame_key) as archive,
        closing(SortedTexts()) as frames,
    ):
        for row, stored in archive.with_images(rows):
            name, data = archive.add_image("images", row, stored)
            width, height = row.size or decode_image(data).shape[1::-1]
            tag = f'<tag label={quoteattr(row.label)} source="manual"/>' if row.label else ""
            frames.add(name, f'name={quoteattr(name)} width="{width}" height="{height}">{tag}')
            yield archive.take()
        archive.metadata.write(_head(classes, len(frames)).encode())
        for number, frame in enumerate(frames):
            archive.metadata.write(f'  <image id="{number}" {frame}</image>\n'.encode())
        archive.metadata.write(b"</annotations>\n")
        yield from archive.finish()


def _name(path: str, ending: str, copy: int) -> str:
    """Datumaro refuses the whole file if one name starts like a drive."""
    return path_name(re.sub("(?<=^[A-Za-z]):", "%3A", path), ending, copy)


def _frame_key(path: str) -> str:
    """CVAT ignores extensions. In a task made from this very zip, `x` is named `images/x`."""
    return re.sub("^(images/)+", "", stem_of(path))


def _head(classes: Sequence[str], size: int) -> str:
    labels = "".join(
        f"    <label><name>{escape(name)}</name><type>tag</type><attributes/></label>\n"
        for name in [*classes, NONE_OF_THESE]
    )
    return (
        '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
        f"  <meta><task><size>{size}</size><mode>annotation</mode><labels>\n"
        f"{labels}  </labels></task></meta>\n"
    )
