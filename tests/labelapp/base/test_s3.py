import hashlib
import io
from types import SimpleNamespace

import numpy as np
import pytest
from botocore.awsrequest import AWSResponse
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image as Picture

from labelapp.base import files
from labelapp.base.s3 import BucketStorage
from labelapp.core.pools.content import decoded_batches, image_bytes, images_between
from labelapp.core.projects.models import Project
from labelapp.ops.deleting.services import delete
from labelapp.settings import backends
from tests import servers
from tests.labelapp.helpers import stored_files
from tests.models import random_images


@pytest.fixture
def bucket(settings, monkeypatch):
    with servers.s3() as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        settings.STORAGES = settings.STORAGES | {"default": backends.storage()}
        yield default_storage.bucket


def test_a_projects_life_in_a_bucket(site, bucket, settings):
    desk = site.add_queue(12)
    assert len(desk.label(3)) == 3
    desk.retrain()
    with default_storage.open(Project.objects.get().model_versions.get().file) as file:
        assert file.read() == site.model_file

    sent = []
    bucket.meta.client.meta.events.register(
        "after-call.s3.GetObject", lambda parsed, **_: sent.append(parsed.get("ContentLength"))
    )
    images, pixels = images_between(desk.pool, 3, 8), random_images(12)[3:8]
    assert np.array_equal(Picture.open(io.BytesIO(image_bytes(images[0]))), pixels[0])
    [decoded] = decoded_batches(images)
    assert np.array_equal(np.squeeze(decoded), pixels)
    assert sent == [images[0].length, sum(image.length for image in images)]

    bucket.put_object(Key="team/notes.txt", Body=b"An operator's")
    listed = list(files.listing())
    assert len(listed) == len(list(bucket.objects.all())) - 1
    assert all(files.is_whole(each.name, len(b"".join(files.blocks(each.name)))) for each in listed)
    default_storage.delete("notes.txt")

    assert {each.key.partition("/")[0] for each in bucket.objects.all()} == {"team"}
    assert stored_files() == list(settings.FILE_UPLOAD_TEMP_DIR.iterdir()) == []
    delete(site.admin.user, Project.objects.get(), "Pets")
    assert list(bucket.objects.all()) == []

    with pytest.raises(FileNotFoundError):
        files.read("packs/gone")
    with pytest.raises(FileNotFoundError):
        list(files.blocks("packs/gone"))
    bucket.delete()
    with pytest.raises(OSError, match="NoSuchBucket"):
        list(files.listing())  # Not a write, for which SeaweedFS would make the bucket again.


@pytest.fixture
def upload_headers(monkeypatch, tmp_path):
    """Of an upload over HTTPS, where boto3 would use trailers. Nothing is sent."""
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")

    def upload():
        keys = {"access_key": "dummy", "secret_key": "dummy"}
        storage = BucketStorage(bucket_name="labels", endpoint_url="https://store.invalid", **keys)
        sent = {}

        def answer(request, **_):
            sent.update({name.lower(): value for name, value in request.headers.items()})
            return AWSResponse(request.url, 200, {}, SimpleNamespace(stream=lambda: [b""]))

        storage.connection.meta.client.meta.events.register("before-send.s3", answer)
        storage.save("file", ContentFile(b"bytes"))
        return sent

    return upload


def test_an_upload_is_signed_and_has_no_checksum_that_other_stores_refuse(upload_headers):
    headers = upload_headers()
    assert headers["x-amz-content-sha256"].decode() == hashlib.sha256(b"bytes").hexdigest()
    assert not [name for name in headers if "checksum" in name or "trailer" in name]
    assert "content-encoding" not in headers


@pytest.mark.parametrize("place", ["environment", "file"])
def test_an_operator_can_ask_for_checksums(upload_headers, monkeypatch, tmp_path, place):
    if place == "file":
        (tmp_path / "config").write_text("[default]\nrequest_checksum_calculation=when_supported")
    else:
        monkeypatch.setenv("AWS_REQUEST_CHECKSUM_CALCULATION", "when_supported")
    assert "x-amz-sdk-checksum-algorithm" in upload_headers()
