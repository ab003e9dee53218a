"""Removes what deletions and killed processes leave behind."""

import contextlib
import math
import shutil
import time

from django.conf import settings
from django.core.files.storage import default_storage

from labelapp.base.errors import Conflict
from labelapp.core.pools import rendition_cache
from labelapp.core.projects.models import Project
from labelapp.core.uploads.services import clear_abandoned
from labelapp.ops.backups import checking, repacking
from labelapp.ops.backups.schema import created_at
from labelapp.workflows.deleting.erasing import delete_empty_packs


def clean_up(*, force: bool = False, repacking_seconds: float = math.inf) -> str:
    """Returns what it did, in words."""
    rendition_cache.sweep()
    found = checking.compare()
    if not force:
        _refuse_anothers_storage(found)
    for file in found.unreferenced:
        default_storage.delete(file.name)
    clear_abandoned()
    _remove_temporary_files()
    for project_id in Project.objects.values_list("pk", flat=True):
        delete_empty_packs(project_id)
    deadline, repacked = time.monotonic() + repacking_seconds, 0
    for pack in repacking.loose_packs(found.named):
        if time.monotonic() < deadline:
            repacking.repack(pack)
            repacked += 1
    size = sum(file.size for file in found.unreferenced)
    return (
        f"Removed {len(found.unreferenced):,} unreferenced file(s) of {size:,} bytes, "
        f"and rewrote {repacked:,} pack(s) without their deleted images."
    )


def _refuse_anothers_storage(found: checking.Findings) -> None:
    """To the wrong database, an empty one or an old copy, files in use look like leftovers."""
    if found.missing:
        doubt = f"{len(found.missing):,} file(s) that its rows name are missing"
    elif len(found.unreferenced) > len(found.named):
        doubt = "its rows name fewer than half of the stored files"
    elif found.unreferenced and min(each.written_at for each in found.unreferenced) < created_at():
        doubt = "some of the stored files are older than it is"
    else:
        return
    raise Conflict(
        f"Nothing was removed, since the database may not be this storage's own: {doubt}. "
        "See what `check_files` lists. If the two do belong together, run `clean_up --force`."
    )


def _remove_temporary_files() -> None:
    """This machine's: what killed workers left, and their copies of uploads."""
    cutoff = checking.in_use_since().timestamp()
    for path in settings.FILE_UPLOAD_TEMP_DIR.iterdir():
        with contextlib.suppress(FileNotFoundError):
            if not path.name.startswith(("step-", "tmp")) or path.lstat().st_mtime >= cutoff:
                continue
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
