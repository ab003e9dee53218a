"""Write the imagefolder layout of Hugging Face's `datasets`. Its metadata reads as any table."""

from collections.abc import Iterable, Iterator, Sequence

from prioritization.exchange.rows import ExportRow
from prioritization.exchange.tabular import fields, json_bytes
from prioritization.exchange.writers.image_archive import ImageArchive

# Without it, `datasets` takes "train" or "test" in a path for a split, and takes each column's
# type from the first rows, which may have no label.
_CARD = """\
---
configs:
- config_name: default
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
    with ImageArchive("metadata.jsonl") as archive:
        archive.add_text("README.md", _CARD)
        for row in rows:
            name, _ = archive.add_image("images", row)
            line = json_bytes(fields(row) | {"file_name": f"images/{name}"})
            archive.metadata.write(line + b"\n")
            yield archive.take()
        yield from archive.finish()
