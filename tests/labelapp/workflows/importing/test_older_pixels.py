"""Uploads that an earlier release stored, whose images are now decoded differently."""

import hashlib
import io

import numpy as np
import PIL.Image
import pytest

from labelapp.core.classifiers.models import Revision
from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Entry, Image, Pack, Segment, Side
from labelapp.core.pools.sides import request_missing_sides
from labelapp.core.ranking.models import Queue, Shard
from labelapp.workflows.importing import older_pixels
from prioritization.images import image_files, transparency
from prioritization.images.formats.pages import Contents
from prioritization.images.formats.tiff import TiffFile
from tests.labelapp.helpers import (
    CLASSES,
    Crash,
    Desk,
    archive,
    drain,
    expire_job_leases,
    fail_calls,
    stored_files,
)
from tests.labelapp.workflows.importing.uploading import IMAGES, add_images, labels_of, rows_of
from tests.prioritization.images.files import encoded, tiff

DRAWING = np.zeros((*IMAGES[0].shape[:2], 4), np.uint8)
DRAWING[2:5] = 255
FILES = {f"{n}.png": encoded(each) for n, each in enumerate(IMAGES[:4])}
FILES |= {f"{n}.tif": tiff(IMAGES[n].astype(np.uint16) * 16 // (n - 3)) for n in range(4, 8)}
FILES["drawing.png"] = encoded(DRAWING)


def stored_by_the_release(site, monkeypatch, files):
    with monkeypatch.context() as release:
        release.setattr(image_files, "range_of", lambda *_: None)
        release.setattr(transparency, "is_lost_on_white", lambda _: False)
        release.setattr(TiffFile, "contents", lambda _: Contents())
        pool, model = site.add_pool(archive(files))["id"], site.add_model()["id"]
        started = site.admin.post("/queues", model=model, pool=pool, method="deepgini")
        drain()
    Segment.objects.update(is_older=True)
    Side.objects.all().delete()
    return Desk(site.admin, started, model, pool, {})


def ranking(site, queue):
    rows = rows_of(site.admin, f"/queues/{queue}/export", scope="ranking", format="csv")
    return {row["file_name"]: (row["predicted"], round(float(row["score"]), 5)) for row in rows}


def shown(site, name):
    image = Image.objects.get(digest=hashlib.sha256(FILES[name]).hexdigest())
    return np.asarray(PIL.Image.open(io.BytesIO(site.admin.http.get(image.url).content)))


def test_signals_become_those_of_a_new_upload_despite_a_crash(site, monkeypatch, settings):
    settings.CHUNK_IMAGES = 4
    desk = stored_by_the_release(site, monkeypatch, FILES)
    labels = {"4.tif": "cat", "drawing.png": "dog"}
    site.import_labels(desk.pool, labels)
    before, plain = ranking(site, desk.id), set(Shard.objects.filter(start=0))
    assert shown(site, "4.tif").max() == 15

    request_missing_sides()
    fail_calls(monkeypatch, older_pixels, "request_new_signals", Crash, numbers=[1])
    with pytest.raises(Crash):
        drain()
    expire_job_leases()
    drain()

    assert set(Job.objects.values_list("state", flat=True)) == {"done"}
    np.testing.assert_array_equal(shown(site, "4.tif"), IMAGES[4])
    np.testing.assert_array_equal(shown(site, "5.tif"), IMAGES[5] // 2)
    assert (labels_of(site, desk.pool), Revision.objects.count()) == (labels, 1)
    assert set(Shard.objects.filter(start=0)) == plain
    assert {*Pack.objects.values_list("file", flat=True)} == {
        name for name in stored_files() if name.startswith("packs/")
    }
    after = ranking(site, desk.id)
    assert {name for name in FILES if after[name] != before[name]} == set(list(FILES)[4:])

    site.project = site.admin.post("/projects", name="New", classes=CLASSES)["id"]
    pool, model = site.add_pool(archive(FILES))["id"], site.add_model()["id"]
    fresh = site.admin.finish(site.admin.post("/queues", model=model, pool=pool, method="deepgini"))
    assert ranking(site, fresh["id"]) == after
    old, new = (Side.objects.filter(project=x.project_id) for x in Queue.objects.order_by("id"))
    assert {bytes(x.thumbnail) for x in old} == {bytes(x.thumbnail) for x in new}


def test_a_stored_file_with_pages_gains_the_others_and_keeps_its_label(site, monkeypatch):
    files = {"scan.tif": tiff(*IMAGES[:3]), "4.tif": FILES["4.tif"]}
    pool = stored_by_the_release(site, monkeypatch, files).pool
    site.import_labels(pool, labels := {"scan.tif": "cat", "4.tif": "dog"})

    add_images(site, pool, archive(files))
    names = Entry.objects.order_by("index").values_list("file_name", flat=True)
    assert list(names) == ["4.tif", "scan.tif", "scan.tif#2", "scan.tif#3"]
    assert labels_of(site, pool) == labels
    again = site.add_pool(archive(files))["id"]
    assert labels_of(site, again) == {"scan.tif#1": "cat", "4.tif": "dog"}
    assert Image.objects.count() == 4
