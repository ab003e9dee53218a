"""What a person does on the pages."""

import csv
import io
import zipfile

from PIL import Image
from playwright.sync_api import expect

from tests.live import PASSWORD
from tests.models import random_images, write_onnx_classifier


def write_zip(path, images):
    """Each image is named by its index."""
    with zipfile.ZipFile(path, "w") as archive:
        for index, pixels in enumerate(images):
            png = io.BytesIO()
            Image.fromarray(pixels).save(png, "PNG")
            archive.writestr(f"{index}.png", png.getvalue())
    return path


def small_queue(server, folder, classes=("cat", "dog", "fox"), images=20, **options):
    """Returns the ids of a new project and of its scored queue. `images` may be a count."""
    api = server.admin
    project = api.post("/projects", name="Animals", classes=classes)["id"]
    model_file = write_onnx_classifier(folder / "model.onnx", classes=len(classes))
    model = api.upload(f"/projects/{project}/models", model_file)
    pixels = random_images(images) if isinstance(images, int) else images
    pool_file = write_zip(folder / "pool.zip", pixels)
    pool = api.upload(f"/projects/{project}/pools", pool_file)
    options = {"audit_share": 0, **options}
    queue = api.finish(api.post("/queues", model=model["id"], pool=pool["id"], **options))
    return project, queue["id"]


def sign_in(page, name="admin", then="/"):
    page.goto(f"/sign-in/?next={then}")
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()
    page.wait_for_url(f"**{then}")


def take_a_look(page):
    """The desk takes no answer that comes faster than a person could give it."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done, 160)))")


def shown_item(page):
    """The id of the item on the desk, once its image has loaded and can be answered."""
    page.wait_for_function(
        "() => document.querySelector('#picture img')?.naturalWidth", timeout=120_000
    )
    take_a_look(page)
    return int(page.locator("#picture").get_attribute("data-item"))


def press(page, key):
    item = shown_item(page)
    page.keyboard.press(key)
    return item


def all_saved(page):
    expect(page.locator("#unsent")).to_have_text("All saved.")


def open_desk(page, server, folder, **options):
    """Signs in at the desk of a new small queue, and returns the queue's id."""
    _, queue = small_queue(server, folder, method="deepgini", **options)
    sign_in(page, then=f"/queues/{queue}/label/")
    return queue


def exported_labels(server, queue):
    text = server.admin.get(f"/queues/{queue}/export.csv").decode()
    return sorted(row["label"] for row in csv.DictReader(io.StringIO(text)))


def in_shell(server, *statements):
    """Runs Python on the server's database, with every model imported."""
    return server.manage("shell", "--command", "\n".join(statements))
