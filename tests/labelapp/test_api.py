"""Whatever is sent, a refusal is a 4xx with a detail."""

import errno
import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from labelapp.base import files
from labelapp.core.pools.models import Pool
from tests.labelapp.helpers import fail_calls, npz, stored_files
from tests.models import random_images

ODD_VALUES = [None, True, -1, 1.5, 10**30, float("inf"), "", "\0", "\ud800", [], [[]], {"a": 1}]
ODD_BODIES = [
    b"{",
    b"[]",
    b"null",
    b"7",
    b'"text"',
    b"\xff\xfe\0",
    b"[" * 100_000,
    b"1" * 3_000_000,
]


def assert_refused(response):
    assert 400 <= response.status_code < 500, response.content
    assert isinstance(response.json()["detail"], str)


@pytest.fixture
def json_calls(desk):
    item = desk.claim()[0]["id"]
    queue = {"model": desk.model, "pool": desk.pool, "method": "auto"}
    return {
        "/api/v1/projects": {"name": "P", "classes": ["a", "b"]},
        "/api/v1/queues": queue,
        f"/api/v1/queues/{desk.id}/claim": {"count": 1},
        f"/api/v1/queues/{desk.id}/labels": {"item": item, "label": "cat", "outcome": "class"},
        f"/api/v1/queues/{desk.id}/undo": {"item": item},
    }


@pytest.fixture
def upload_paths(site, desk):
    project = f"/api/v1/projects/{site.project}"
    return [f"{project}/models", f"{project}/pools", f"/api/v1/pools/{desk.pool}/labels"]


def test_an_odd_value_in_any_field_is_refused(site, json_calls):
    for path, body in json_calls.items():
        for field in body:
            for value in ODD_VALUES:
                if (field, value) == ("classes", []):  # the first model brings them
                    continue
                sent = json.dumps(body | {field: value})
                assert_refused(site.admin.http.post(path, sent, "application/json"))
        assert site.admin.http.post(path, body, "application/json").status_code == 200


def test_a_body_that_is_not_a_json_object_is_refused(site, json_calls):
    for path in json_calls:
        for body in ODD_BODIES:
            assert_refused(site.admin.http.post(path, body, "application/json"))


def test_too_long_a_key_is_refused(desk):
    desk.answer(desk.claim()[0], key="k" * 201, expect=422)


@pytest.mark.parametrize("count", [0, 101])
def test_a_claim_is_for_1_to_100_images(desk, count):
    assert "count" in desk.post("/claim", count=count, expect=422)["detail"]


def test_a_malformed_upload_is_refused_and_stores_nothing(site, upload_paths):
    before = stored_files()
    part = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\ncut short'
    for path in upload_paths:
        for body, kind in [
            (b"x", "multipart/form-data"),
            (b"x", "multipart/form-data; boundary=b"),
            (part, "multipart/form-data; boundary=b"),
            (b"{}", "application/json"),
        ]:
            assert_refused(site.admin.http.generic("POST", path, body, kind))
        for form in [
            {"file": "text"},
            {"file": SimpleUploadedFile("empty", b"")},
            {"file": [SimpleUploadedFile(name, b"x") for name in "ab"]},
            {name: SimpleUploadedFile("a", b"x") for name in ("file", "labels")},
        ]:
            assert_refused(site.admin.http.post(path, form))
    assert stored_files() == before


@pytest.mark.parametrize("name", ["../../x.npz", "猫" * 250, ".npz", "a b%00?.npz"], ids=len)
def test_any_file_name_is_safe(site, name):
    path = f"/projects/{site.project}/pools"
    started = site.admin.upload(path, npz(random_images(1)), name)
    assert re.fullmatch(r"uploads/[\w-]+/[^/]+", stored_files()[0])
    site.admin.finish(started)


def test_a_wrong_method_is_told_the_right_one(site):
    response = site.admin.http.get("/api/v1/queues")
    assert (response.status_code, response["Allow"]) == (405, "POST")
    assert "Use POST" in response.json()["detail"]


@pytest.mark.parametrize(
    "path", ["/", "/nothing", "/jobs/x", "/jobs/-1", "/jobs/" + "9" * 5000], ids=len
)
def test_an_unknown_route_is_not_found(site, path):
    site.admin.get(path, expect=404)


def test_a_full_disk_is_reported_and_stores_nothing(site, monkeypatch):
    fail_calls(monkeypatch, files, "save_upload", OSError(errno.ENOSPC, "full"), numbers=[1])
    assert "disk is full" in site.send_pool(b"x", expect=507)["detail"]
    assert not Pool.objects.exists()


def test_health_needs_no_token(client):
    assert client.get("/healthz").status_code == 200


def test_the_openapi_page_needs_no_other_host(site):
    page = site.admin.browser.get("/api/v1/docs").text
    addresses = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert addresses
    assert all(each.startswith("/static/") for each in addresses)
    assert "/api/v1/queues" in site.admin.get("/openapi.json")["paths"]
