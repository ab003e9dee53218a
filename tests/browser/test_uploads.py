import csv
import io
import re

import pillow_heif
import pytest
from playwright.sync_api import expect

from tests.browser.steps import sign_in, small_queue
from tests.browser.test_accessibility import faults
from tests.prioritization.images.files import encoded, noise, zipped

CHUNKS = re.compile(r"/uploads/.*offset=")
MEGABYTE = 2**20


@pytest.fixture
def project(server):
    return server.admin.post("/projects", name="Pets", classes=["cat", "dog"])["id"]


def write_files(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def exported(page, link):
    page.get_by_role("link", name=link, exact=True).click()
    page.get_by_label("All labels").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    return list(csv.DictReader(io.StringIO(download.value.path().read_text())))


def drop(page, *paths):
    """As the system's file manager would, which a script's own drop event cannot."""
    data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
    session = page.context.new_cdp_session(page)
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 100, "y": 300, "data": data})


def test_a_dropped_folder_keeps_its_paths_and_offers_its_labels(page, project, tmp_path, snap):
    pillow_heif.register_heif_opener()
    images = {f"pets/dog/{n}.png": encoded(noise(8, 8, seed=n)) for n in range(1200)}
    images |= {
        "pets/cat/scan.tiff": encoded(noise(16, 16, 3), "TIFF"),
        "pets/cat/phone.heic": encoded(noise(16, 16, 3), "HEIF"),
        f"pets/cat/{'long ' * 30}/猫.png": encoded(noise(16, 16)),
        "pets/cat/large.bmp": encoded(noise(1200, 1300, 3), "BMP"),  # spans two chunks
        "pets/dog/copy.png": images["pets/dog/0.png"],
    }
    others = {
        "pets/cat/empty.jpg": b"",
        "pets/.DS_Store": b"x",
        "pets/fish/1.png": encoded(noise(9, 9)),
    }
    write_files(tmp_path, images | others)
    sign_in(page, then=f"/projects/{project}/pools/new/")
    expect(page.get_by_text("Drop files or folders here.")).to_be_visible()
    drop(page, tmp_path / "pets")
    expect(page.get_by_text("1,208 files")).to_be_visible()
    snap(page, "new-pool")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text("1,206 images, 0 labelled. 1 is an exact copy")).to_be_visible()
    expect(page.get_by_role("cell", name="pets/cat/empty.jpg")).to_be_visible()
    for name in ("scan.tiff", "phone.heic"):
        expect(page.get_by_alt_text(f"pets/cat/{name}")).to_have_js_property("naturalWidth", 16)
    snap(page, "pool-offer")
    page.get_by_role("button", name="Accept 1,205 labels").click()
    expect(page.get_by_text("1,206 images, 1,205 labelled")).to_be_visible()
    rows = exported(page, "Export")
    snap(page, "pool-export")
    assert {row["file_name"]: row["label"] for row in rows} == {
        name: name.split("/")[1] for name in images
    }


def test_an_offer_says_what_it_would_overwrite_and_can_be_undone(
    page, server, project, tmp_path, snap
):
    images = {f"cat/{n}.png": encoded(noise(8, 8, seed=n)) for n in range(6)}
    pool = server.admin.upload(f"/projects/{project}/pools", zipped(tmp_path / "pets.zip", images))
    (corrections := tmp_path / "corrections.csv").write_text("cat/0.png,dog\ncat/1.png,dog\n")
    server.admin.finish(server.admin.upload(f"/pools/{pool['id']}/labels", corrections))
    sign_in(page, then=f"/pools/{pool['id']}/")
    expect(page.get_by_text("2 labels would change")).to_be_visible()
    snap(page, "pool-offer-overwrites")
    page.get_by_role("button", name="Accept 6 labels, and change 2").click()
    page.get_by_role("link", name="Undo the import of Folders named after classes").click()
    expect(page.get_by_text("4 images would lose their labels")).to_be_visible()
    snap(page, "undo-import")
    assert not faults(page, "the check page of an undo")
    page.get_by_role("button", name="Undo the import").click()
    expect(page.get_by_role("cell", name="Undone")).to_be_visible()
    snap(page, "pool-imports")
    assert not faults(page, "a pool with imports")
    rows = exported(page, "Export")
    assert [(row["file_name"], row["label"]) for row in rows] == [
        (f"cat/{n}.png", "dog") for n in range(2)
    ]


def test_a_large_upload_survives_a_broken_connection_and_a_reload(page, project, tmp_path, snap):
    bitmaps = {f"{n}.bmp": encoded(noise(2048, 2048, seed=n), "BMP") for n in range(3)}
    file = zipped(tmp_path / "large.zip", bitmaps, compression=0)
    offsets, is_down = [], True

    def network(route):
        offsets.append(int(re.search(r"offset=(\d+)", route.request.url)[1]) // MEGABYTE)
        if offsets == [0, 4] or (offsets[-1] == 8 and is_down):
            route.abort()
        else:
            route.continue_()

    def upload():
        page.get_by_label("Images", exact=True).set_input_files(file)
        page.get_by_role("button", name="Upload", exact=True).click()

    page.on("dialog", lambda dialog: dialog.accept())
    sign_in(page, then=f"/projects/{project}/pools/new/")
    page.route(CHUNKS, network)
    upload()
    expect(page.get_by_text("8.0 MB of 12.0 MB. No connection")).to_be_visible()
    snap(page, "upload-waiting")
    page.reload()
    expect(page.get_by_text("8.0 MB of large.zip (12.0 MB) has arrived")).to_be_visible()
    snap(page, "upload-unfinished")
    assert offsets[:4] == [0, 4, 4, 8]
    offsets.clear()
    is_down = False
    upload()
    expect(page.get_by_text("3 images, 0 labelled")).to_be_visible()
    assert offsets == [8, 12]


def test_a_chosen_folder_joins_a_live_pool_and_its_ranking(page, server, tmp_path, snap):
    project, queue = small_queue(server, tmp_path, method="deepgini")
    write_files(tmp_path, {f"more/{n}.png": encoded(noise(12, 12, seed=n)) for n in range(3)})
    sign_in(page, then=f"/projects/{project}/")
    page.get_by_role("link", name="pool", exact=True).click()
    page.get_by_role("link", name="Add images").click()
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose a folder").click()
    chooser.value.set_files(tmp_path / "more")
    snap(page, "add-images")
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_text("23 images, 0 labelled")).to_be_visible()
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("link", name="Import labels").click()
    (tmp_path / "labels.tsv").write_text("more/0.png\tfox\nmore/9.png\tcat\n3.png\twolf\n")
    page.get_by_label("Label file").set_input_files(tmp_path / "labels.tsv")
    snap(page, "new-labels")
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Row 2: The pool has no file")).to_be_visible()
    snap(page, "pool-grown")
    server.admin.finish(server.admin.post(f"/queues/{queue}/retrain"))
    page.goto(f"/queues/{queue}/export/")
    expect(page.get_by_label("The whole ranking 23 images")).to_be_enabled()
    snap(page, "queue-export")
    (row,) = exported(page, "Export")
    assert (row["file_name"], row["label"], bool(row["predicted"])) == ("more/0.png", "fox", True)
