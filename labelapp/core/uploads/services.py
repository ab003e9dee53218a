"""An upload's life: started or found again, then taken, discarded or abandoned."""

import contextlib
import errno
import shutil
import time
import uuid
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import Http404
from django.utils import timezone

from labelapp.base.errors import Conflict, clean_line
from labelapp.base.transactions import do_outside, repeatable
from labelapp.core.accounts.models import User
from labelapp.core.uploads.models import Upload, partial_folder
from prioritization.errors import InputError

KEPT_FOR = timedelta(hours=48)
MAX_OPEN_UPLOADS = 20


def own_uploads(user: User) -> QuerySet[Upload]:
    return Upload.objects.filter(owner_id=user.pk).order_by("touched_at")


def find_upload(user: User, upload_id: str) -> Upload:
    """Only its owner sees an upload, whatever the roles of others."""
    try:
        return own_uploads(user).get(pk=uuid.UUID(upload_id))
    except (ValueError, Upload.DoesNotExist):
        raise Http404(
            f"You have no upload {upload_id[:40]!r}. It may have been used, discarded or left "
            "too long: send the file again."
        ) from None


def start_upload(user: User, name: str, size: int, *, sha256: str = "", key: str = "") -> Upload:
    """The same details give the same upload, so a client need remember nothing to resume."""
    name = clean_line(name.rpartition("/")[2], "A file's name", 255)
    if not 0 < size <= settings.MAX_UPLOAD_BYTES:
        raise InputError(
            f"{name} has {size:,} bytes, and this server takes files of 1 to "
            f"{settings.MAX_UPLOAD_BYTES:,} bytes."
        )
    clear_abandoned()
    return _resume_or_create(user, name=name, size=size, sha256=sha256.lower(), key=key)


@repeatable
def _resume_or_create(user: User, **details: Any) -> Upload:
    User.objects.select_for_update(no_key=True).get(pk=user.pk)
    if upload := own_uploads(user).filter(**details).first():
        row = Upload.objects.filter(pk=upload.pk)  # which a clean-up may have just deleted
        if row.update(touched_at=timezone.now()) and do_outside(upload.pk, upload.path.exists):
            return upload
        upload.delete()
    sizes = list(own_uploads(user).values_list("size", flat=True))
    needed = sum(sizes) + details["size"]
    if len(sizes) >= MAX_OPEN_UPLOADS or needed > 2 * settings.MAX_UPLOAD_BYTES:
        raise Conflict(
            f"You have {len(sizes)} unfinished upload(s) of {sum(sizes):,} bytes, which leaves no "
            "room for this one. Finish or discard some."
        )
    upload = do_outside("new", lambda: _with_a_file(Upload(owner=user, **details)))
    upload.save(force_insert=True)
    return upload


def _with_a_file(upload: Upload) -> Upload:
    partial_folder().mkdir(exist_ok=True)
    if upload.size > shutil.disk_usage(partial_folder()).free:
        raise OSError(errno.ENOSPC, "No room for the upload")
    upload.path.touch()
    return upload


def discard(upload: Upload) -> None:
    Upload.objects.filter(pk=upload.pk).delete()
    upload.path.unlink(missing_ok=True)


def clear_abandoned() -> None:
    abandoned = Upload.objects.filter(touched_at__lt=timezone.now() - KEPT_FOR)
    for upload in abandoned:
        if abandoned.filter(pk=upload.pk).delete()[0]:  # unless its owner has come back meanwhile
            upload.path.unlink(missing_ok=True)
    # A crash, or the deletion of an account, leaves a file without a row.
    live = {pk.hex for pk in Upload.objects.values_list("pk", flat=True)}
    oldest = time.time() - KEPT_FOR.total_seconds()
    for path in partial_folder().glob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.name not in live and path.stat().st_mtime < oldest:
                path.unlink()
