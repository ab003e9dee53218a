"""A lead sets up checks, settles what simulated annotators disagree on, and compares them."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import all_saved, press, shown_item, sign_in, small_queue


def answer(api, queue, labels):
    items = api.post(f"/queues/{queue}/claim", count=len(labels))["items"]
    answers = [{"item": i["id"], "label": label} for i, label in zip(items, labels, strict=True)]
    api.post(f"/queues/{queue}/labels/batch", answers=answers)
    return items


def check_look(page, snap, name):
    for scheme, width in (("dark", 768), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        snap(page, f"{name}-{scheme}")


def test_a_lead_runs_the_work(server, page, snap, tmp_path):
    project, queue = small_queue(server, tmp_path, method="deepgini")
    simulated = server.client("simulated", "annotator", project)
    sign_in(page, then=f"/queues/{queue}/settings/")
    page.get_by_label("Label budget").fill("12")
    page.get_by_label("Instructions").fill("A <cub> counts as a fox.")
    page.get_by_label("Second answers").fill("100")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#spent")).to_have_text("0 of 12")
    expect(page.get_by_label("Instructions")).to_have_value("A <cub> counts as a fox.")
    check_look(page, snap, "queue-settings")

    answer(server.admin, queue, ["cat", "cat", "dog", "fox", "dog", "cat"])
    items = answer(simulated, queue, ["cat", "dog", "dog", "cat", "fox", "cat"])
    simulated.post(f"/queues/{queue}/notes", item=items[1]["id"], text="A <b>pup</b>?")
    assert simulated.post(f"/queues/{queue}/claim", count=1)["empty_because"] == "budget"

    page.get_by_role("link", name="Review", exact=True).click()
    expect(page.locator("#disputed")).to_have_text("3 disputes left")
    expect(page.locator("#case")).to_contain_text("simulated: A <b>pup</b>?")
    page.evaluate("window.isSamePage = true")
    check_look(page, snap, "review")
    shown_item(page)
    page.get_by_role("button", name="2 dog simulated").click()
    expect(page.locator("#latest li")).to_have_text(["dog"])

    skipped = press(page, "s")
    page.context.set_offline(True)
    unsaved = press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("is not saved")
    expect(page.locator("#disputed")).to_have_text("2 disputes left")
    page.context.set_offline(False)
    assert press(page, "1") == unsaved != skipped
    expect(page.locator("#picture")).to_have_attribute("data-item", str(skipped))
    page.keyboard.press("u")
    expect(page.locator("#banner")).to_contain_text("Reviewed as cat")
    assert press(page, "2") == unsaved
    expect(page.locator("#latest li")).to_have_text(["dog", "dog"])
    all_saved(page)
    assert page.evaluate("window.isSamePage")
    figures = server.admin.get(f"/queues/{queue}/metrics")
    assert (figures["labelled"], figures["disputed"]) == (5, 1)

    page.get_by_role("button", name="Menu").click()
    page.get_by_role("link", name="People", exact=True).click()
    row = page.get_by_role("row").filter(has_text="simulated")
    expect(row.get_by_role("cell").nth(4)).to_have_text("50% 3 of 6")
    expect(page.locator("#alpha")).to_have_text("0.25")
    check_look(page, snap, "people")
