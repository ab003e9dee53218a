import io

import numpy as np
import PIL.Image
import pytest

from labelapp.base import files
from labelapp.core.labeling.models import Answer
from labelapp.core.pools.models import Entry, Image, Pack
from labelapp.workflows.importing import images
from tests.labelapp.helpers import (
    Crash,
    archive,
    drain,
    expire_job_leases,
    fail_calls,
    npz,
    stored_files,
)
from tests.models import random_images


@pytest.fixture(autouse=True)
def _small_packs(monkeypatch):
    monkeypatch.setattr(images, "PACK_FILES", 4)


def served_pixels(site, pool):
    entries = Entry.objects.filter(pool=pool).order_by("index")
    contents = {each.file_name: site.admin.http.get(each.image.url).content for each in entries}
    return {name: np.array(PIL.Image.open(io.BytesIO(each))) for name, each in contents.items()}


def everything_stored():
    return [kind.objects.count() for kind in (Entry, Image, Pack, Answer)], stored_files()


def test_a_zip_keeps_its_paths_and_pixels_and_lists_what_it_rejected(site):
    images = {f"pets/{n}.png": each for n, each in enumerate(random_images(9))}
    pool = site.add_pool(archive(images | {"pets/broken.png": b"text"}))["id"]
    found = site.admin.get(f"/pools/{pool}")
    assert (found["images"], found["labelled"]) == (9, 0)
    assert [each["file_name"] for each in found["rejected"]] == ["pets/broken.png"]
    np.testing.assert_equal(served_pixels(site, pool), images)
    assert all(name.startswith("packs/") for name in stored_files())


@pytest.mark.parametrize(("fields", "labelled"), [({}, 2), ({"with_labels": "false"}, 0)])
def test_an_npz_is_named_by_index_and_may_bring_labels(site, fields, labelled):
    images = random_images(3, channels=3)
    pool = site.add_pool(npz(images, labels=[2, -1, 0]), **fields)["id"]
    np.testing.assert_equal(served_pixels(site, pool), dict(zip("012", images, strict=True)))
    assert site.admin.get(f"/pools/{pool}")["labelled"] == labelled


def test_a_second_pool_shares_images_and_their_labels(site):
    images = random_images(8)
    site.add_pool(npz(images[:5], labels=[0] * 5))
    pool = site.add_pool(npz(images[2:]))["id"]
    assert site.admin.get(f"/pools/{pool}")["labelled"] == 3
    assert Image.objects.count() == 8


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"plain text", "zip"),
        (archive({}), "no images"),
        (archive({"a.png": b"text"}), "no readable images"),
        (npz(random_images(40))[:-200], "cut short"),
        (npz(random_images(2) / 255), "uint8"),
        (npz(random_images(2), labels=[0]), "labels"),
    ],
    ids=["text", "empty", "unreadable", "cut short", "floats", "too few labels"],
)
def test_a_broken_archive_names_the_cause_and_leaves_nothing(site, content, cause):
    failed = site.add_pool(content, "failed")
    assert cause in failed["error"]
    assert everything_stored() == ([0, 0, 0, 0], [])
    assert site.admin.get(f"/pools/{failed['id']}")["images"] == 0


def test_a_late_failure_removes_its_batches_and_spares_shared_images(site):
    images = random_images(14)
    kept = site.add_pool(npz(images[:3], labels=[0, 1, -1]))["id"]
    before = everything_stored()
    failed = site.add_pool(npz(images, labels=[1] * 13 + [7]), "failed")
    assert "image 13" in failed["error"]
    assert failed["done"] == 12
    assert everything_stored() == before
    np.testing.assert_equal(list(served_pixels(site, kept).values()), list(images[:3]))


def test_an_import_resumes_after_a_crash_without_gaps_or_repeats(site, monkeypatch):
    pictures = {f"{n}.png": each for n, each in enumerate(random_images(9))}
    fail_calls(monkeypatch, images, "_store", Crash, numbers=[2])
    started = site.send_pool(archive({"0-bad.png": b"x", **pictures, "9-bad.png": b"x"}))
    with pytest.raises(Crash):
        drain()
    assert (Entry.objects.count(), site.admin.get(f"/pools/{started['id']}")["images"]) == (3, 0)
    expire_job_leases()
    site.admin.finish(started)
    assert len(site.admin.get(f"/pools/{started['id']}")["rejected"]) == 2
    assert sorted(Entry.objects.values_list("index", flat=True)) == list(range(9))
    np.testing.assert_equal(served_pixels(site, started["id"]), pictures)


@pytest.mark.parametrize("where", ["_store", "store_imported_labels"])
def test_labels_of_a_resumed_import_stay_with_their_images(site, monkeypatch, where):
    fail_calls(monkeypatch, images, where, Crash, numbers=[2 if where == "_store" else 1])
    labels = [0, 1, 2, 2, 1, 0, 0, 2, 1]
    started = site.send_pool(npz(random_images(9), labels=labels))
    with pytest.raises(Crash):
        drain()
    expire_job_leases()
    site.admin.finish(started)
    entries = Entry.objects.order_by("index")
    assert [each.image.label.category.position for each in entries] == labels


def test_a_pack_whose_rows_were_rolled_back_is_removed(site, monkeypatch):
    fail_calls(monkeypatch, images, "insert_rows", MemoryError, numbers=[2])
    site.add_pool(npz(random_images(9)), "failed")
    assert everything_stored() == ([0, 0, 0, 0], [])


def test_images_that_another_import_stores_meanwhile_are_stored_once(site, monkeypatch):
    pictures, save = random_images(4), files.save

    def overtaken(*arguments):
        monkeypatch.setattr(files, "save", save)
        site.add_pool(npz(pictures[1:3]))
        return save(*arguments)

    monkeypatch.setattr(files, "save", overtaken)
    pool = site.add_pool(npz(pictures))["id"]
    np.testing.assert_equal(list(served_pixels(site, pool).values()), list(pictures))
    assert Image.objects.count() == 4
    assert sorted(stored_files()) == sorted(Pack.objects.values_list("file", flat=True))
