from playwright.sync_api import expect

from tests.browser.steps import sign_in
from tests.browser.test_accessibility import faults
from tests.labelapp.helpers import CLASSES, logits_of, npz
from tests.models import random_images, write_onnx_classifier


def test_a_lead_freezes_a_suite_and_sees_what_regressed(page, server, tmp_path, snap):
    api, images = server.admin, random_images(20)
    old, new = (write_onnx_classifier(tmp_path / f"v{seed}.onnx", seed=seed) for seed in (1, 2))
    labels = logits_of(old, images).argmax(axis=1)
    regressed = int((logits_of(new, images).argmax(axis=1) != labels).sum())
    (tmp_path / "pool.npz").write_bytes(npz(images, labels=labels))
    project = api.post("/projects", name="Release", classes=CLASSES)["id"]
    parent = api.upload(f"/projects/{project}/models", old)["id"]
    api.upload(f"/projects/{project}/models", new, parent=parent)
    api.finish(api.upload(f"/projects/{project}/pools", tmp_path / "pool.npz"))

    sign_in(page, then=f"/projects/{project}/suites/")
    page.get_by_role("link", name="Freeze a suite").click()
    page.get_by_label("Name").fill("Before launch")
    snap(page, "suite-new")
    page.get_by_role("button", name="Freeze the labels").click()
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#regressed")).to_have_text(str(regressed))
    expect(page.locator(".image-grid img")).to_have_count(regressed)
    expect(page.get_by_role("heading", name="v2 (v2) on Before launch")).to_be_visible()
    snap(page, "suite-run")
    assert faults(page, "a run") == []
    page.get_by_role("link", name="All runs").click()
    expect(page.get_by_role("cell", name="from 100.0%")).to_be_visible()
    snap(page, "suite")
    assert faults(page, "a suite") == []
    page.get_by_role("link", name="Suites").first.click()
    expect(page.get_by_role("cell", name="Every settled label in pool.npz")).to_be_visible()
    snap(page, "suites")
