from playwright.sync_api import expect

from tests.browser.steps import all_saved, shown_item, sign_in
from tests.browser.test_uploads import write_files
from tests.labelapp.features.classifiers.files import with_own_spec
from tests.live import wait_for
from tests.models import random_images, write_onnx_classifier
from tests.prioritization.images.files import encoded


def test_a_model_and_a_folder_reach_the_first_label_in_six_clicks(page, server, tmp_path, snap):
    model = write_onnx_classifier(tmp_path / "pets.onnx")
    model.write_bytes(with_own_spec(model.read_bytes(), classes=["cat", "dog", "fox"]))
    write_files(tmp_path, {f"photos/{n}.png": encoded(x) for n, x in enumerate(random_images(14))})
    sign_in(page)
    clicks = []
    page.context.expose_function("noteClick", clicks.append)
    page.context.add_init_script("addEventListener('pointerdown', () => noteClick(location.href))")
    page.reload()

    page.get_by_role("link", name="New project").click()
    page.get_by_label("Name").fill("First steps")
    page.get_by_role("button", name="Create project").click()
    snap(page, "start-files")
    folder_button = page.get_by_role("button", name="Choose a folder").last
    for button, path in ((page.get_by_label("Model file"), model), (folder_button, "photos")):
        with page.expect_file_chooser() as chooser:
            button.click()
        chooser.value.set_files(tmp_path / path)
    predictions = page.get_by_role("list", name="Predictions").get_by_role("img")
    expect(predictions).to_have_count(12)
    page.reload()
    expect(predictions).to_have_count(12)
    snap(page, "start-predictions")
    page.get_by_role("button", name="Start labelling").click()
    page.wait_for_url("**/label/")
    shown_item(page)
    page.get_by_role("button", name="fox").click()
    all_saved(page)
    expect(page.get_by_text("still being checked")).to_have_count(0)

    queue = page.url.split("/")[-3]
    assert server.admin.get(f"/queues/{queue}/metrics")["labelled"] == 1
    assert len(clicks) == 6


def test_a_file_chosen_before_the_script_has_loaded_counts_as_chosen(page, server, tmp_path):
    project = server.admin.post("/projects", name="Slow line")["id"]
    sign_in(page)
    held = []
    page.route("**/upload/picking*.js", lambda route: held.append(route))
    page.goto(f"/projects/{project}/start/", wait_until="commit")
    page.get_by_label("Model file").set_input_files(write_onnx_classifier(tmp_path / "early.onnx"))
    wait_for(lambda: page.evaluate("1") and held)[0].continue_()
    expect(page.locator(".drop.chosen")).to_contain_text("early.onnx")
