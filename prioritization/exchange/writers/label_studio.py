"""Write Label Studio's tasks."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import quote

from prioritization.exchange.label_studio import LOCAL_FILES
from prioritization.exchange.rows import ExportRow
from prioritization.exchange.tabular import fields, json_bytes
from prioritization.labels import NO_PREDICTION_NAME


def write_label_studio(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    yield b"["
    for number, row in enumerate(rows):
        values = fields(row)
        data = {"image": LOCAL_FILES + quote(row.file_name), "file_name": row.file_name}
        data |= {key: values[key] for key in ("rank", "score") if values[key] is not None}
        task: dict[str, Any] = {"data": data, "annotations": [], "predictions": []}
        if row.label is not None:
            task["annotations"].append(_result(row.label))
        if row.predicted not in (None, NO_PREDICTION_NAME):
            score = {} if values["confidence"] is None else {"score": values["confidence"]}
            task["predictions"].append(_result(row.predicted) | score)
        yield (b",\n" if number else b"\n") + json_bytes(task)
    yield b"\n]\n"


def _result(name: str) -> dict[str, Any]:
    control = {"from_name": "choice", "to_name": "image", "type": "choices"}
    return {"result": [{**control, "value": {"choices": [name]}}]}
