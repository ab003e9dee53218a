"""Write CSV and JSON Lines."""

import csv
import io
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from prioritization.exchange.rows import ExportRow
from prioritization.exchange.spreadsheet import as_text


def fields(row: ExportRow) -> dict[str, Any]:
    return {
        "file_name": row.file_name,
        "label": row.label,
        "predicted": row.predicted,
        "wrong": row.wrong,
        "confidence": _number(row.confidence),
        "rank": None if row.rank is None else int(row.rank),
        "score": _number(row.score),
    }


def json_bytes(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False).encode()


def write_csv(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    yield _csv_line(fields(ExportRow("")))
    for row in rows:
        yield _csv_line(map(_cell, fields(row).values()))


def write_json_lines(rows: Iterable[ExportRow], classes: Sequence[str]) -> Iterator[bytes]:
    for row in rows:
        yield json_bytes(fields(row)) + b"\n"


def _number(value: float | None) -> float | None:
    """A plain float, to the digits that float32 has. JSON cannot hold infinity."""
    return float(f"{value:.7g}") if value is not None and math.isfinite(value) else None


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return as_text(value) if isinstance(value, str) else value


def _csv_line(cells: Iterable[Any]) -> bytes:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().encode()
