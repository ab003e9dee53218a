import pytest

from labelapp.core.labeling.models import Answer, Lease, Purpose, Tally
from labelapp.core.labeling.settling import settle
from labelapp.workflows.importing import labels
from tests.labelapp.features.classifiers.calls import page
from tests.labelapp.features.quality.leading import review
from tests.labelapp.helpers import (
    Crash,
    archive,
    drain,
    expire_job_leases,
    fail_calls,
    names,
    npz,
    stored_files,
)
from tests.labelapp.workflows.importing.uploading import download, labels_of
from tests.models import random_images


def test_imported_labels_count_and_are_not_asked_again(site, desk):
    labels = {"0000.png": "cat", "0001.png": "(none of these)"}
    site.import_labels(desk.pool, labels)
    assert desk.exported_labels() == labels
    assert site.admin.get(f"/pools/{desk.pool}")["labelled"] == 2
    assert set(names(desk.claim(12))) == set(desk.logits) - set(labels)
    assert not [name for name in stored_files() if name.endswith("labels.csv")]


def test_unusable_rows_are_reported_and_the_rest_imported(site, desk):
    job = site.import_labels(desk.pool, {"0000.png": "cat", "no.png": "cat", "0001.png": "fish"})
    assert [each.split(":")[0] for each in job["warnings"]] == ["Row 3", "Row 4"]
    assert desk.exported_labels() == {"0000.png": "cat"}


def test_a_file_with_no_usable_row_fails_and_leaves_nothing(site, desk):
    before = stored_files()
    assert "no.png" in site.import_labels(desk.pool, {"no.png": "cat"}, "failed")["error"]
    assert stored_files() == before


def test_a_later_file_corrects_an_earlier_one(site, desk):
    site.import_labels(desk.pool, {"0000.png": "cat", "0001.png": "cat"})
    site.import_labels(desk.pool, {"0000.png": "dog"})
    assert desk.exported_labels() == {"0000.png": "dog", "0001.png": "cat"}
    site.import_labels(desk.pool, {"0000.png": "cat"})
    assert desk.exported_labels() == {"0000.png": "cat", "0001.png": "cat"}


def test_importing_a_file_twice_adds_nothing(site, desk):
    for _ in range(2):
        site.import_labels(desk.pool, desk.truth)
    assert Answer.objects.count() == 12


def test_a_file_that_contradicts_a_person_makes_a_dispute_and_says_so(site, desk):
    (item,) = desk.claim()
    desk.answer(item, "cat")
    job = site.import_labels(desk.pool, {item["file_name"]: "dog"})
    assert "disagree: 1." in job["warnings"][0]
    assert (desk.metrics()["labelled"], desk.metrics()["disputed"]) == (0, 1)
    site.import_labels(desk.pool, {item["file_name"]: "cat"})
    assert desk.exported_labels() == {item["file_name"]: "cat"}


def test_the_pools_page_calls_only_unusable_rows_unused(site, desk):
    (item,) = desk.claim()
    desk.answer(item, "cat")
    site.import_labels(desk.pool, {item["file_name"]: "dog", "no.png": "cat"})
    stored, unused = page(site.admin, f"/pools/{desk.pool}/").split("were not used")
    assert ("became disputes" in stored, "dispute" in unused) == (True, False)
    assert "Row 3" in unused
    site.import_labels(desk.pool, {item["file_name"]: "bird"})
    text = page(site.admin, f"/pools/{desk.pool}/")
    assert ("became disputes" in text, "not used" in text) == (True, False)


def test_a_reviewers_cannot_tell_is_reported_as_overruling_the_file(site, desk):
    review(desk, "0000.png", outcome="cannot_tell")
    job = site.import_labels(desk.pool, {"0000.png": "dog"})
    assert job["warnings"] == ["Images that keep a reviewer's label, not this file's: 1."]


def test_copies_with_different_labels_are_disputed(site):
    pool = site.add_pool(npz(random_images(2)[[0, 0, 1]], labels=[0, 1, 2]))
    assert site.admin.get(f"/pools/{pool['id']}")["labelled"] == 1


def test_labels_may_be_sent_before_the_pool_is_imported(site):
    pool = site.send_pool(npz(random_images(3)))["id"]
    site.import_labels(pool, {"2": "cat"})
    assert site.admin.get(f"/pools/{pool}")["labelled"] == 1


