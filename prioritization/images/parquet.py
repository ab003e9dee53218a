"""Parquet files with an image column, as the Hugging Face `datasets` library writes them."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple

from prioritization.archives.disk_list import DiskList
from prioritization.archives.limits import Limits, check_totals
from prioritization.archives.members import Member, clean_name, name_problem
from prioritization.errors import InputError
from prioritization.images.arrays import stored_label
from prioritization.images.entries import Rejected
from prioritization.images.image_files import Encoded

_SHARD = re.compile(r"(.*?)(?:[-/]\d{4,5}(?:-of-\d+.*)?)?\.parquet", re.IGNORECASE)
_LABEL_COLUMNS = ("label", "labels", "fine_label", "class", "category", "target")
_ROWS_AT_ONCE = 64
_PATHS_AT_ONCE = 4096
_ODD_METADATA = (ValueError, TypeError, LookupError, AttributeError)


class ParquetSet(NamedTuple):
    name: str  # such as `data/train`
    members: list[Member]

    def reader(self, limits: Limits, prefix: str) -> "ParquetReader":
        return ParquetReader(self.members, limits, prefix)


class _Columns(NamedTuple):
    image: str
    has_paths: bool
    label: str | None
    class_names: list[str] | None


def parquet_sets(members: list[Member]) -> Iterator[ParquetSet]:
    """The shards of each split."""
    found: dict[str, list[Member]] = {}
    for member in members:
        if match := _SHARD.fullmatch(member.name):
            found.setdefault(match[1], []).append(member)
    return (ParquetSet(name, shards) for name, shards in found.items())


class ParquetReader:
    """Images keep their paths if each has its own, and are otherwise named by index."""

    def __init__(self, shards: list[Member], limits: Limits, prefix: str = "") -> None:
        self._limits, self._prefix = limits, prefix
        self._shards: list[tuple[Member, int]] = []  # each with its number of rows
        self._paths: DiskList[str] = DiskList()
        self.total = 0
        for shard in shards:
            with _opened(shard) as file:
                columns, rows = _columns(file.schema_arrow), file.metadata.num_rows
                groups = map(file.metadata.row_group, range(file.num_row_groups))
                check_totals(self.total + rows, sum(g.total_byte_size for g in groups), limits)
                rows = self._note_paths(file, columns) if columns.has_paths else max(rows, 0)
            self._shards.append((shard, rows))
            self.total += rows

    def _note_paths(self, file: Any, columns: _Columns) -> int:
        """Those that can be names. Returns the number of rows."""
        rows = 0
        for batch in file.iter_batches(_PATHS_AT_ONCE, columns=[f"{columns.image}.path"]):
            rows += len(batch)
            for cell in batch.column(0).to_pylist():
                if not name_problem(path := clean_name((cell or {}).get("path") or "")):
                    self._paths.append(path, key=path)
        return rows

    def files(self) -> Iterator[Encoded | Rejected]:
        paths = self._paths if self._paths.count_keys() == self.total else range(self.total)
        names = (f"{self._prefix}{path}" for path in paths)
        for shard, count in self._shards:
            unread = islice(names, count)
            problem = f"The Parquet file {shard.name} has fewer rows than it states. Copy it again."
            try:
                with _opened(shard) as file:
                    columns = _columns(file.schema_arrow)
                    wanted = [name for name in (columns.image, columns.label) if name]
                    batches = file.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False)
                    rows = (row for batch in batches for row in batch.to_pylist())
                    for row, name in zip(rows, unread, strict=False):
                        yield _file(name, row, columns)
            except InputError as error:
                problem = str(error)
            yield from (Rejected(name, problem) for name in unread)


def _file(name: str, row: dict[str, Any], columns: _Columns) -> Encoded | Rejected:
    cell = row[columns.image]
    data = cell.get("bytes") if isinstance(cell, dict) else cell
    if data is None:
        return Rejected(name, "The row holds no image. Save the data set with its images embedded.")
    value = row.get(columns.label or "")
    try:
        label = None if value is None or value != value else stored_label(value)  # NaN is a gap
    except (InputError, TypeError):
        return Rejected(name, f"The label {value} is no class index or name. Correct it.")
    if isinstance(label, int) and columns.class_names:
        if not 0 <= label < len(columns.class_names):
            return Rejected(name, f"The label {label} is not among the file's classes. Correct it.")
        label = columns.class_names[label]
    return Encoded(name, data, label)


def is_plain_table(member: Member) -> bool:
    """Whether it is a Parquet file with no images in it."""
    with suppress(InputError), _opened(member) as file:
        return not any(_holds_bytes(field.type) for field in file.schema_arrow)
    return False


def plain_rows(member: Member, limits: Limits) -> Iterator[dict[str, Any]]:
    """Those of a plain table, with names for the indices of each `ClassLabel`."""
    with _opened(member) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        check_totals(0, sum(group.total_byte_size for group in groups), limits)
        names = {key: dict(enumerate(x)) for key, x in _class_names(file.schema_arrow).items()}
        for batch in file.iter_batches(_PATHS_AT_ONCE, use_threads=False):
            for row in batch.to_pylist():
                yield row | {key: known.get(row[key]) for key, known in names.items()}


def _parts(kind: Any) -> dict[str, Any]:
    from pyarrow import types

    return {part.name: part.type for part in kind} if types.is_struct(kind) else {}


def _holds_bytes(kind: Any) -> bool:
    from pyarrow import types

    kind = _parts(kind).get("bytes", kind)
    return bool(types.is_binary(kind) or types.is_large_binary(kind))


def _class_names(schema: Any) -> dict[str, list[str]]:
    info = json.loads((schema.metadata or {}).get(b"huggingface", "{}")).get("info", {})
    return {
        column: [str(name) for name in feature["names"]]
        for column, feature in info.get("features", {}).items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


def _columns(schema: Any) -> _Columns:
    from pyarrow import types

    images = [field.name for field in schema if _holds_bytes(field.type)]
    images = [name for name in images if name in ("image", "img")] or images
    if len(images) != 1:
        raise InputError(
            f"The Parquet file has {len(images)} image columns among {', '.join(schema.names)}. "
            "Save it with one."
        )
    plain = {field.name.lower(): field.name for field in schema if not types.is_nested(field.type)}
    labels = [plain[name] for name in _LABEL_COLUMNS if name in plain]
    label = labels[0] if labels else None
    has_paths = "path" in _parts(schema.field(images[0]).type)
    return _Columns(images[0], has_paths, label, _class_names(schema).get(label or ""))


@contextmanager
def _opened(shard: Member) -> Iterator[Any]:
    import pyarrow
    from pyarrow.parquet import ParquetFile

    with ExitStack() as stack:
        file = stack.enter_context(shard.open())
        if isinstance(file, zipfile.ZipExtFile):  # Each step back would unpack it from the start.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            yield ParquetFile(file, pre_buffer=False, buffer_size=2**20)
        except InputError:
            raise
        except (pyarrow.ArrowException, OSError, *_ODD_METADATA) as error:
            raise InputError(
                f"The Parquet file {shard.name} is damaged or cut short. Copy it again."
            ) from error
