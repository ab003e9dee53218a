"""Write the imagefolder layout of Hugging Face's `datasets`. Its metadata reads as any table."""

import uuid
from collections.abc import Iterable, Iterator, Sequence

from prioritization.exchange.rows import ExportRow
from prioritization.exchange.safe_names import without_split_words
from prioritization.exchange.tabular import fields, json_bytes
from prioritization.exchange.writers.image_archive import ImageArchive, path_name

# Without it, `datasets` takes each column's type from the first rows, which may have no label.
# It caches a folder by its name and this card, so without an id it would give an earlier export.
_CARD = """\
---
configs:
- config_name: default
  description: Export EXPORT_ID
  data_files:
  - split: train
    path: [metadata.jsonl, "images/**"]
dataset_info:
  features:
  - {name: image, dtype: image}
  - {name: label, dtype: string}
  - {name: predicted, dtype: string}
  - {name: wrong, dtype: bool}
  - {name: confidence, dtype: float64}
  - {name: rank, dtype: int64}
  - {name: score, dtype: float64}
---

Open this folder with `datasets.load_dataset(FOLDER)`. `predicted` is a model's answer, not a label.
"""


def write_imagefolder(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    with ImageArchive("metadata.jsonl", naming=_name) as archive:
        archive.add_text("README.md", _CARD.replace("EXPORT_ID", uuid.uuid4().hex))
        for row, stored in archive.with_images(rows):
            name, _ = archive.add_image("images", row, stored)
            line = json_bytes(fields(row) | {"file_name": f"images/{name}"})
            archive.metadata.write(line + b"\n")
            yield archive.take()
        yield from archive.finish()


def _name(path: str, ending: str, copy: int) -> str:
    """With `data_dir`, `datasets` ignores the card. On seeing a split it would ignore the
    metadata too, and take the pool's old folders for labels. `::` joins two addresses.
    """
    return path_name(without_split_words(path.replace("::", "%3A%3A")), ending, copy)
