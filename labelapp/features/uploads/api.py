from uuid import UUID

from django.db.models import QuerySet
from ninja import Field, Router, Schema

from labelapp.core.uploads.chunks import append_chunk
from labelapp.core.uploads.models import Upload
from labelapp.core.uploads.services import discard, find_upload, own_uploads, start_upload
from labelapp.web.audit_log import not_logged
from labelapp.web.requests import SignedInRequest
from labelapp.web.schemas import WholeNumber

# An upload reaches the audit log when a project takes it.
router = Router(tags=["Uploads"])

_RAW_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}


class UploadIn(Schema):
    name: str
    size: WholeNumber
    sha256: str = Field("", pattern=r"^([0-9a-fA-F]{64})?$")
    key: str = Field("", max_length=200, pattern=r"^[ -~]*$")


class UploadOut(Schema):
    id: UUID
    name: str
    size: int
    received: int
    crc32: int


@router.post("/uploads", response=UploadOut)
@not_logged
def add_upload(request: SignedInRequest, body: UploadIn) -> Upload:
    """Start sending a file in chunks, or find where you left off.

    The same `name`, `size`, `sha256` and `key` (any text) give the same upload, which goes on at
    byte `received`. When all of it has arrived, send its id as `file_upload` in place of `file`.
    """
    return start_upload(request.user, body.name, body.size, sha256=body.sha256, key=body.key)


@router.get("/uploads", response=list[UploadOut])
def list_uploads(request: SignedInRequest) -> QuerySet[Upload]:
    """Your uploads that no call has taken yet. Each is cleared after 48 hours without a chunk."""
    return own_uploads(request.user)


@router.get("/uploads/{upload_id}", response=UploadOut)
def get_upload(request: SignedInRequest, upload_id: str) -> Upload:
    """How many bytes have arrived, and their CRC-32."""
    return find_upload(request.user, upload_id)


@router.put("/uploads/{upload_id}", response=UploadOut, openapi_extra=_RAW_BODY)
@not_logged
def add_chunk(
    request: SignedInRequest, upload_id: str, offset: int, crc32: int | None = None
) -> Upload:
    """Append the body, of any length, at `offset`, which must equal `received` (or else 409).

    `crc32` is zlib's CRC-32 of the file from its first byte to the end of this chunk. It may be
    left out if the upload has a `sha256`, which is checked when the last byte arrives.
    """
    upload = find_upload(request.user, upload_id)
    append_chunk(upload, offset, request.read, crc32)
    return upload


@router.delete("/uploads/{upload_id}", response={204: None})
@not_logged
def discard_upload(request: SignedInRequest, upload_id: str) -> None:
    """Give up an upload, and free its space."""
    discard(find_upload(request.user, upload_id))
