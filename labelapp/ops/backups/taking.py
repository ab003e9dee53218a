"""Takes a backup while people label and jobs run. It only reads the install."""

import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from django.db.models import Count, Model
from django.utils import timezone

from labelapp.base import files
from labelapp.ops.backups import rows
from labelapp.ops.backups.folder import Manifest, Table, Writer, file_member, table_member
from labelapp.ops.backups.references import named_files
from labelapp.ops.backups.schema import Schema, applied_migrations, snapshot
from prioritization.errors import InputError

MAX_SNAPSHOTS = 50
# A failing job deletes its upload just before it ends, so one more look is not enough.
MISSES_OF_A_LOST_FILE = 3
PAUSE_SECONDS = 0.5


def back_up(target: Path, *, allow_lost_files: bool = False) -> Manifest:
    """`target` appears only once the backup is whole and on disk."""
    if target.exists():
        raise InputError(f"{target} exists already. Name a new folder.")
    schema = Schema.of_install()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=f"{target.name}.partial-", dir=target.parent))
    try:
        writer = Writer(draft)
        manifest = _write(writer, schema, allow_lost_files)
        writer.finish(manifest)
        for folder in (*draft.rglob("*/"), draft):
            files.flush(folder)
        draft.rename(target)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    files.flush(target.parent)
    return manifest


def _write(writer: Writer, schema: Schema, allow_lost_files: bool) -> Manifest:
    """Files never change, and go only after their rows have.

    So if one of a snapshot's files is gone, a later snapshot does without it, and needs few that
    are not copied yet. The bulk is copied under none, since SQLite's log grows while one is open.
    """
    copies = _Copies(writer)
    copies.add(named_files(schema.tables.values()))
    for _ in range(MAX_SNAPSHOTS):
        with snapshot():
            taken_at = timezone.now()
            if applied_migrations() != schema.migrations:
                raise InputError("The database was migrated during the backup. Take it again.")
            named = named_files(schema.tables.values())
            absent = copies.add(named)
            if all(copies.misses[name] >= MISSES_OF_A_LOST_FILE for name in absent):
                if absent and not allow_lost_files:
                    raise InputError(
                        f"{len(absent):,} file(s) that rows name are missing or cut short, such as "
                        f"{absent[0]}. `check_files` lists them. To back up the rest, add "
                        "--allow-lost-files."
                    )
                copies.keep_only(named)
                return Manifest(
                    taken_at=taken_at,
                    migrations=schema.migrations,
                    tables={name: _add_table(writer, each) for name, each in schema.tables.items()},
                    files=len(copies.names),
                    lost_files=absent,
                    not_held=_in_place(schema),
                )
        time.sleep(PAUSE_SECONDS)
    raise InputError("Files were deleted faster than they could be copied. Take the backup again.")


def _in_place(schema: Schema) -> dict[str, int]:
    if not (originals := schema.tables.get("pools_original")):  # before an upgrade
        return {}
    rows = originals._base_manager.filter(image__isnull=False, image__pack=None)
    return dict(rows.values_list("source__location").annotate(Count("image", distinct=True)))


class _Copies:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.names: set[str] = set()
        self.misses: Counter[str] = Counter()

    def add(self, names: set[str]) -> list[str]:
        """Returns those that could not be copied."""
        absent = [name for name in sorted(names - self.names) if not self._copy(name)]
        self.misses.update(absent)
        return absent

    def keep_only(self, names: set[str]) -> None:
        for name in self.names - names:
            self._writer.remove(file_member(name))
        self.names &= names

    def _copy(self, name: str) -> bool:
        try:
            is_whole = files.is_whole(name, self._writer.add(file_member(name), files.blocks(name)))
        except FileNotFoundError:
            is_whole = False
        if is_whole:
            self.names.add(name)
        else:
            self._writer.remove(file_member(name))
        return is_whole


def _add_table(writer: Writer, model: type[Model]) -> Table:
    table = Table(columns=rows.columns_of(model), rows=0, last_id=rows.last_id(model))

    def blocks() -> Iterator[bytes]:
        for lines in rows.dump(model):
            table.rows += len(lines)
            yield b"".join(lines)

    if model._base_manager.exists():
        writer.add(table_member(model._meta.db_table), blocks())
    return table
