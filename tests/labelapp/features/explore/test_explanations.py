import base64
import io

import numpy as np
from PIL import Image

from labelapp.core.cases.models import Heatmap
from labelapp.core.jobs.models import Job
from tests.cues import with_spots, write_red_spot_model
from tests.labelapp.helpers import archive, drain
from tests.models import random_images


def test_the_map_is_drawn_once_and_lies_on_the_cue_of_a_turned_photograph(site, tmp_path):
    upright, stored = with_spots(96, 160, red=(116, 20), radius=4), io.BytesIO()
    exif = Image.Exif()
    exif[0x0112] = 6  # Turn it clockwise to see it.
    Image.fromarray(np.rot90(upright)).save(stored, "JPEG", quality=95, exif=exif)
    images = {"a.jpg": stored.getvalue(), "plain.png": with_spots(96, 160)}
    file = write_red_spot_model(tmp_path / "spot.onnx", classes=3)
    model = site.add_model(file.read_bytes(), spec='{"resize": 24}')["id"]
    pool = site.add_pool(archive(images))["id"]
    queue = site.admin.finish(site.admin.post("/queues", model=model, pool=pool, method="deepgini"))
    browser, pages = site.admin.browser, [f"/queues/{queue['id']}/images/{n}/" for n in range(2)]
    assert "Draw the map" in browser.get(pages[0]).text
    jobs = Job.objects.count()
    for path in pages * 2:
        browser.post(f"{path}heatmap/")
    drain()
    browser.post(f"{pages[0]}heatmap/")
    assert Job.objects.count() == jobs + 2

    page = browser.get(pages[0])
    assert "speaks for <strong>dog</strong>, above all at the top right" in page.text
    overlay = page.context["why"]["overlay"]
    assert (overlay.size, overlay.box) == ([160, 96], "M32.0 0.0H128.0V96.0H32.0Z")
    mask = np.array(Image.open(io.BytesIO(base64.b64decode(overlay.mask.partition(",")[2]))))
    assert mask[20 // 8, (116 - 32) // 8] == 255
    assert not mask[6:].any()
    assert "No one part decides" in browser.get(pages[1]).text


def test_the_nearest_labelled_images_follow_the_labels(site, desk):
    def nearest():
        return [each.file_name for each in browser.get(path).context["why"]["nearest"]]

    browser, path = site.admin.browser, f"/queues/{desk.id}/images/0/"
    site.import_labels(desk.pool, {"0000.png": "cat"})
    assert "Find them" in browser.get(path).text
    browser.post(f"{path}nearest/")
    drain()
    assert nearest() == []
    labelled = ["0002.png", "0005.png", "0009.png"]
    site.import_labels(desk.pool, dict.fromkeys(labelled, "dog"))
    found = site.admin.get(f"/pools/{desk.pool}/search?like=0000.png")["items"]
    assert nearest() == [each["file_name"] for each in found if each["file_name"] in labelled]


def test_a_table_of_predictions_has_no_map_and_lends_no_vectors(site):
    images = {f"{n}.png": each for n, each in enumerate(random_images(4))}
    pool = site.add_pool(archive(images))["id"]
    table = "file_name,cat,dog,bird\n" + "".join(f"{name},0.7,0.2,0.1\n" for name in images)
    model = site.admin.upload(f"/projects/{site.project}/models", table.encode(), "table.csv")
    site.admin.finish(model)
    queue = site.admin.finish(site.admin.post("/queues", model=model["id"], pool=pool))
    browser, path = site.admin.browser, f"/queues/{queue['id']}/images/0/"
    assert "The map needs the model's weights" in browser.get(path).text
    for button in ("heatmap", "nearest"):
        browser.post(f"{path}{button}/")
    drain()
    assert not Heatmap.objects.exists()
    assert site.admin.get(f"/pools/{pool}/search?like=0.png")["compared_by"] == "pixels"
