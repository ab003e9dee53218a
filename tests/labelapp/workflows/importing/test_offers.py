from django.core.files.uploadedfile import SimpleUploadedFile

from labelapp.core.labeling.models import Answer
from labelapp.core.pools.models import Offer
from labelapp.core.projects.models import Role
from tests.labelapp.helpers import Caller, archive, drain, label_file, npz, stored_files
from tests.labelapp.workflows.importing.uploading import (
    IMAGES,
    accept,
    add_images,
    labels_of,
    named,
)


def offers(site, pool):
    return site.admin.get(f"/pools/{pool}/offers")


def test_class_folders_are_offered_and_count_only_once_accepted(site):
    paths = ["pets/Cat/1.png", "pets/Cat/2.png", "pets/dog/1.png", "pets/fish/1.png"]
    pool = site.add_pool(archive(named(*paths) | {"pets/Cat/0.png": b"broken"}))["id"]
    (offer,) = offers(site, pool)
    assert (offer["source"], offer["classes"]) == ("folders", {"cat": 2, "dog": 1})
    assert "pets/fish/" in offer["problems"][0]
    assert labels_of(site, pool) == {}
    assert "Accept 3 labels" in site.admin.browser.get(f"/pools/{pool}/").text
    job = accept(site, offer)["job"]
    assert labels_of(site, pool) == dict(zip(paths, ["cat", "cat", "dog"], strict=False))
    site.import_labels(pool, {paths[0]: "bird"})
    assert accept(site, offer)["job"] == job
    assert labels_of(site, pool)[paths[0]] == "bird"
    assert site.admin.http.delete(f"/api/v1/offers/{offer['id']}").status_code == 409


def test_an_added_archives_label_file_labels_its_own_images(site):
    pool = site.add_pool(archive(named("a.png", "b.png")))["id"]
    labels = label_file({"a.png": "dog", "b.png": "fish", "c.png": "(none of these)"})
    more = named("a.png", "b.png", "c.png", start=2)
    add_images(site, pool, archive(more | {"labels.csv": labels}))
    assert all(name.startswith("packs/") for name in stored_files())
    (offer,) = offers(site, pool)
    assert offer["problems"][0].startswith("Row 3 of labels.csv")
    accept(site, offer)
    assert labels_of(site, pool) == {"upload-2/a.png": "dog", "upload-2/c.png": "(none of these)"}


def test_a_useless_label_file_costs_no_image_and_says_why(site):
    content = archive(named("a.png") | {"metadata.csv": label_file({"a.png": "fish"})})
    pool = site.add_pool(content)["id"]
    (offer,) = offers(site, pool)
    assert "fish" in site.admin.post(f"/offers/{offer['id']}/accept", expect=409)["detail"]
    site.admin.browser.post(f"/offers/{offer['id']}/", {"decline": ""})
    assert (offers(site, pool), site.admin.get(f"/pools/{pool}")["images"]) == ([], 1)


def test_labels_that_were_not_imported_are_offered(site):
    pool = site.add_pool(npz(IMAGES[:2], labels=[2, -1]), with_labels="false")["id"]
    accept(site, *offers(site, pool))
    assert labels_of(site, pool) == {"0": "bird"}


def test_only_a_lead_decides(site):
    pool = site.add_pool(archive(named("cat/a.png")))["id"]
    offer = offers(site, pool)[0]["id"]
    ann = site.member("ann")
    for caller, status in ((ann, 403), (Caller("outsider"), 404)):
        caller.get(f"/pools/{pool}/offers", expect=status)
        caller.post(f"/offers/{offer}/accept", expect=status)
        assert caller.http.delete(f"/api/v1/offers/{offer}").status_code == status
        assert caller.browser.post(f"/offers/{offer}/").status_code == status
    assert "A lead can accept" in ann.browser.get(f"/pools/{pool}/").text
    assert site.member("lea", Role.LEAD).browser.post(f"/offers/{offer}/").status_code == 302
    assert offers(site, pool)[0]["accepted"]


def test_a_lead_sees_what_an_offer_would_overwrite_also_on_a_page_that_is_out_of_date(site):
    paths = [f"cat/{n}.png" for n in range(5)]
    desk = site.add_queue(named(*paths))
    (item,) = desk.claim()
    desk.answer(item, "dog")
    corrected, same, *_ = sorted(set(paths) - {item["file_name"]})
    address = f"/offers/{offers(site, desk.pool)[0]['id']}/"
    corrections = site.send_labels(desk.pool, {corrected: "bird", same: "cat"})
    assert "still running" in site.admin.browser.post(address, {"seen": 1}, follow=True).text
    site.admin.finish(corrections)
    shown = site.admin.browser.post(address, {"seen": 1}, follow=True).text
    assert "Nothing was accepted" in shown
    assert "1 label would change" in shown
    assert "1 image would become a dispute" in shown
    (offer,) = offers(site, desk.pool)
    counts = {kind: count for kind, count in offer["changes"].items() if count}
    assert counts == {"added": 2, "changed": 1, "disputed": 1, "unchanged": 1}
    site.admin.browser.post(address, {"seen": 2})
    drain()
    assert list(labels_of(site, desk.pool).values()) == ["cat"] * 4


def test_an_annotators_labels_are_only_offered_by_every_route(site):
    pool, ann = site.add_pool(npz(IMAGES[:4]))["id"], site.member("ann")
    first, second, third, fourth = (npz(IMAGES[[n]], labels=[1]) for n in range(4))
    own = ann.finish(ann.upload(f"/projects/{site.project}/pools", first, with_labels="true"))["id"]
    ann.upload(f"/pools/{own}/images", second)
    for address, content in (
        (f"/pools/{own}/images/new/", third),
        (f"/projects/{site.project}/pools/new/", fourth),
    ):
        sent = {"file": SimpleUploadedFile("more.npz", content), "with_labels": "on"}
        assert ann.browser.post(address, sent).status_code == 302
    drain()
    assert (Answer.objects.count(), Offer.objects.count()) == (0, 4)
    accept(site, offers(site, own)[0])
    assert labels_of(site, pool) == {"0": "dog"}
