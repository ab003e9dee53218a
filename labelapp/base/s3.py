"""File storage in an S3-compatible bucket, with the methods that `files` asks of a storage."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session
from django.conf import settings
from django.core.files.base import File
from storages.backends.s3 import S3Storage

from labelapp.base.files import BLOCK_BYTES, Stored

_CHECKSUM_SETTINGS = ("request_checksum_calculation", "response_checksum_validation")


@contextlib.contextmanager
def _as_os_errors() -> Iterator[None]:
    """As a disk's are, so that a job's step is tried again."""
    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        is_missing = isinstance(error, ClientError) and error.response["Error"].get("Code") in (
            "NoSuchKey",
            "404",
        )
        raise (FileNotFoundError if is_missing else OSError)(f"S3 storage: {error}") from error


def checksums(profile: str | None) -> Config:
    """Only those that S3 requires, unless the operator's AWS settings say otherwise.

    boto3 would add CRC32 headers and trailers, which several other stores refuse or store as part
    of the file. Without them it signs each upload's SHA-256, so damage is still noticed.
    """
    saved = Session(profile=profile).get_scoped_config()
    chosen = {*saved, *(name for name in _CHECKSUM_SETTINGS if f"AWS_{name.upper()}" in os.environ)}
    return Config(**{name: "when_required" for name in _CHECKSUM_SETTINGS if name not in chosen})


class BucketStorage(S3Storage):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.client_config: Config = self.client_config.merge(checksums(self.session_profile))

    @_as_os_errors()
    def _save(self, name: str, content: File) -> str:
        return super()._save(name, content)

    @_as_os_errors()
    def delete(self, name: str) -> None:
        super().delete(name)

    @_as_os_errors()
    def listdir(self, name: str) -> tuple[list[str], list[str]]:
        return super().listdir(name)

    def _get_write_parameters(self, name: str, content: File | None = None) -> dict[str, str]:
        # Not what an uploader claims, nor a guess such as gzip, which some servers would unpack.
        return {"ContentType": "application/octet-stream"}

    @_as_os_errors()
    def read(self, name: str, offset: int, length: int) -> bytes:
        """Only these bytes are sent, where `open` would download the whole file."""
        if length == 0:
            return b""
        last = "" if length < 0 else offset + length - 1
        part = {"Range": f"bytes={offset}-{last}"} if offset or length > 0 else {}
        return self.bucket.Object(self._normalize_name(name)).get(**part)["Body"].read()

    def blocks(self, name: str) -> Iterator[bytes]:
        with _as_os_errors():
            body = self.bucket.Object(self._normalize_name(name)).get()["Body"]
            yield from body.iter_chunks(BLOCK_BYTES)

    def listing(self) -> Iterator[Stored]:
        prefix = f"{self.location}/" if self.location else ""
        with _as_os_errors():
            for each in self.bucket.objects.filter(Prefix=prefix):
                yield Stored(each.key.removeprefix(prefix), each.size, each.last_modified)

    @contextlib.contextmanager
    def local_path(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=settings.FILE_UPLOAD_TEMP_DIR) as folder:
            path = Path(folder) / PurePosixPath(name).name
            with _as_os_errors():
                self.bucket.download_file(self._normalize_name(name), str(path))
            yield path
