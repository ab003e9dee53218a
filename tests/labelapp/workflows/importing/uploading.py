"""Calls that the tests of pools and exports share."""

import csv
import io

from tests.models import random_images

IMAGES = random_images(12)


def named(*names, start=0):
    return dict(zip(names, IMAGES[start:], strict=False))


def send_images(site, pool, content, **fields):
    return site.admin.upload(f"/pools/{pool}/images", content, "more.zip", **fields)


def add_images(site, pool, content, expect="done", **fields):
    return site.admin.finish(send_images(site, pool, content, **fields), expect)


def download(caller, path, **query):
    response = caller.http.get(f"/api/v1{path}", query)
    assert response.status_code == 200
    return response.getvalue()


def rows_of(caller, path, **query):
    return list(csv.DictReader(io.StringIO(download(caller, path, **query).decode(), newline="")))


def labels_of(site, pool):
    return {row["file_name"]: row["label"] for row in rows_of(site.admin, f"/pools/{pool}/export")}


def accept(site, offer):
    return site.admin.finish(site.admin.post(f"/offers/{offer['id']}/accept"))
