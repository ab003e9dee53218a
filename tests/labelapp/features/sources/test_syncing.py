from datetime import timedelta

import numpy as np
import pytest
from django.db.models import F

from labelapp.core.jobs.models import Job
from labelapp.core.pools import side_index, sides, sources
from labelapp.core.pools.content import image_bytes
from labelapp.core.pools.models import Image, Original, SideIndex, Source
from labelapp.core.ranking.models import Shard
from labelapp.features.dashboards.models import BatchCheck
from labelapp.workflows.importing import source_changes, source_images, syncing
from prioritization.images.decoding import decode_image
from tests.labelapp.features.sources.folders import InPlace, picture, pictures, write
from tests.labelapp.helpers import (
    Crash,
    active_jobs,
    archive,
    drain,
    expire_job_leases,
    fail_calls,
    stored_files,
)
from tests.prioritization.duplicates.test_search import recompressed, scenes
from tests.prioritization.images.files import encoded, noise, pictures_of, tiff


def test_each_sync_reads_and_scores_only_what_is_new(site, folder, monkeypatch):
    write(folder, pictures(0, 1, 2) | {"notes.txt": b"x", "9.png.part": picture(9)})
    pool = InPlace.at(site, folder)
    assert not stored_files()
    assert pool.show("1.png").content == (folder / "1.png").read_bytes()
    desk = site.add_queue(pictures(0, 1, 2, 3), pool=pool.id)
    shards = set(Shard.objects.all())

    reads = fail_calls(monkeypatch, source_changes, "_read", None, numbers=())
    pool.sync()
    write(folder, pictures(3) | {"cat/copy.png": picture(0)})
    assert pool.sync()["warnings"] == []
    assert [file.path for _, file in reads] == ["3.png", "cat/copy.png"]
    assert (pool.batches, pool.get()["duplicates"]) == ([3, 2], 1)
    assert {(x.start, x.stop) for x in set(Shard.objects.all()) - shards} == {(3, 5)}
    assert len(desk.claim(10)) == 4
    assert [offer["classes"] for offer in pool.get("/offers")] == [{"cat": 1}]


