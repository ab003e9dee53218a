import pytest

from labelapp.core.projects.models import Category
from tests.labelapp.helpers import archive, drain, npz, stored_files
from tests.labelapp.workflows.importing.uploading import (
    IMAGES,
    accept,
    add_images,
    labels_of,
    named,
)
from tests.prioritization.exchange.test_mapping import parquet


def offers(site, pool):
    return site.admin.get(f"/pools/{pool}/offers")


def send(site, pool, text, expect="failed", **fields):
    started = site.admin.upload(f"/pools/{pool}/labels", text.encode(), "mine.csv", **fields)
    site.admin.finish(started, expect)
    return site.admin.job(started)


def test_an_ambiguous_file_stores_nothing_until_its_mapping_is_confirmed(site):
    pool = site.add_pool(archive(named("z.png")))["id"]
    segment = add_images(site, pool, archive(named("a.png", "b.png", start=1)))["id"]
    for _ in range(2):
        job = send(site, pool, "file,is_cat\na.png,1\nb.png,0", segment=segment)
    (offer,) = offers(site, pool)
    assert "'is_cat' holds 0 and 1" in job["error"]
    assert f"offer {offer['id']}" in job["error"]
    assert offer["mapping"]["values"] == {"0": None, "1": "cat"}
    assert offer["preview"]["rows"] == [["a.png", "1"], ["b.png", "0"]]
    route = f"/offers/{offer['id']}/mapping"
    site.admin.post(route, expect=400, values={"0": "fish"})
    assert site.admin.post(route, values={"0": "dog"})["classes"] == {"cat": 1, "dog": 1}
    assert labels_of(site, pool) == {}
    assert all(name.startswith("packs/") for name in stored_files())
    accept(site, offer)
    assert labels_of(site, pool) == {"a.png": "cat", "b.png": "dog"}
    site.admin.post(route, expect=409, values={"0": "bird"})


def test_a_lead_confirms_a_mapping_on_its_page_after_a_class_was_renamed(site):
    pool = site.add_pool(archive(named("cats/1.png", "dogs/2.png", "owls/3.png")))["id"]
    Category.objects.filter(name="cat").update(name="lion")
    address, browser = f"/offers/{offers(site, pool)[0]['id']}/mapping/", site.admin.browser
    assert address in browser.get(f"/pools/{pool}/").text
    assert '<option value="lion" selected>' in browser.get(address).text
    assert "is not a class" in browser.post(address, {"text": "owls", "choice": "owl"}).text
    browser.post(address, {"text": ["dogs", "owls"], "choice": ["", "bird"]})
    drain()
    assert labels_of(site, pool) == {"cats/1.png": "lion", "owls/3.png": "bird"}


def test_a_long_mapping_is_saved_page_by_page_and_asks_before_it_replaces_labels(site, monkeypatch):
    monkeypatch.setattr("labelapp.web.mapping_rows.ROWS_PER_PAGE", 1)
    monkeypatch.setattr("labelapp.web.mapping_rows._MOST_IN_A_MENU", 1)
    pool = site.add_pool(archive(named("cats/1.png", "dogs/2.png")))["id"]
    site.import_labels(pool, {"1.png": "dog"})
    address, browser = f"/offers/{offers(site, pool)[0]['id']}/mapping/", site.admin.browser
    second = browser.post(address, {"text": "cats", "choice": "bird", "page": 2}, follow=True)
    assert 'list="choices" value="dog"' in second.text
    sent = {"text": "dogs", "choice": "dog", "form_id": "a page"}
    assert "Labels that would change: 1." in browser.post(address, sent).text
    browser.post(address, sent | {"confirmed": "yes"})
    drain()
    assert labels_of(site, pool) == {"cats/1.png": "bird", "dogs/2.png": "dog"}


@pytest.mark.parametrize(
    "tables",
    [
        {
            "train.csv": b"id,animal\n1,dog",
            "test.csv": b"id\n1",
            "sample_submission.csv": b"id,label\n1,cat",
        },
        {"train/_classes.csv": b"filename, cat, dog\n1.png, 0, 1"},
        {"train/metadata.parquet": parquet(file_name=["1.png"], label=["dog"])},
        {"train.parquet": parquet(image=["1.png"], label=["dog"])},
    ],
)
def test_a_table_in_an_upload_is_offered(site, tables):
    pool = site.add_pool(archive(named("train/1.png", "test/1.png") | tables))["id"]
    (offer,) = offers(site, pool)
    accept(site, offer)
    assert labels_of(site, pool) == {"train/1.png": "dog"}
    assert site.admin.get(f"/pools/{pool}")["rejected"] == []


def test_a_data_sets_names_that_only_resemble_the_classes_are_offered(site):
    pool = site.add_pool(npz(IMAGES[:2], labels=["cat", "dogs"]))["id"]
    assert labels_of(site, pool) == {}
    accept(site, *offers(site, pool))
    assert labels_of(site, pool) == {"0": "cat", "1": "dog"}
