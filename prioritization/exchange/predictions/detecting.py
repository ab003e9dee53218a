"""Tell a table of predictions from a model's file, by its name or its first bytes."""

import re
import zipfile
from pathlib import PurePosixPath
from typing import IO

from prioritization.archives.tables import heading_columns
from prioritization.exchange.table_layout import FILE_HEADINGS

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".jsonl", ".ndjson")
_HEAD_BYTES = 4096
_BINARY = re.compile(rb"[\0-\x08\x0e-\x1f]")


def is_prediction_table(file: IO[bytes], name: str) -> bool:
    """The file is left at its start."""
    if PurePosixPath(name.lower().removesuffix(".gz")).suffix in TABLE_SUFFIXES:
        return True
    try:
        file.seek(0)
        head = file.read(_HEAD_BYTES)
        if head.startswith(b"PK\x03\x04"):
            return _is_workbook(file)
        if head.startswith(b"PAR1"):
            return True
        cells = re.split(r'[,;|\t\r\n"]', head.decode(errors="ignore"))
        return not _BINARY.search(head) and bool(heading_columns(cells, FILE_HEADINGS[:-1]))
    finally:
        file.seek(0)


def _is_workbook(file: IO[bytes]) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except (zipfile.BadZipFile, ValueError, OSError, RuntimeError):
        return False  # The model's loader names the fault.