def test_labels_for_a_pool_that_fails_fail_with_its_reason(site):
    pool = site.send_pool(archive({"a.png": b"text"}))["id"]
    assert "no readable images" in site.import_labels(pool, {"a.png": "cat"}, "failed")["error"]
    assert stored_files() == []


def test_a_failed_file_does_not_hold_back_the_next(site, desk):
    site.send_labels(desk.pool, {"no.png": "cat"})
    site.import_labels(desk.pool, {"0000.png": "cat"})
    assert desk.exported_labels() == {"0000.png": "cat"}


def test_a_resumed_import_repeats_nothing_and_undoes_no_later_correction(site, desk, monkeypatch):
    monkeypatch.setattr(labels, "IMAGES_PER_TRANSACTION", 5)
    fail_calls(monkeypatch, labels, "settle", Crash, numbers=[2])
    given = dict.fromkeys(desk.logits, "cat")
    site.send_labels(desk.pool, given)
    with pytest.raises(Crash):
        drain()
    correction = site.send_labels(desk.pool, {"0000.png": "dog"})
    drain()
    expire_job_leases()
    site.admin.finish(correction)
    assert desk.exported_labels() == given | {"0000.png": "dog"}
    assert Answer.objects.filter(category__name="cat").count() == 12


def test_an_import_that_breaks_midway_says_how_many_labels_it_kept(site, desk, monkeypatch):
    monkeypatch.setattr(labels, "IMAGES_PER_TRANSACTION", 5)
    fail_calls(monkeypatch, labels, "settle", MemoryError, numbers=[2])
    assert "failure: 5." in site.import_labels(desk.pool, desk.truth, "failed")["warnings"][0]
    site.import_labels(desk.pool, desk.truth)
    assert desk.exported_labels() == desk.truth


def test_an_export_that_comes_back_does_not_vouch_for_peoples_answers(site, desk):
    first, second = desk.claim(2)
    desk.answer(first, "cat")
    desk.answer(second, outcome="none_of_these")
    export = download(site.admin, f"/queues/{desk.id}/export")
    site.admin.finish(site.admin.upload(f"/pools/{desk.pool}/labels", export))
    assert not Answer.objects.filter(purpose=Purpose.IMPORT).exists()
    desk.undo(second)
    assert desk.exported_labels() == {first["file_name"]: "cat"}


def test_a_file_that_a_review_overrules_says_so(site, desk):
    (item,) = desk.claim()
    desk.answer(item, "cat")
    Answer.objects.update(purpose=Purpose.REVIEW)
    settle([Answer.objects.get().image_id])
    job = site.import_labels(desk.pool, {item["file_name"]: "dog"})
    assert job["warnings"] == ["Images that keep a reviewer's label, not this file's: 1."]
    assert desk.exported_labels() == {item["file_name"]: "cat"}


def test_a_file_from_before_a_class_was_renamed_still_counts(site, desk):
    dog = site.admin.get(f"/projects/{site.project}/classes")[1]["id"]
    site.admin.http.patch(f"/api/v1/classes/{dog}", {"name": "hound"}, "application/json")
    site.import_labels(desk.pool, {"0000.png": "dog"})
    assert desk.exported_labels() == {"0000.png": "hound"}


def test_an_npz_labels_only_the_images_that_it_holds(site):
    images = random_images(6)
    pool = site.add_pool(npz(images[:3]))["id"]
    other_split = site.admin.upload(f"/pools/{pool}/labels", npz(images[3:], labels=[0, 1, 2]))
    assert "another picture" in site.admin.finish(other_split, "failed")["error"]
    site.admin.finish(site.admin.upload(f"/pools/{pool}/labels", npz(images[:3], labels=[2, 1, 0])))
    assert labels_of(site, pool) == {"0": "bird", "1": "dog", "2": "cat"}


def test_imports_and_corrections_move_the_count_of_bugs_and_end_leases(site, desk):
    desk.label(1)
    desk.claim(2)
    for given in (desk.truth, dict.fromkeys(desk.logits, "(none of these)"), desk.predicted):
        site.import_labels(desk.pool, given)
        bugs = sum(desk.predicted[name] != x for name, x in desk.exported_labels().items())
        assert (Tally.objects.get().bugs, Lease.objects.count()) == (bugs, 0)
