import csv
import io
import re

import numpy as np
import onnxruntime
from playwright.sync_api import expect

from tests.browser.steps import all_saved, shown_item, sign_in, write_zip
from tests.live import wait_for


def upload(page, link, label, file):
    page.get_by_role("link", name="Digits", exact=True).click()
    page.get_by_role("link", name=link).click()
    page.get_by_label(label, exact=True).set_input_files(file)
    page.get_by_role("button", name="Upload").click()


def predictions(model_file, images):
    session = onnxruntime.InferenceSession(model_file)
    pixels = images[:, None].astype(np.float32) / 255
    return session.run(None, {session.get_inputs()[0].name: pixels})[0].argmax(axis=1)


def test_from_upload_through_a_retrain_to_the_dashboard(page, server, shared_data, tmp_path, snap):
    with np.load(shared_data / "images" / "mnist_test.npz") as mnist:
        images, truth = mnist["images"][:3000], mnist["labels"][:3000]
    predicted = predictions(shared_data / "models" / "mnist_lenet5.onnx", images)
    wrong = predicted != truth
    index_of_item = {}

    def note_items(response):
        if response.url.endswith("/claim"):
            for item in response.json()["items"]:
                index_of_item[item["id"]] = int(item["file_name"].removesuffix(".png"))

    def label(count):
        for _ in range(count):
            item = shown_item(page)
            wait_for(lambda item=item: page.evaluate("1") and item in index_of_item)
            served.append(index_of_item[item])
            page.keyboard.press(str(truth[served[-1]]))
        all_saved(page)

    served = []
    page.on("response", note_items)
    sign_in(page)
    page.get_by_role("link", name="New project").click()
    page.get_by_label("Name").fill("Digits")
    page.get_by_label("Classes").fill("0, 1, 2, 3, 4, 5, 6, 7, 8, 9")
    page.get_by_role("button", name="Create project").click()
    snap(page, "project-empty")

    upload(page, "Upload a model", "Model file", shared_data / "models/mnist_lenet5.safetensors")
    expect(page.get_by_text("107,786")).to_be_visible()
    snap(page, "model")
    upload(page, "Upload images", "Images", write_zip(tmp_path / "mnist.zip", images))
    expect(page.get_by_text("3,000 images, 0 labelled")).to_be_visible()
    snap(page, "pool")

    page.get_by_role("link", name="Start a queue").click()
    page.get_by_text("Advanced", exact=True).click()
    # First: with a field in focus, a whole-page picture scrolls the page under the next click.
    snap(page, "new-queue")
    page.get_by_label("Second opinion").select_option(label="On for every image")
    expect(page.locator("#second-opinion-cost")).to_contain_text("3,000 images")
    page.get_by_label("Second opinion").select_option(label="Off")
    expect(page.locator("#second-opinion-cost")).to_be_hidden()
    page.get_by_label("Audits, in percent").fill("0")
    page.get_by_role("button", name="Start queue").click()
    page.wait_for_url("**/label/")
    queue = re.search(r"/queues/(\d+)/", page.url)[1]
    expect(page.locator("[data-job]")).to_have_count(0)

    label(50)
    # By now Auto waits for a quarter more labels, so a retrain came within the last 11.
    rankers = f"/queues/{queue}/rankers"
    wait_for(lambda: server.admin.get(rankers)[-1]["report"]["labels"] >= 39, what="the retrain")
    shown_item(page)
    claimed = len(index_of_item)  # a quick hand holds more images ahead
    label(55)
    bugs = wrong[served].sum()
    expect(page.locator("#feedback strong")).to_have_text(
        f"Model said {predicted[served[-1]]}" + (f": bug {bugs}" if wrong[served[-1]] else " too")
    )
    expect(page.locator("#tally")).to_have_text(f"This visit: 105 answers, {bugs} bugs.")
    assert len(set(served)) == 105
    assert bugs > wrong.sum() / 2, "most of the bugs should come in the first 4% of the pool"
    snap(page, "desk")

    page.remove_listener("response", note_items)
    page.get_by_role("link", name="Dashboard").click()
    expect(page.locator("#labelled")).to_have_text("105")
    expect(page.locator("#bugs")).to_have_text(str(bugs))
    expect(page.locator("#rauc-500")).to_have_count(0)
    low, high = map(float, page.locator("#rauc-100").text_content().split(" to "))
    ideal = np.minimum(np.arange(1, 101), wrong.sum())
    assert low <= np.cumsum(wrong[served[:100]]).sum() / ideal.sum() <= high

    curve = page.locator("#bugs-chart polyline.bugs")
    expect(curve).to_be_visible()
    # The ideal order finds a bug with each label, so both axes end at the number of picks.
    found = [0, *np.cumsum(wrong[served]).tolist()]
    heights = curve.evaluate("c => [...c.points].map(each => 1 - each.y / 100)")
    assert [round(each * len(served)) for each in heights] == found
    # Earlier marks are the ranking that came with the probes, and the first retrains.
    places = page.locator("#bugs-chart .mark").evaluate_all(
        "all => all.map(each => each.x1.baseVal.valueInSpecifiedUnits / 100)"
    )
    marks = [round(each * len(served)) for each in places]
    assert any(39 <= mark <= claimed for mark in marks), marks
    snap(page, "dashboard")

    page.get_by_role("link", name="Export", exact=True).click()
    expect(page.get_by_label("Labels to train on")).to_be_checked()
    page.get_by_label("All labels").check()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    rows = csv.DictReader(io.StringIO(download.value.path().read_text()))
    assert {row["file_name"]: (row["label"], row["wrong"]) for row in rows} == {
        f"{index}.png": (str(truth[index]), str(wrong[index]).lower()) for index in served
    }
