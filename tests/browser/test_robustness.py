import numpy as np
from playwright.sync_api import expect

from tests.browser.steps import sign_in
from tests.browser.test_accessibility import faults
from tests.labelapp.features.robustness import linear
from tests.labelapp.helpers import CLASSES


def test_a_lead_checks_a_model_and_reverifies_its_pruned_version(page, server, tmp_path, snap):
    api = server.admin
    project = api.post("/projects", name="Robust", classes=CLASSES)["id"]
    np.savez(tmp_path / "noise.npz", images=linear.IMAGES, labels=linear.LABELS)
    api.finish(api.upload(f"/projects/{project}/pools", tmp_path / "noise.npz"))

    def upload(name, weights, **fields):
        (tmp_path / name).write_bytes(linear.model_file(tmp_path, weights))
        return api.finish(api.upload(f"/projects/{project}/models", tmp_path / name, **fields))[
            "id"
        ]

    model = upload("full.onnx", linear.WEIGHTS)
    version = upload("pruned.onnx", linear.PRUNED, parent=model)
    sign_in(page, then=f"/projects/{project}/research/")
    page.get_by_role("button", name="Check robustness").click()
    page.get_by_role("link", name="full (v1)").click()
    page.get_by_label("Labelled images to draw").fill("8")
    page.get_by_label("Values of ε, in pixel levels").fill("1/2, 4 8")
    expect(page.get_by_role("status")).to_contain_text("At most 4.0 min for 8 images")
    snap(page, "robustness-form")
    page.get_by_role("button", name="Start the check").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()
    robust = sum(radius > 4 for radius in linear.radii().values())
    expect(page.get_by_role("row", name=f"4 {robust} 0 {8 - robust} ")).to_be_visible()

    page.goto(f"/models/{version}/")
    snap(page, "robustness-section")
    page.get_by_role("button", name="Re-verify the parent's check").click()
    expect(page.get_by_role("button", name="Cancel")).to_be_hidden()
    expect(page.get_by_role("table", name="Lost their guarantee: now broken")).to_be_visible()
    difference = page.get_by_role("img", name="Their difference").first
    difference.scroll_into_view_if_needed()
    expect(difference).to_have_js_property("naturalWidth", 8)
    assert not faults(page, "a re-verification")
    snap(page, "robustness-check")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("link", name="Delete…").click()
    page.wait_for_url("**/robustness/*/delete/")
    assert not faults(page, "deleting a check")
    snap(page, "robustness-delete")
    page.go_back()
    page.get_by_role("button", name="for people to confirm").click()
    expect(page.get_by_text("images, 0 labelled")).to_be_visible()