def test_a_synced_batch_is_checked_and_is_in_the_slices_once_it_is_scored(site, folder):
    write(folder, pictures(*range(25)))
    pool = InPlace.at(site, folder)
    desk = site.add_queue(pictures(*range(25)), pool=pool.id)
    write(folder, {name: each // 4 for name, each in pictures(*range(25, 35)).items()})
    pool.sync()
    assert "darker" in BatchCheck.objects.get().changes
    assert sorted(x["images"] for x in desk.get("/slices?by=upload")["items"]) == [10, 25]


@pytest.mark.parametrize(
    ("function", "number"), [("insert_rows", 2), ("_complete", 1), ("_warnings", 1)]
)
def test_a_kill_loses_and_doubles_nothing(site, folder, monkeypatch, function, number):
    monkeypatch.setattr(source_images, "BATCH_IMAGES", 2)
    write(folder, pictures(0))
    pool = InPlace.at(site, folder)
    write(folder, pictures(1, 3, 4) | {"2.tif": tiff(*map(picture, (7, 8, 9)))})
    fail_calls(monkeypatch, syncing, function, Crash, numbers=[number])
    with pytest.raises(Crash):
        pool.sync()
    assert pool.get()["images"] in (1, 7)

    write(folder, {"00.png": picture(5)})  # It sorts before what was stored.
    expire_job_leases()
    drain()
    assert not active_jobs()
    pool.sync()
    pages = ["2.tif#1", "2.tif#2", "2.tif#3"]
    assert sorted(pool.entries) == ["0.png", "00.png", "1.png", *pages, "3.png", "4.png"]
    assert [each.index for each in pool.entries.values()] == [*range(8)]
    assert sum(pool.batches) == pool.get()["images"] == Original.objects.count() == 8
    assert Image.objects.filter(side__isnull=False).count() == 8


def test_the_next_sync_completes_a_cancelled_one(site, folder, monkeypatch):
    write(folder, pictures(0, 1))
    fail_calls(monkeypatch, syncing, "_complete", Crash, numbers=[1])
    started = site.admin.post(f"/projects/{site.project}/sources", location=str(folder))
    with pytest.raises(Crash):
        drain()
    site.admin.post(f"/jobs/{started['job']}/cancel")
    pool = InPlace(site, started["id"])
    pool.sync()
    site.admin.finish({"job": site.admin.post(f"/jobs/{started['job']}/retry")["job"]}, "failed")
    assert pool.batches == [2]


def test_a_file_that_is_being_written_comes_with_a_later_sync(site, folder, monkeypatch):
    whole = encoded(noise(64, 64), "JPEG")
    write(folder, {"cut.jpg": whole[:-900]})
    pool = InPlace.at(site, folder, "failed")
    write(folder, pictures(0, 1))
    with monkeypatch.context() as patch:
        rewrite = lambda _: write(folder, {"1.png": picture(2)})  # noqa: E731
        patch.setattr(source_changes.Changes, "wait_until_settled", rewrite)
        pool.sync()
    assert pool.problems == {"1.png": "skipped", "cut.jpg": "skipped"}
    write(folder, {"cut.jpg": whole})
    pool.sync()
    assert (list(pool.entries), pool.problems) == (["0.png", "1.png", "cut.jpg"], {})


def test_pages_and_deep_samples_are_read_as_in_an_upload(site, folder, tmp_path):
    deep = [noise(8, 8, seed=n).astype(np.uint16) * scale for n, scale in enumerate((16, 4, 2))]
    files = {"a.tif": tiff(*deep[:2]), "b.png": encoded(deep[2])}
    write(folder, {"a.tif": files["a.tif"]})
    pool = InPlace.at(site, folder)
    write(folder, files)  # Alone, the dark b.png would be read as ten bits.
    pool.sync()

    def pixels():
        return {name: decode_image(image_bytes(x.image)) for name, x in pool.entries.items()}

    np.testing.assert_equal(pixels(), pictures_of(tmp_path, files))
    site.add_pool(archive({"b.png": files["b.png"]}))
    (folder / "b.png").unlink()  # The upload's copy serves from now on.
    np.testing.assert_equal(pixels(), pictures_of(tmp_path, files))


def test_a_schedule_syncs_when_due_and_not_in_an_archived_project(site, folder):
    write(folder, pictures(0))
    pool, _ = InPlace.at(site, folder, sync_minutes=60), InPlace.at(site, folder)

    def started_after(minutes):
        Job.objects.update(created_at=F("created_at") - timedelta(minutes=minutes))
        sources.sync_those_due()
        sources.sync_those_due()
        started = [job.arguments["pool_id"] for job in active_jobs()]
        drain()
        return started

    assert [started_after(50), started_after(10)] == [[], [pool.id]]
    site.admin.post(f"/projects/{site.project}/archive")
    assert started_after(60) == []
    site.admin.post(f"/projects/{site.project}/restore")
    for minutes, status in ((1, 400), (None, 200)):
        body, route = {"sync_minutes": minutes}, f"/api/v1/pools/{pool.id}/source"
        assert site.admin.http.patch(route, body, "application/json").status_code == status
    assert started_after(60) == []


def test_a_near_duplicate_is_found_in_the_saved_index(site, folder, monkeypatch):
    monkeypatch.setattr(side_index, "LEAST_INDEXED", 1)
    monkeypatch.setattr(side_index, "MOST_OUTSIDE", 2)
    originals = scenes(40)
    write(folder, {f"{n}.png": each for n, each in enumerate(originals)})
    pool = InPlace.at(site, folder)
    write(folder, {f"copy{n}.png": recompressed(originals[n]) for n in (3, 30)})
    added = fail_calls(monkeypatch, sides.Finder, "add", None, numbers=())
    pool.sync()
    groups = {name: each.image.side.group for name, each in pool.entries.items()}
    assert (groups["copy3.png"], groups["copy30.png"]) == (groups["3.png"], groups["30.png"])
    assert [len(thumbnails) for _, thumbnails in added] == [2]
    assert stored_files() == [SideIndex.objects.get(count=42).file]

    site.admin.post(f"/pools/{pool.id}/delete", confirm="camera")
    assert (stored_files(), Source.objects.count()) == ([], 0)
