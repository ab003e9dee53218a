"""Write one folder for each class, with its images directly inside."""

from collections.abc import Iterable, Iterator, Sequence

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.class_folders import UNLABELLED_FOLDER
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.safe_names import flat_name, folder_names
from prioritization.exchange.writers.image_archive import ImageArchive, stem_of


def write_class_folders(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    """Datumaro refuses any file but an image here, so each name itself tells the pool's path."""
    folders = {None: UNLABELLED_FOLDER, NONE_OF_THESE: NONE_OF_THESE}
    folders |= zip(classes, folder_names(classes), strict=True)
    with ImageArchive(naming=flat_name, identity=stem_of) as archive:
        for row, stored in archive.with_images(rows):
            archive.add_image(folders[row.label], row, stored)
            yield archive.take()
        yield from archive.finish()
