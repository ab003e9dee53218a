import hashlib
import os
import zlib
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from labelapp.base.broker import app
from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.uploads import services
from labelapp.core.uploads.models import Upload, partial_folder
from tests.labelapp.helpers import Caller, archive, drain
from tests.models import random_images

DATA = bytes(range(100))


@pytest.fixture(autouse=True)
def _own_folder(settings, tmp_path):
    settings.DATA_DIR = tmp_path


def start(caller, data=DATA, name="a.bin", **body):
    return caller.post("/uploads", name=name, size=len(data), **body)


def put(caller, upload, data, offset, end, **query):
    query = {"offset": offset, "crc32": zlib.crc32(data[:end])} | query
    return caller.http.put(
        f"/api/v1/uploads/{upload['id']}",
        data[offset:end],
        query_params={key: value for key, value in query.items() if value is not None},
    )


def send_whole(caller, data, name):
    upload, half = start(caller, data, name), len(data) // 2
    assert put(caller, upload, data, 0, half).status_code == 200
    assert put(caller, upload, data, half, len(data)).status_code == 200
    return upload["id"]


def post_form(caller, path, **fields):
    return caller.browser.post(path, fields, headers={"Accept": "application/json"})


def test_an_upload_is_found_again_and_goes_on_where_it_stopped(site):
    put(site.admin, first := start(site.admin), DATA, 0, 40)
    again = start(site.admin)
    assert again == first | {"received": 40, "crc32": zlib.crc32(DATA[:40])}
    assert start(site.admin, key="another file")["received"] == 0
    for offset in (0, 50):
        refused = put(site.admin, again, DATA, offset, 100)
        assert (refused.status_code, "offset 40" in refused.json()["detail"]) == (409, True)
    assert put(site.admin, again, DATA, 40, 100).json()["received"] == 100
    assert Upload.objects.get(pk=again["id"]).path.read_bytes() == DATA


@pytest.mark.parametrize(
    ("data", "end", "query", "cause"),
    [
        (DATA[::-1], 100, {"crc32": zlib.crc32(DATA)}, "crc32"),
        (DATA, 100, {"crc32": None}, "crc32"),
        (DATA + b"more", 104, {}, "runs past"),
        (DATA, 0, {}, "empty"),
    ],
    ids=["damaged", "unchecked", "too long", "empty"],
)
def test_a_bad_chunk_is_not_kept_and_can_be_sent_again(site, data, end, query, cause):
    upload = start(site.admin)
    assert cause in put(site.admin, upload, data, 0, end, **query).json()["detail"]
    assert site.admin.get(f"/uploads/{upload['id']}") == upload
    put(site.admin, upload, DATA, 0, 100)
    assert Upload.objects.get().path.read_bytes() == DATA


def test_a_sha256_stands_for_the_chunks_checksums(site):
    sha256 = hashlib.sha256(DATA).hexdigest()
    upload = start(site.admin, sha256=sha256)
    assert "sha256" in put(site.admin, upload, DATA[::-1], 0, 100, crc32=None).json()["detail"]
    assert site.admin.get("/uploads") == []
    upload = start(site.admin, sha256=sha256.upper())
    assert put(site.admin, upload, DATA, 0, 100, crc32=None).json()["received"] == 100


def test_limits_are_enforced_before_any_byte_is_sent(site, settings, monkeypatch):
    settings.MAX_UPLOAD_BYTES = 100
    assert "100 bytes" in start(site.admin, DATA + b"x", expect=400)["detail"]
    start(site.admin, b"", expect=400)
    first, _ = start(site.admin, key="1"), start(site.admin, key="2")
    assert "discard" in start(site.admin, key="3", expect=409)["detail"]
    assert site.admin.http.delete(f"/api/v1/uploads/{first['id']}").status_code == 204
    start(site.admin, b"x")
    monkeypatch.setattr(services, "MAX_OPEN_UPLOADS", 2)
    start(site.admin, b"xy", expect=409)
    settings.MAX_UPLOAD_BYTES = 2**60
    site.member("ann").post("/uploads", name="vast", size=2**60, expect=507)


def test_an_upload_is_private_to_its_owner(site):
    ann, other = site.member("ann"), Caller("root", is_site_admin=True)
    upload_id = send_whole(ann, site.model_file, "model.onnx")
    assert other.get("/uploads") == []
    other.get(f"/uploads/{upload_id}", expect=404)
    assert put(other, {"id": upload_id}, DATA, 0, 1).status_code == 404
    assert other.http.delete(f"/api/v1/uploads/{upload_id}").status_code == 404
    refused = post_form(other, f"/projects/{site.project}/models/new/", file_upload=upload_id)
    assert "You have no upload" in refused.json()["detail"]
    assert len(ann.get("/uploads")) == 1


def test_abandoned_uploads_and_stray_files_are_cleared(site):
    old, fresh = start(site.admin, key="old"), start(site.admin, key="fresh")
    long_ago = timezone.now() - services.KEPT_FOR - timedelta(minutes=1)
    Upload.objects.filter(pk=old["id"]).update(touched_at=long_ago)
    (stray := partial_folder() / "stray").touch()
    os.utime(stray, (0, 0))
    app.loader.import_default_modules()  # as beat does before it reads its schedule
    app.finalize()
    app.tasks[app.conf.beat_schedule["periodic.clear_abandoned_uploads"]["task"]].run()
    assert site.admin.get("/uploads") == [fresh]
    assert list(partial_folder().iterdir()) == [Upload.objects.get().path]


def test_an_upload_that_is_resumed_during_a_clean_up_stays(site):
    upload = start(site.admin)
    Upload.objects.update(touched_at=timezone.now() - 2 * services.KEPT_FOR)

    def resume_first(execute, sql, *rest):
        if sql.startswith("DELETE"):
            Upload.objects.update(touched_at=timezone.now())
        return execute(sql, *rest)

    with connection.execute_wrapper(resume_first):
        services.clear_abandoned()
    assert put(site.admin, upload, DATA, 0, 10).status_code == 200


def test_any_form_takes_an_upload_and_a_refusal_keeps_it(site):
    page = f"/projects/{site.project}/models/new/"
    upload_id = send_whole(site.admin, site.model_file, "big.onnx")
    for name in ("x" * 300, "a\tb"):  # refused by the form, and by the service
        assert post_form(site.admin, page, file_upload=upload_id, name=name).status_code == 400
    assert post_form(site.admin, page, file_upload=upload_id).status_code == 200
    drain()
    model = ModelVersion.objects.get()
    assert (model.name, model.job.state) == ("big.onnx", "done")
    assert (site.admin.get("/uploads"), list(partial_folder().iterdir())) == ([], [])


def test_the_api_takes_a_finished_upload_once(site):
    path = f"/api/v1/projects/{site.project}/pools"
    content = archive({"a.png": random_images(1)[0]})
    unfinished = start(site.admin, content, "pool.zip")["id"]
    assert site.admin.http.post(path, {"file_upload": unfinished}).status_code == 409
    fields = {"file_upload": send_whole(site.admin, content, "pool.zip")}
    pool = site.admin.finish(site.admin.http.post(path, fields).json())["id"]
    assert site.admin.get(f"/pools/{pool}")["images"] == 1
    assert site.admin.http.post(path, fields).status_code == 400
