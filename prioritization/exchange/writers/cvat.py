"""Write CVAT for images 1.1."""

from collections.abc import Iterable, Iterator, Sequence
from xml.sax.saxutils import escape, quoteattr

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.writers.image_archive import ImageArchive
from prioritization.images.decoding import decode_image


def write_cvat(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    labels = "".join(
        f"    <label><name>{escape(name)}</name><type>tag</type><attributes/></label>\n"
        for name in [*classes, NONE_OF_THESE]
    )
    with ImageArchive("annotations.xml") as archive:
        archive.metadata.write(
            '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>\n'
            "  <meta><task><mode>annotation</mode><labels>\n"
            f"{labels}  </labels></task></meta>\n".encode()
        )
        for number, row in enumerate(rows):
            name, data = archive.add_image("images", row)
            width, height = row.size or decode_image(data).shape[1::-1]
            tag = f'<tag label={quoteattr(row.label)} source="manual"/>' if row.label else ""
            attributes = f'id="{number}" name={quoteattr(name)} width="{width}" height="{height}"'
            archive.metadata.write(f"  <image {attributes}>{tag}</image>\n".encode())
            yield archive.take()
        archive.metadata.write(b"</annotations>\n")
        yield from archive.finish()
