import io

import numpy as np
import pytest
from django.core.files.storage import default_storage
from PIL import Image as Picture

from labelapp.base import files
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
        files.save("packs", b"bytes")
