"""Follows docs/tutorial.md on an empty install, and takes the screenshots in docs/images."""

import csv
import io
import re
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from sklearn.linear_model import LogisticRegression

from benchmarks.ranking.catalogue import model_files
from prioritization.classifiers.spec import Spec
from tests import needs
from tests.browser.conftest import QUIET
from tests.browser.steps import all_saved, shown_item
from tests.live import PASSWORD, Server, wait_for

POOL, TRAINING, NEVER_SEEN = 600, 300, "pants"


def photographs(part, count):
    """Each file's name, garment and content."""
    folder = needs.shared_data() / "photos"
    rows = list(csv.DictReader((folder / f"clothing_{part}.csv").read_text().splitlines()))[:count]
    with zipfile.ZipFile(folder / f"clothing_{part}.zip") as archive:
        return [(row["file_name"], row["garment"], archive.read(row["file_name"])) for row in rows]


def write_first_version(final, spec, path):
    """The same network, under a head that is fitted to fewer photographs and one garment less."""
    model = onnx.load(final)
    features, weight, bias = model.graph.node[-1].input
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info(features))
    session = onnxruntime.InferenceSession(model.SerializeToString())
    model.graph.output.pop()

    def features_of(content):
        pixels = np.asarray(Image.open(io.BytesIO(content)).resize((128, 128))) / 255
        batch = ((pixels - spec.mean) / spec.std).transpose(2, 0, 1)[None].astype(np.float32)
        return session.run([features], {"input": batch})[0][0]

    seen = [each for each in photographs("train", TRAINING) if each[1] != NEVER_SEEN]
    head = LogisticRegression(max_iter=1000).fit(
        [features_of(content) for _, _, content in seen],
        [spec.classes.index(garment) for _, garment, _ in seen],
    )
    gap = spec.classes.index(NEVER_SEEN)
    fitted = {weight: np.insert(head.coef_, gap, 0, 0), bias: np.insert(head.intercept_, gap, -10)}
    for each in model.graph.initializer:
        if each.name in fitted:
            values = fitted[each.name].astype(np.float32)
            each.CopyFrom(onnx.numpy_helper.from_array(values, each.name))
    onnx.save(model, path)


class Tutorial:
    def __init__(self, page, server, folder):
        self.page, self.server, self.folder = page, server, folder
        self.final, self.spec = model_files("garments")
        self.garments, self.served = {}, {}
        page.on("response", self.note_claim)

    def note_claim(self, response):
        if response.url.endswith("/claim"):
            for item in response.json()["items"]:
                self.served[item["id"]] = self.garments[Path(item["file_name"]).name]

    def click(self, role, name):
        self.page.get_by_role(role, name=name).first.click()
        self.page.wait_for_load_state()

    def snap(self, name):
        self.page.wait_for_function(
            "() => [...document.images].every((each) => each.complete"
            " || !each.checkVisibility() || each.getBoundingClientRect().top > innerHeight)"
        )
        self.page.screenshot(path=needs.ROOT / "docs/images" / f"{name}.jpg", quality=85)

    def label(self, count):
        """A simulated annotator presses the key of the data set's label."""
        keys = dict(zip(Spec.parse(self.spec.read_bytes()).classes, "1234567890", strict=True))
        for _ in range(count):
            item = shown_item(self.page)
            wait_for(lambda item=item: self.page.evaluate("1") and item in self.served)
            self.page.keyboard.press(keys[self.served[item]])
        all_saved(self.page)

    def write_files(self):
        (self.folder / "photos").mkdir()
        for name, garment, content in photographs("pool", POOL):
            (self.folder / "photos" / name).write_bytes(content)
            self.garments[name] = garment
        spec = Spec.parse(self.spec.read_bytes())
        write_first_version(self.final, spec, self.folder / "garments.onnx")

    def sign_up(self):
        self.page.goto(wait_for(lambda: re.search(r"once, at (\S+)", self.server.log))[1])
        self.page.get_by_label("Username").fill("simulated")
        for field in self.page.locator("[type=password]").all():
            field.fill(PASSWORD)
        self.click("button", "Create account")

    def start(self):
        page = self.page
        self.click("link", "New project")
        page.get_by_label("Name").fill("Clothing")
        self.click("button", "Create project")
        page.get_by_label("Model file").set_input_files([self.folder / "garments.onnx", self.spec])
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a folder").last.click()
        chooser.value.set_files(self.folder / "photos")
        expect(page.get_by_role("list", name="Predictions").get_by_role("img")).to_have_count(12)
        self.snap("start")
        self.click("button", "Start labelling")
        page.wait_for_url("**/label/")

    def find_bugs(self, count):
        self.label(count - 1)
        expect(self.page.get_by_text("still being checked")).to_have_count(0)
        shown_item(self.page)
        self.snap("desk")
        self.label(1)
        self.page.keyboard.press("g")
        expect(self.page.locator("#grid img")).to_have_count(12)
        self.snap("desk-grid")
        self.page.keyboard.press("g")

    def read_results(self):
        self.click("link", "Dashboard")
        expect(self.page.locator("#themes")).to_be_visible()
        self.snap("dashboard")
        self.page.goto(self.page.url.replace("dashboard/", "images/?show=bugs"))
        expect(self.page.get_by_text("Counting…")).to_have_count(0)
        self.snap("browser")

    def export(self):
        self.page.get_by_role("link", name="Export", exact=True).first.click()
        expect(self.page.get_by_label("Labels to train on")).to_be_checked()
        self.snap("export")
        with self.page.expect_download() as download:
            self.click("button", "Download")
        print(download.value.suggested_filename, download.value.path().stat().st_size, "bytes")

    def upload_second_version(self):
        self.click("link", "Overview")
        self.page.get_by_role("link", name="garments (v1)", exact=True).first.click()
        self.click("link", "Upload a new version")
        self.page.get_by_label("Model file").set_input_files(self.final)
        self.click("button", "Upload")
        self.click("button", "Try on")

    def get_verdict(self):
        self.click("button", "Open the disagreement queue")
        undecided = int(self.page.locator("#unlabelled").inner_text())
        print(self.page.locator("#verdict").inner_text())
        self.click("link", "Label the disagreements")
        self.label(undecided)
        self.click("link", "Comparison")
        expect(self.page.locator("#verdict")).to_contain_text("The new version is more accurate")
        self.snap("verdict")


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder), flags=["--web-processes", "1"]) as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=needs.chromium(), args=QUIET)
        page = browser.new_page(viewport={"width": 1366, "height": 820})
        page.set_default_timeout(300_000)
        tutorial = Tutorial(page, server, Path(folder))
        tutorial.write_files()
        tutorial.sign_up()
        tutorial.start()
        tutorial.find_bugs(120)
        tutorial.read_results()
        tutorial.export()
        tutorial.upload_second_version()
        tutorial.get_verdict()


if __name__ == "__main__":
    main()
