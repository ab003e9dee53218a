"""Write one folder for each class."""

from collections.abc import Iterable, Iterator, Sequence

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.class_folders import UNLABELLED_FOLDER, folder_names
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.writers.image_archive import ImageArchive


def write_class_folders(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    folders = {None: UNLABELLED_FOLDER, NONE_OF_THESE: NONE_OF_THESE}
    folders |= zip(classes, folder_names(classes), strict=True)
    with ImageArchive() as archive:
        for row in rows:
            archive.add_image(folders[row.label], row)
            yield archive.take()
        yield from archive.finish()
