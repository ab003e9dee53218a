import numpy as np
from playwright.sync_api import expect

from tests.browser.steps import sign_in


def test_the_check_finds_the_right_preset_and_one_click_applies_it(
    page, server, shared_data, tmp_path, snap
):
    api, data = server.admin, np.load(shared_data / "images" / "mnist_test.npz")
    np.savez(tmp_path / "digits.npz", images=data["images"][:200], labels=data["labels"][:200])
    project = api.post("/projects", name="Quantised", classes=list("0123456789"))["id"]
    api.finish(api.upload(f"/projects/{project}/pools", tmp_path / "digits.npz"))

    sign_in(page, then=f"/projects/{project}/models/new/")
    page.get_by_label("Model file").set_input_files(shared_data / "models" / "mnist-12-int8.onnx")
    snap(page, "model-upload")
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("button", name="Check now").click()
    expect(page.get_by_text("The preset 0-255 is recommended")).to_be_visible()
    pictures = page.get_by_role("group", name="Sample images").get_by_role("img")
    assert pictures.evaluate_all("all => all.map(each => each.naturalWidth)") == [28] * 12
    snap(page, "model-check")

    page.get_by_role("button", name="Apply 0-255").click()
    expect(page.get_by_text("scale: 255.0 → 1.0")).to_be_visible()
    expect(page.get_by_text("No warning, on 200 images and 200 labels.")).to_be_visible()
    snap(page, "model-corrected")

    page.get_by_role("link", name="Correct the spec").click()
    expect(page.get_by_label("Scale")).to_have_value("1")
    page.get_by_label("Classes").fill("\n".join("1023456789"))
    snap(page, "model-spec")
    page.get_by_role("button", name="Save and score again").click()
    expect(page.get_by_text("Output 0 means “0”, not “1”.")).to_be_visible()
    snap(page, "model-order")

    page.get_by_text("See its activation graph").click()
    page.get_by_role("link", name="Choose layers").click()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(3)
    snap(page, "model-layers")


def test_a_warning_without_labels_leads_to_the_images_that_decide(
    page, server, shared_data, tmp_path, snap
):
    api, data = server.admin, np.load(shared_data / "images" / "cifar10_test.npz")
    np.savez(tmp_path / "photos.npz", images=data["images"][:100])
    project = api.post("/projects", name="No spec", classes=list("0123456789"))["id"]
    api.finish(api.upload(f"/projects/{project}/pools", tmp_path / "photos.npz"))
    weights = shared_data / "models" / "cifar_base_kw.onnx"
    model = api.finish(api.upload(f"/projects/{project}/models", weights))["id"]

    sign_in(page, then=f"/models/{model}/")
    page.get_by_role("button", name="Check now").click()
    expect(page.get_by_text("The preprocessing is probably wrong")).to_be_visible()
    snap(page, "model-check-undecided")
    page.get_by_role("button", name="Label 20 images").click()
    expect(page.get_by_text("What does the image show?")).to_be_visible()
    page.goto(f"/models/{model}/")
    expect(page.get_by_text("The queue serves 20 more images first")).to_be_visible()
    snap(page, "model-check-waiting")
