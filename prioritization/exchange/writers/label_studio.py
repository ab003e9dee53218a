"""Write Label Studio's tasks, alone or in a zip with their images."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from prioritization.classnames import NONE_OF_THESE
from prioritization.exchange.label_studio import LOCAL_FILES
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.tabular import fields, json_bytes
from prioritization.exchange.writers.image_archive import ImageArchive
from prioritization.exchange.writers.pictures import IN_BROWSERS
from prioritization.labels import NO_PREDICTION_NAME

# Label Studio serves a file only from a project's storage, which must lie below the document root.
_README = """\
# Open this in Label Studio

1. In this folder, start Label Studio:

   ```sh
   LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT="$PWD" \\
     label-studio
   ```

2. Create a project, and paste the code below as its labeling interface.
3. Under Settings, Cloud Storage, add a source storage of the type Local files, with the absolute
   path of `images`. Save it, but do not sync it, which would add each image a second time.
4. Import `labels.json`.

```xml
<View>
  <Image name="image" value="$image"/>
  <Choices name="choice" toName="image">
{choices}  </Choices>
</View>
```
"""


def write_label_studio(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    yield b"["
    for number, row in enumerate(rows):
        yield (b",\n" if number else b"\n") + _task(row, row.file_name)
    yield b"\n]\n"


def write_label_studio_images(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    choices = (f"    <Choice value={quoteattr(name)}/>\n" for name in [*classes, NONE_OF_THESE])
    with ImageArchive("labels.json", opened=IN_BROWSERS) as archive:
        archive.add_text("README.md", _README.format(choices="".join(choices)))
        archive.metadata.write(b"[")
        for number, (row, stored) in enumerate(archive.with_images(rows)):
            name, _ = archive.add_image("images", row, stored)
            archive.metadata.write((b",\n" if number else b"\n") + _task(row, f"images/{name}"))
            yield archive.take()
        archive.metadata.write(b"\n]\n")
        yield from archive.finish()


def _task(row: ExportRow, path: str) -> bytes:
    """`path` is the image's, below Label Studio's document root."""
    values = fields(row)
    data = {"image": LOCAL_FILES + quote(path), "file_name": row.file_name}
    data |= {key: values[key] for key in ("rank", "score") if values[key] is not None}
    task: dict[str, Any] = {"data": data, "annotations": [], "predictions": []}
    if row.label is not None:
        task["annotations"].append(_result(row.label))
    if row.predicted not in (None, NO_PREDICTION_NAME):
        score = {} if values["confidence"] is None else {"score": values["confidence"]}
        task["predictions"].append(_result(row.predicted) | score)
    return json_bytes(task)


def _result(name: str) -> dict[str, Any]:
    control = {"from_name": "choice", "to_name": "image", "type": "choices"}
    return {"result": [{**control, "value": {"choices": [name]}}]}
