import numpy as np
import pytest

from labelapp.core.jobs.control import cancel
from labelapp.core.pools.models import Entry, Image
from labelapp.core.projects.models import Role
from labelapp.core.ranking.models import Queue
from labelapp.workflows.importing import growth, images
from tests.labelapp.helpers import (
    CLASSES,
    Caller,
    Crash,
    archive,
    drain,
    expire_job_leases,
    fail_calls,
    label_file,
    logits_of,
    names,
    npz,
    stored_files,
)
from tests.labelapp.workflows.importing.uploading import (
    IMAGES,
    add_images,
    labels_of,
    named,
    rows_of,
    send_images,
)


@pytest.fixture(autouse=True)
def _small_packs(monkeypatch):
    monkeypatch.setattr(images, "PACK_FILES", 2)


@pytest.fixture
def desk(site, once):
    return once(lambda: site.add_queue(named("a.png", "b.png", "c.png")))


def entries(pool):
    rows = list(Entry.objects.filter(pool=pool).order_by("index").values_list("index", "file_name"))
    assert [index for index, _ in rows] == list(range(len(rows)))
    return [name for _, name in rows]


def test_added_images_are_scored_and_served_and_labels_stay(site, desk):
    (answered,) = desk.label(1)
    add_images(site, desk.pool, archive(named("d.png", "e.png", "f.png", start=3)))
    rows = rows_of(site.admin, f"/queues/{desk.id}/export", scope="ranking")
    expected = [CLASSES[each] for each in logits_of(site.model_file, IMAGES[:6]).argmax(axis=1)]
    assert [row["predicted"] for row in sorted(rows, key=lambda row: row["file_name"])] == expected
    assert set(names(desk.claim(10))) == {f"{letter}.png" for letter in "abcdef"} - {answered}
    assert list(desk.exported_labels()) == [answered]


def test_a_queue_is_scored_again_when_its_reference_set_grows(site):
    reference = site.add_pool(npz(IMAGES[3:6], labels=[0, 1, 2]))["id"]
    desk = site.add_queue(named("a.png", "b.png"), reference=reference)
    add_images(site, reference, archive(named("more.png", start=6)))
    job = Queue.objects.get().job
    assert (job.pk != desk.started["job"], job.state) == (True, "done")


def test_a_file_that_the_pool_has_is_left_out_and_a_copy_is_counted(site, desk):
    added = add_images(site, desk.pool, archive(named("a.png", "copy of b.png")))
    pool = site.admin.get(f"/pools/{desk.pool}")
    assert (pool["images"], pool["duplicates"], added["warnings"]) == (4, 1, [])
    assert pool["rejected"] == [{"file_name": "a.png", "reason": "The pool already has this file."}]
    assert (Image.objects.count(), len(desk.claim(10))) == (3, 3)
    assert "1 is an exact copy" in site.admin.browser.get(f"/pools/{desk.pool}/").text


def test_an_upload_whose_names_are_taken_moves_into_a_folder_with_its_labels(site):
    pool = site.add_pool(npz(IMAGES[:2], labels=[0, 0]))["id"]
    more = npz(IMAGES[2:5], labels=[1, 2, -1])
    assert "upload-2/" in add_images(site, pool, more)["warnings"][0]
    assert entries(pool) == ["0", "1", "upload-2/0", "upload-2/1", "upload-2/2"]
    assert labels_of(site, pool) == {
        "0": "cat",
        "1": "cat",
        "upload-2/0": "dog",
        "upload-2/1": "bird",
    }
    assert "already has every image" in add_images(site, pool, more, "failed")["error"]


def test_a_name_that_two_uploads_used_is_never_guessed(site):
    pool = site.add_pool(npz(IMAGES[:2]))["id"]
    second = add_images(site, pool, npz(IMAGES[2:5]))["id"]

    def send(labels, expect="done", **fields):
        started = site.admin.upload(f"/pools/{pool}/labels", label_file(labels), **fields)
        return site.admin.finish(started, expect)

    assert "which upload" in send({"0": "dog", "2": "dog"}, "failed")["error"]
    send({"0": "dog"}, segment=second)
    assert labels_of(site, pool) == {"upload-2/0": "dog"}
    send({"0": "cat"}, segment="all")
    send({"1": "bird", "upload-2/1": "cat"})
    assert labels_of(site, pool) == {
        "0": "cat",
        "1": "bird",
        "upload-2/0": "dog",
        "upload-2/1": "cat",
    }
    site.admin.upload(f"/pools/{pool}/labels", b"0,cat", segment=second + 1, expect=400)


