"""What the pages and the API routes share."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from django.core.files.base import File
from django.http import HttpRequest

from labelapp.core.accounts.models import User
from labelapp.core.uploads.attaching import attached_uploads
from prioritization.errors import InputError


class SignedInRequest(HttpRequest):
    user: User


def refuse_extra_files(request: HttpRequest, *fields: str, several: Collection[str] = ()) -> None:
    """Django hands over a field's last file only, and the others would be lost without a word."""
    for field, uploads in request.FILES.lists():
        if field not in fields:
            raise InputError(
                f"This call takes no file named {field!r}. Use {' and '.join(fields)}."
            )
        if len(uploads) > 1 and field not in several:
            raise InputError(f"{len(uploads)} files were sent as {field!r}. Send one at a time.")


def refuse_unknown_parameters(request: HttpRequest, *known: str) -> None:
    """For a download: a filter that is passed over would give far more than was asked for."""
    for name, values in request.GET.lists():
        if name not in known:
            advice = f"Use only {' and '.join(known)}." if known else "It takes none."
            raise InputError(f"This call has no parameter {name!r}. {advice}")
        if len(values) > 1:
            raise InputError(f"{name!r} was given {len(values)} times. Give it once.")


@contextmanager
def sent_file(request: HttpRequest, *other_fields: str) -> Iterator[File]:
    """An API call's `file`, or the upload that its `file_upload` names."""
    with attached_uploads(request, "file"):
        refuse_extra_files(request, "file", *other_fields)
        if "file" not in request.FILES:
            raise InputError("Send a multipart `file`, or an upload's id as `file_upload`.")
        yield request.FILES.getlist("file")[0]
