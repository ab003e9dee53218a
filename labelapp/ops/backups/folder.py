"""A backup on disk. docs/files.md describes the format, which every later release must read."""

import hashlib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ValidationError

from prioritization.errors import InputError

FORMAT_VERSION = 1
MANIFEST, CHECKSUMS = "manifest.json", "SHA256SUMS"
_CHECKSUM_LINE = re.compile(r"([0-9a-f]{64})  ((?:[\w-][\w.-]*/)*[\w-][\w.-]*)")


class Table(BaseModel):
    columns: list[str]
    rows: int
    last_id: int


class Manifest(BaseModel):
    format: Literal["labelapp-backup"] = "labelapp-backup"
    format_version: int = FORMAT_VERSION
    taken_at: AwareDatetime
    migrations: list[str]
    tables: dict[str, Table]
    files: int
    lost_files: list[str]  # that rows name, and that the install itself lacked
    not_held: dict[str, int] = {}  # how many images stay in place, by their folder or prefix

    @property
    def notes(self) -> list[str]:
        return [
            f"Not in the backup: the {count:,} image(s) that are read from {location}. Their "
            "labels are in it. Back up the files themselves separately."
            for location, count in self.not_held.items()
        ]

    @property
    def summary(self) -> str:
        rows = sum(table.rows for table in self.tables.values())
        return f"{rows:,} rows and {self.files:,} files, as of {self.taken_at:%Y-%m-%d %H:%M:%S %Z}"


def table_member(table: str) -> str:
    return f"tables/{table}.jsonl"


def file_member(name: str) -> str:
    return f"files/{name}"


class Writer:
    """Only the owner can read what it writes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._digests: dict[str, str] = {}

    def add(self, member: str, blocks: Iterable[bytes]) -> int:
        """Returns its size."""
        path, digest = self._root / member, hashlib.sha256()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        with path.open("wb") as file:
            for block in blocks:
                digest.update(block)
                file.write(block)
            file.flush()
            os.fsync(file.fileno())
            self._digests[member] = digest.hexdigest()
            return file.tell()

    def remove(self, member: str) -> None:
        self._digests.pop(member, None)
        (self._root / member).unlink(missing_ok=True)

    def finish(self, manifest: Manifest) -> None:
        self.add(MANIFEST, [manifest.model_dump_json(indent=1).encode(), b"\n"])
        lines = [f"{digest}  {member}\n".encode() for member, digest in self._digests.items()]
        self.add(CHECKSUMS, lines)


class Backup:
    """Opening it reads no more than its manifest and its list of checksums."""

    def __init__(self, root: Path) -> None:
        self.root = root
        if not root.is_dir():
            raise InputError(f"{root} is not a folder. Name the folder that `backup` made.")
        if not ((root / MANIFEST).is_file() and (root / CHECKSUMS).is_file()):
            raise InputError(
                f"{root} is no backup, or one that was cut short: it lacks {MANIFEST} or "
                f"{CHECKSUMS}."
            )
        self._refuse_a_later_format()
        self._digests = self._read_checksums()
        self._verify(MANIFEST)
        try:
            self.manifest = Manifest.model_validate_json((root / MANIFEST).read_bytes())
        except ValidationError as error:
            raise self.damaged(f"{MANIFEST} is not a backup's") from error
        prefix = file_member("")
        self.files = [
            each.removeprefix(prefix) for each in self._digests if each.startswith(prefix)
        ]
        self.tables = {name: each for name, each in self.manifest.tables.items() if each.rows}
        if len(self.files) != self.manifest.files or any(
            table_member(name) not in self._digests for name in self.tables
        ):
            raise self.damaged(f"{CHECKSUMS} does not list what {MANIFEST} does")

    @property
    def identity(self) -> str:
        return self._digests[MANIFEST]

    def verify(self) -> None:
        for member in self._digests:
            self._verify(member)

    def damaged(self, cause: str) -> InputError:
        return InputError(f"The backup is damaged: {cause}. Nothing was restored.")

    def _refuse_a_later_format(self) -> None:
        """Before the checksums, which a later format may keep in another way."""
        try:
            version = json.loads((self.root / MANIFEST).read_bytes())["format_version"]
            is_later = version > FORMAT_VERSION
        except (ValueError, TypeError, KeyError) as error:
            raise self.damaged(f"{MANIFEST} cannot be read") from error
        if is_later:
            raise InputError(
                f"The backup has format {version}, and this release reads formats up to "
                f"{FORMAT_VERSION}. Upgrade first."
            )

    def _read_checksums(self) -> dict[str, str]:
        digests = {}
        lines = (self.root / CHECKSUMS).read_text("utf-8", errors="replace").splitlines()
        for number, line in enumerate(lines, 1):
            if not (match := _CHECKSUM_LINE.fullmatch(line)):
                raise self.damaged(f"line {number} of {CHECKSUMS} cannot be read")
            digests[match[2]] = match[1]
        if MANIFEST not in digests:
            raise self.damaged(f"{CHECKSUMS} is cut short")
        return digests

    def _verify(self, member: str) -> None:
        try:
            with (self.root / member).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            raise self.damaged(f"{member} is missing") from None
        if digest != self._digests[member]:
            raise self.damaged(f"{member} does not match its checksum")