def test_a_failed_addition_leaves_the_pool_and_its_queues_as_they_were(site, desk):
    def state():
        pool = site.admin.get(f"/pools/{desk.pool}") | {"segments": None}
        return pool, entries(desk.pool), Image.objects.count(), stored_files(), desk.get()

    before = state()
    failing = send_images(site, desk.pool, npz(IMAGES[2:9], labels=[0] * 6 + [7]))
    meant_for_it = site.send_labels(desk.pool, {"a": "cat"})
    assert "image 6" in site.admin.finish(failing, "failed")["error"]
    assert "did not succeed" in site.admin.finish(meant_for_it, "failed")["error"]
    add_images(site, desk.pool, archive({"bad.png": b"text"}), "failed")
    assert state() == before
    site.import_labels(desk.pool, {"a.png": "cat"})
    site.admin.finish(site.admin.post("/queues", model=desk.model, pool=desk.pool, method="random"))
    assert "image 6" in site.admin.browser.get(f"/pools/{desk.pool}/").text


def test_additions_take_turns_even_when_one_crashes_or_is_stopped(site, desk, monkeypatch):
    fail_calls(monkeypatch, images, "_store", Crash, numbers=[2])
    first = send_images(site, desk.pool, archive(named("d.png", "e.png", "f.png", start=3)))
    stopped = send_images(site, desk.pool, archive(named("never.png", start=9)))
    last = send_images(site, desk.pool, archive(named("d.png", "g.png", start=6)))
    with pytest.raises(Crash):
        drain()
    cancel(stopped["job"], "Stopped.")
    drain()
    assert (site.admin.job(last)["state"], len(desk.claim(10))) == ("queued", 3)
    expire_job_leases()
    site.admin.finish(first)
    assert entries(desk.pool)[3:] == ["d.png", "e.png", "f.png", "upload-3/d.png", "upload-3/g.png"]
    assert len(desk.claim(10)) == 8


def test_cancelling_an_addition_midway_removes_only_its_own_images(site, desk, monkeypatch):
    before = stored_files()
    fail_calls(monkeypatch, images, "_store", Crash, numbers=[2])
    started = send_images(site, desk.pool, npz(IMAGES[2:8]))
    with pytest.raises(Crash):
        drain()
    cancel(started["job"], "Stopped.")
    site.admin.finish(started, "cancelled")
    assert (entries(desk.pool), stored_files()) == (["a.png", "b.png", "c.png"], before)


def test_a_crash_after_the_addition_counts_adds_nothing_twice(site, monkeypatch):
    pool = site.add_pool(npz(IMAGES[:2]))["id"]
    fail_calls(monkeypatch, images, "store_imported_labels", Crash, numbers=[1])
    started = send_images(site, pool, npz(IMAGES[np.array([0, 5, 6])], labels=[2, 1, 0]))
    with pytest.raises(Crash):
        drain()
    expire_job_leases()
    site.admin.finish(started)
    assert labels_of(site, pool) == {"0": "bird", "upload-2/1": "dog", "upload-2/2": "cat"}
    assert len(entries(pool)) == 4


def test_a_crash_while_names_are_moved_moves_each_once(site, monkeypatch):
    monkeypatch.setattr(growth, "NAMES_PER_TRANSACTION", 2)
    fail_calls(monkeypatch, growth, "Concat", Crash, numbers=[2])
    pool = site.add_pool(npz(IMAGES[np.array([0, 0])]))["id"]
    started = send_images(site, pool, npz(IMAGES[np.array([1, 2, 0])]))
    with pytest.raises(Crash):
        drain()
    assert site.admin.get(f"/pools/{pool}")["duplicates"] == 1
    expire_job_leases()
    site.admin.finish(started)
    assert entries(pool) == ["0", "1", "upload-2/0", "upload-2/1", "upload-2/2"]
    assert site.admin.get(f"/pools/{pool}")["duplicates"] == 2


def test_images_may_be_sent_before_the_pool_is_imported(site):
    pool = site.send_pool(archive(named("a.png")))["id"]
    add_images(site, pool, archive(named("b.png", start=1)))
    assert entries(pool) == ["a.png", "b.png"]
    broken = site.send_pool(b"text")["id"]
    assert "did not succeed" in add_images(site, broken, npz(IMAGES), "failed")["error"]
    send_images(site, broken, npz(IMAGES), expect=409)


def test_only_a_lead_or_the_uploader_adds_images(site):
    ann, content = site.member("ann"), npz(IMAGES[:1])
    pool = ann.upload(f"/projects/{site.project}/pools", content)["id"]
    callers = {ann: 200, site.member("lea", Role.LEAD): 200, site.member("bob"): 403}
    for caller, status in (callers | {Caller("outsider"): 404}).items():
        caller.upload(f"/pools/{pool}/images", content, expect=status)
        assert caller.browser.get(f"/pools/{pool}/images/new/").status_code == status
