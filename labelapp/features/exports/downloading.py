"""Sends an export, and records the labels that it gives away."""

from collections.abc import Iterator

import numpy as np
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from labelapp.features.exports.snapshot import Snapshot
from labelapp.features.exports.writing import write
from prioritization.exchange.exports import ExportFormat

_CUT_SHORT = b"\nThis export stopped on an error and is incomplete. Download it again.\n"


def exported(
    snapshot: Snapshot, indices: np.ndarray, form: ExportFormat, name: str
) -> StreamingHttpResponse:
    snapshot.record_export(indices)
    # Several formats end in .zip, and would otherwise share a name.
    kind = "" if form.extension == f".{form.name}" else form.name
    stem = slugify(f"{name} {kind}".replace(".", " "), allow_unicode=True)
    content = write(snapshot, indices, form)
    return download(content, stem + form.extension, form.content_type, len(indices))


def download(
    content: Iterator[bytes] | Iterator[str], name: str, content_type: str, count: int
) -> StreamingHttpResponse:
    headers = {
        "Content-Disposition": content_disposition_header(True, name),
        "X-Image-Count": str(count),
        "Cache-Control": "private, no-store",
    }
    return StreamingHttpResponse(_marked_if_cut(content), content_type, headers=headers)


def _marked_if_cut(content: Iterator[bytes] | Iterator[str]) -> Iterator[bytes | str]:
    """A table that lacks its last rows looks whole, and a proxy may hide the broken connection."""
    try:
        yield from content
    except Exception:
        yield _CUT_SHORT
        raise
