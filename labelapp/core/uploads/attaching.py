"""Lets a finished upload stand for a file of a request: `file_upload=ID` in place of `file`."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import cast

from django.core.files.uploadedfile import UploadedFile
from django.http import Http404, HttpRequest

from labelapp.base.errors import Conflict
from labelapp.core.accounts.models import User
from labelapp.core.uploads.models import Upload, partial_folder
from labelapp.core.uploads.services import discard, find_upload
from prioritization.errors import InputError

_SUFFIX = "_upload"


class _ArrivedFile(UploadedFile):
    def __init__(self, upload: Upload, link: Path) -> None:
        super().__init__(link.open("rb"), upload.name, "application/octet-stream", upload.size)
        self._link = link

    def temporary_file_path(self) -> str:
        """Django's storage moves such a file, where it would copy another."""
        return str(self._link)


@contextmanager
def attached_uploads(request: HttpRequest, *fields: str) -> Iterator[None]:
    """Puts them in `request.FILES`. After an error they are kept, so a retry sends no bytes."""
    uploads = []
    with ExitStack() as stack:
        for field in fields:
            for upload_id in filter(None, request.POST.getlist(field + _SUFFIX)):
                uploads.append(_finished(cast(User, request.user), upload_id))
                link = partial_folder() / uuid.uuid4().hex
                link.hardlink_to(uploads[-1].path)
                stack.callback(link.unlink, missing_ok=True)
                file = stack.enter_context(_ArrivedFile(uploads[-1], link))
                request.FILES.appendlist(field, file)
        yield
    for upload in uploads:
        discard(upload)


def _finished(user: User, upload_id: str) -> Upload:
    try:
        upload = find_upload(user, upload_id)
    except Http404 as error:
        raise InputError(str(error)) from error
    if upload.received < upload.size or not upload.path.exists():
        raise Conflict(f"{upload.name} has not arrived whole. Send the rest of it first.")
    return upload
