"""The formats that labels and rankings can be exported in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from prioritization.errors import InputError
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.tabular import write_csv, write_json_lines
from prioritization.exchange.writers.class_folders import write_class_folders
from prioritization.exchange.writers.cvat import write_cvat
from prioritization.exchange.writers.fiftyone import write_fiftyone
from prioritization.exchange.writers.imagefolder import write_imagefolder
from prioritization.exchange.writers.label_studio import (
    write_label_studio,
    write_label_studio_images,
)

__all__ = ["FORMATS", "ExportFormat", "ExportRow", "export_format"]

_CHUNK_BYTES = 2**16

Writer = Callable[[Iterable[ExportRow], Sequence[str]], Iterator[bytes]]


@dataclass(frozen=True)
class ExportFormat:
    name: str
    title: str
    extension: str
    content_type: str
    writer: Writer
    has_images: bool = False
    has_predictions: bool = True  # and ranks; without them a ranking is only the order of files

    def write(self, rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
        """The file, in pieces. `rows` is read once, as the pieces are taken."""
        pending = bytearray()
        for piece in self.writer(rows, classes):
            pending += piece
            if len(pending) >= _CHUNK_BYTES:
                yield bytes(pending)
                pending.clear()
        if pending:
            yield bytes(pending)


def _archive(
    name: str, title: str, writer: Writer, *, has_predictions: bool = False
) -> ExportFormat:
    return ExportFormat(name, title, ".zip", "application/zip", writer, True, has_predictions)


FORMATS = {
    each.name: each
    for each in (
        ExportFormat("csv", "CSV", ".csv", "text/csv; charset=utf-8", write_csv),
        ExportFormat("jsonl", "JSON Lines", ".jsonl", "application/jsonl", write_json_lines),
        ExportFormat(
            "label-studio", "Label Studio JSON", ".json", "application/json", write_label_studio
        ),
        _archive(
            "label-studio-images",
            "Label Studio with images",
            write_label_studio_images,
            has_predictions=True,
        ),
        _archive(
            "imagefolder", "Hugging Face imagefolder", write_imagefolder, has_predictions=True
        ),
        _archive("cvat", "CVAT for images 1.1", write_cvat),
        _archive("fiftyone", "FiftyOne classification", write_fiftyone),
        _archive("class-folders", "Class folders", write_class_folders),
    )
}


def export_format(name: str) -> ExportFormat:
    if name not in FORMATS:
        raise InputError(f"{name!r} is not an export format. Use one of {', '.join(FORMATS)}.")
    return FORMATS[name]
