import io

from PIL import ExifTags, Image

from labelapp.core.projects.models import Role
from labelapp.workflows.importing import exif
from tests.labelapp.features.slices.conftest import attach
from tests.labelapp.helpers import archive, drain, stored_files
from tests.models import random_images


def images_by(desk, column):
    return {each["value"]: each["images"] for each in desk.get(f"/slices?by={column}")["items"]}


def photograph(pixels, **tags):
    file, own = io.BytesIO(), Image.Exif()
    for name, value in tags.items():
        part = own.get_ifd(ExifTags.IFD.Exif) if name == "DateTimeOriginal" else own
        part[ExifTags.Base[name]] = value
    Image.fromarray(pixels).save(file, "JPEG", exif=own)
    return file.getvalue()


def test_slices_are_exact_on_a_labelled_pool_with_the_worst_first(site, sites):
    desk, _ = sites
    [first, _] = desk.get("/slices?by=site")["items"]
    assert (first["accuracy"]["low"], first["accuracy"]["high"]) == (0, 1)
    site.import_labels(desk.pool, desk.truth)
    found = desk.get("/slices?by=site&limit=1")
    exact = dict.fromkeys(("estimate", "low", "high"), 3 / 15)
    counts = {"images": 15, "labelled": 15, "bugs": 12}
    assert found["count"] == 2
    assert found["items"] == [{"value": "quay", **counts, "accuracy": exact, "flagged": True}]
    assert sum(images_by(desk, "predicted").values()) == 60
    assert "It has site, folder" in desk.get("/slices?by=nothing", expect=400)["detail"]
    page = site.admin.browser.get(f"/queues/{desk.id}/slices/").text
    assert "1 slice is worse than the rest" in page
    assert "?meta.site=quay&amp;show=bugs" in page


def test_the_browser_filters_counts_and_exports_by_a_column(site, sites):
    desk, of_image = sites
    browser, path = site.admin.browser, f"/pools/{desk.pool}/images/"
    tiles = browser.get(path, {"meta.site": "quay"}).context["tiles"]
    assert [x.file_name for x in tiles] == [x for x in of_image if of_image[x] == "quay"]
    facets = {each.name: each for each in browser.get(path, {"part": "counts"}).context["facets"]}
    assert [(x.text, x.images) for x in facets["meta.site"].first] == [("mill", 45), ("quay", 15)]
    assert browser.get(f"{path}export/", {"meta.site": "quay"}).context["images"] == 15
    assert "has no column" in browser.get(path, {"meta.gone": "x"}).text


def test_a_later_table_replaces_only_its_own_cells_and_a_bad_one_nothing(site, sites):
    desk, _ = sites
    added = {"new/a.png": 255 - random_images(1)[0], "new/b.png": random_images(1)[0] // 2}
    site.admin.finish(site.admin.upload(f"/pools/{desk.pool}/images", archive(added), "pool.zip"))
    assert images_by(desk, "site") == {"quay": 15, "mill": 45, "(no value)": 2}
    assert images_by(desk, "upload") == {"pool.zip": 60, "pool.zip (2)": 2}
    assert images_by(desk, "folder") == {".": 60, "new": 2}

    rows = {"0000.png": "dock,x", "a.png": "dock,y", "lost.png": "dock,z"}
    job = attach(site.admin, desk.pool, rows, "file_name,site,folder")
    assert (job["done"], len(job["warnings"])) == (2, 2)
    expected, files = {"quay": 14, "mill": 45, "dock": 2, "(no value)": 1}, stored_files()
    attach(site.admin, desk.pool, {"lost.png": "pier"}, expect="failed")
    assert (images_by(desk, "site"), stored_files()) == (expected, files)

    path = f"/pools/{desk.pool}/metadata"
    assert [each["name"] for each in site.admin.get(path)["items"]] == ["site", "folder (table)"]
    assert site.admin.http.delete(f"/api/v1{path}?column=site").status_code == 204
    assert len(stored_files()) == len(files) - 1
    name = site.admin.get(f"/pools/{desk.pool}/delete")["confirm"]
    site.admin.http.post(f"/api/v1/pools/{desk.pool}/delete", {"confirm": name}, "application/json")
    assert not [each for each in stored_files() if each.startswith("metadata")]


def test_exif_tags_are_read_when_first_asked_for(site, desk, monkeypatch):
    monkeypatch.setattr(exif, "STEP_SECONDS", 0)
    monkeypatch.setattr(exif, "IMAGES_AT_ONCE", 7)
    one, two, three = 255 - random_images(3)
    photographs = {
        "a.jpg": photograph(one, Make="Canon", Model="Canon R5"),
        "b.jpg": photograph(two, Make="Apple", Model="X", DateTimeOriginal="2024:03:09 23:59:00"),
        "c.jpg": photograph(three[:5], DateTimeOriginal="0000:00:00 00:00:00"),
    }
    site.admin.finish(site.admin.upload(f"/pools/{desk.pool}/images", archive(photographs)))
    desk.get("/slices?by=exif_camera", expect=409)
    drain()
    assert images_by(desk, "exif_camera") == {"Canon R5": 1, "Apple X": 1, "(no value)": 13}
    assert images_by(desk, "exif_date") == {"2024-03-09": 1, "(no value)": 14}
    height, width = one.shape
    assert images_by(desk, "image_size") == {f"{width} x {height}": 14, f"{width} x 5": 1}


def test_an_annotator_sees_no_metadata_even_in_a_narrowed_queue(site, sites):
    desk, _ = sites
    site.admin.browser.post(f"/queues/{desk.id}/slices/narrow/", {"by": "site", "value": "quay"})
    ann = desk.of(site.member("ann", Role.ANNOTATOR))
    [item] = ann.claim()
    pages = (f"/queues/{desk.id}/label/", f"/pools/{desk.pool}/", f"/projects/{site.project}/", "/")
    seen = [item, ann.answer(item), ann.get(), ann.get("/history"), ann.get("/progress")]
    seen += [ann.caller.browser.get(path).text for path in pages]
    assert "quay" not in str(seen)
    assert "site: quay" in site.admin.browser.get(f"/queues/{desk.id}/dashboard/").text
