import re

from playwright.sync_api import expect

from tests.browser.steps import all_saved, exported_labels, press, shown_item, sign_in, small_queue
from tests.browser.test_accessibility import faults
from tests.models import write_onnx_classifier

AS_IF_GIVEN_AT = """(queue) => Object.keys(localStorage).filter((key) => key.startsWith("outbox:"))
  .forEach((key) => (localStorage[key] = JSON.stringify({...JSON.parse(localStorage[key]), queue})))
"""


def test_a_lead_uploads_compares_and_switches_under_an_open_desk(open_page, server, tmp_path, snap):
    _, queue = small_queue(server, tmp_path, images=40, method="deepgini")
    desk = open_page()
    sign_in(desk, then=f"/queues/{queue}/label/")
    for key in "123123123":
        last = press(desk, key)
    all_saved(desk)

    page = desk.context.new_page()
    page.goto(f"/models/{server.admin.get(f'/queues/{queue}')['model']}/")
    page.get_by_role("link", name="Upload a new version").click()
    page.get_by_label("Model file").set_input_files(
        write_onnx_classifier(tmp_path / "second.onnx", seed=1)
    )
    snap(page, "versions-upload")
    page.get_by_role("button", name="Upload").click()
    expect(page.locator("#lineage")).to_contain_text("model (v1)")
    expect(page.get_by_role("button", name="Try on")).to_be_visible()
    snap(page, "versions-model")
    page.get_by_role("button", name="Try on").click()
    expect(page.get_by_text("flatter the new version")).to_be_visible()
    switch = page.get_by_role("button", name="Switch to second")
    expect(switch).to_be_visible()
    expect(page.locator("[data-job]")).to_have_count(0)  # Each reloads the page when it ends.
    snap(page, "versions-comparison")
    comparison = page.url

    # This answer is still unsent when the lead switches.
    desk.route("**/labels", lambda route: route.abort())
    unsent = press(desk, "1")
    switch.click()
    expect(page.get_by_role("status")).to_contain_text("Annotators now work on second")
    snap(page, "versions-queue")
    assert not faults(page, "versions")
    desk.bring_to_front()
    desk.unroute("**/labels")
    press(desk, "2")
    expect(desk.locator("h1")).to_contain_text("second")
    all_saved(desk)
    assert len(exported_labels(server, queue)) == 11
    for _ in range(3):
        desk.locator("#undo").click()
    all_saved(desk)
    assert shown_item(desk) == last != unsent
    assert len(exported_labels(server, queue)) == 8

    # An answer from before the switch, found by a reopened desk, keeps its image off the stage.
    desk.route("**/labels", lambda route: route.abort())
    waiting = press(desk, "1")
    desk.evaluate(AS_IF_GIVEN_AT, queue)
    desk.goto(f"/queues/{queue}/label/")
    assert shown_item(desk) != waiting
    desk.unroute("**/labels")
    all_saved(desk)
    assert len(exported_labels(server, queue)) == 9
    desk.close()

    page.goto(comparison)
    page.get_by_role("button", name="Open the disagreement queue").click()
    page.get_by_role("link", name="Label the disagreements").click()
    for key in "123123":
        press(page, key)
    all_saved(page)
    expect(page.locator("#tally")).to_have_text("This visit: 6 answers.")
    expect(page.locator("#feedback")).not_to_contain_text("Model")
    page.get_by_role("link", name="Comparison").click()
    figures = server.admin.get(re.search(r"/comparisons/\d+", comparison)[0])
    assert figures["labelled"] == 15
    expect(page.locator("#verdict")).to_contain_text("95% interval")
    snap(page, "versions-comparison-labelled")
    assert not faults(page, "comparison")
    expect(page.locator("#broken img")).to_have_count(figures["regressed"])
    change = max(("fixed", "regressed"), key=figures.get)
    expect(page.locator(f"#{change}")).to_have_text(str(figures[change]))
    page.locator(f"#{change}").click()
    expect(page.locator("#cases img")).to_have_count(figures[change])
    expect(page.locator("#cases li").first).to_contain_text(re.compile("Label.*Old.*New", re.S))
    snap(page, "versions-gallery")
    assert not faults(page, "gallery")
    page.locator("#cases img").first.click()
    expect(page.locator("#facts")).to_contain_text(re.compile("Old version.*New version", re.S))
    snap(page, "versions-image")
