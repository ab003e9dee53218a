import io
import json
import zipfile

import pytest

from labelapp.core.jobs.models import Job
from labelapp.core.pools.models import Image
from labelapp.core.ranking.models import Shard
from tests.labelapp.features.sources.folders import InPlace, picture, pictures, write
from tests.labelapp.helpers import drain, expire_job_leases, names


def test_a_label_stays_with_the_old_content_and_the_rest_goes_on(site, folder):
    write(folder, pictures(0, 1, 2, 3))
    pool = InPlace.at(site, folder)
    desk = site.add_queue(pictures(0, 1, 2, 3), pool=pool.id)
    site.import_labels(pool.id, {"0.png": "cat", "3.png": "dog"})
    write(folder, {"0.png": picture(7)})
    (folder / "1.png").unlink()

    # Before any sync has noticed.
    assert [pool.show(name).status_code for name in ("0.png", "1.png")] == [404, 404]
    assert pool.problems == {"0.png": "changed", "1.png": "missing"}
    [item] = desk.claim(10)
    assert item["file_name"] == "2.png"
    desk.answer(item, "bird")
    assert desk.post("/claim", count=1)["empty_because"] == "finished"
    route = f"/api/v1/queues/{desk.id}/export?scope=labels&format=imagefolder"
    exported = zipfile.ZipFile(io.BytesIO(site.admin.http.get(route).getvalue()))
    assert json.loads(exported.read("missing_images.json")) == {"0.png": "cat"}
    assert exported.read("images/3.png") == (folder / "3.png").read_bytes()

    assert pool.sync()["warnings"] == ["Files with a problem: 1 changed, 1 gone."]
    assert desk.exported_labels() == {"0.png": "cat", "2.png": "bird", "3.png": "dog"}
    assert names(desk.claim(10)) == ["0~2.png"]
    assert pool.show("0~2.png").content == (folder / "0.png").read_bytes()

    write(folder, pictures(0, 1))
    pool.sync()
    assert (pool.batches, pool.problems) == ([4, 1], {"0.png": "changed"})
    assert names(desk.claim(10)) == ["1.png"]


def test_a_file_that_is_touched_or_moved_keeps_its_entry(site, folder, root):
    write(folder, pictures(0, 1))
    pool = InPlace.at(site, folder)
    write(folder, pictures(0))
    (folder / "1.png").rename(folder / "seen.png")
    pool.sync()
    body = {"location": str(folder.rename(root / "moved"))}
    site.admin.http.patch(f"/api/v1/pools/{pool.id}/source", body, "application/json")
    assert (pool.batches, pool.problems, pool.show("1.png").status_code) == ([2], {}, 200)


def test_an_unmounted_folder_does_no_lasting_harm(site, folder, root):
    write(folder, pictures(0, 1))
    pool, model = InPlace.at(site, folder), site.add_model()["id"]
    folder.rename(root / "away")
    folder.mkdir()
    assert pool.show("0.png").status_code == 503
    assert "empty, or not mounted" in pool.sync("failed")["error"]
    desk = site.send_queue(pictures(0, 1), model=model, pool=pool.id)
    for _ in range(4):
        drain()
        expire_job_leases()
    assert "not mounted" in site.admin.job(desk.started)["error"]
    assert (pool.problems, Shard.objects.count()) == ({}, 0)

    (root / "away").rename(folder)
    pool.sync()
    assert (pool.batches, len(desk.claim(10))) == ([2], 2)


def test_deleting_leaves_the_originals_and_a_labelled_image_readable(site, folder):
    write(folder, pictures(0, 1))

    def state():
        return {path: (path.read_bytes(), path.stat().st_ctime_ns) for path in folder.iterdir()}

    before, pool = state(), InPlace.at(site, folder)
    site.import_labels(pool.id, {"0.png": "cat"})
    site.admin.upload(f"/pools/{pool.id}/images", b"x", expect=409)
    waiting = site.admin.post(f"/pools/{pool.id}/sync")
    site.admin.post(f"/pools/{pool.id}/delete", confirm="camera")
    site.admin.finish(waiting, "cancelled")
    assert site.admin.http.get(Image.objects.get().url).status_code == 200
    InPlace.at(site, folder)
    site.admin.post(f"/projects/{site.project}/delete", confirm="Pets")
    assert (state(), Image.objects.count()) == (before, 0)


@pytest.mark.parametrize("gone", [(1,), (0, 1, 2)])
def test_a_model_passes_over_a_lost_image_and_scores_it_once_it_is_back(
    site, folder, settings, gone
):
    settings.CHUNK_IMAGES, files = 3, pictures(*range(8))
    write(folder, files)
    pool = InPlace.at(site, folder)
    site.import_labels(pool.id, {"1.png": "cat"})
    lost = pictures(*gone)
    write(folder, dict.fromkeys(lost, picture(20)))
    desk = site.add_queue(files, pool=pool.id, method="auto")
    assert set(names(desk.claim(10))) == set(files) - set(lost)
    assert [row["predicted"] for row in desk.export()] == [""]
    assert f"changed or gone for {len(lost)} of the images" in str(desk.get())

    write(folder, lost)
    pool.sync()
    assert set(names(desk.claim(10))) == set(files) - {"1.png"}
    assert [row["predicted"] for row in desk.export()] == [desk.predicted["1.png"]]
    assert not Job.objects.exclude(state="done").exists()
