import re

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.steps import sign_in, small_queue


def answer(api, queue, count):
    while count and (items := api.post(f"/queues/{queue}/claim", count=min(count, 100))["items"]):
        answers = [{"item": item["id"], "label": label_of(item["file_name"])} for item in items]
        api.post(f"/queues/{queue}/labels/batch", answers=answers)
        count -= len(items)


def label_of(file_name):
    return ("cat", "dog", "fox")[int(file_name.removesuffix(".png")) % 3]


def check_look(page, snap, name):
    for scheme, width in (("dark", 768), ("light", 1280)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"() => document.documentElement.scrollWidth <= {width}")
        results = Axe().run(page)
        assert results.violations_count == 0, results.generate_report()
        snap(page, f"{name}-{scheme}")


def test_a_lead_signs_off_passes_the_report_on_and_compares_methods(
    page, open_page, server, tmp_path, snap
):
    api = server.admin
    _, queue = small_queue(server, tmp_path, images=200, method="deepgini", audit_share=0.2)
    answer(api, queue, 80)
    sign_in(page, then=f"/queues/{queue}/dashboard/")
    expect(page.locator("#next-bugs")).to_contain_text("about")
    page.set_viewport_size({"width": 1366, "height": 657})
    for part in ("#accuracy", "#bugs", "#advice", "#mistakes img >> nth=0"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)

    # New figures leave the focus and an open explanation alone.
    explanation = page.locator("#bugs-chart summary")
    explanation.press("Enter")
    answer(api, queue, 1)
    expect(page.locator("#labelled")).to_have_text("81")
    expect(explanation).to_be_focused()
    expect(page.locator("#bugs-chart details")).to_have_attribute("open", "")

    points = page.locator("#bugs-chart").get_by_role("toolbar").get_by_role("link")
    page.keyboard.press("Shift+Tab")
    expect(points.first).to_be_focused()
    for key in ("End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(points.nth(-2).locator("dl")).to_be_visible()
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("picks="))
    page.go_back()

    plan = f"/queues/{queue}/sign-off/plan?width="
    page.get_by_label("Your own margin").fill("7.5")
    labels = api.get(f"{plan}0.15")["labels"]
    expect(page.locator("#own-cost")).to_have_text(f"{labels} labels")
    expect(page.locator("label", has=page.get_by_text("±5", exact=True))).to_contain_text(
        str(api.get(f"{plan}0.1")["labels"])
    )
    page.get_by_role("button", name="Draw the sample").click()
    expect(page.locator("#sample-progress")).to_contain_text(f"Not final: 0 of {labels}")
    expect(page.get_by_role("button", name="Cancel the sample")).to_be_visible()
    snap(page, "dashboard-sampling")

    answer(api, queue, labels)
    accuracy = api.get(f"/queues/{queue}/metrics")["sign_off"]["accuracy"]
    expect(page.locator("#signed-accuracy")).to_have_text(f"{accuracy['estimate']:.1%}")
    expect(page.get_by_role("button", name="Cancel the sample")).to_be_hidden()
    check_look(page, snap, "dashboard-signed")

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    reader = open_page(offline=True)
    reader.set_content(download.value.path().read_text("utf-8"))
    expect(reader.locator("#signed-interval")).to_have_text(page.inner_text("#signed-interval"))
    expect(reader.locator("#mistakes img")).to_have_count(24)
    assert reader.evaluate("[...document.images].every(each => each.naturalWidth)")
    reader.emulate_media(media="print")
    reader.set_viewport_size({"width": 720, "height": 800})
    snap(reader, "report")

    page.get_by_role("button", name="More actions").click()
    page.get_by_role("link", name="Compare the methods").click()
    expect(page.locator("#obstacle")).to_contain_text("needs every label")
    answer(api, queue, 200)
    page.reload()
    page.get_by_role("button", name="Start the replay").click()
    expect(page.locator("#curves tbody tr")).to_have_count(7)
    expect(page.locator("#curves tbody tr").first).to_contain_text(re.compile(r"Auto.*0\.\d{3}"))
    api.finish(api.post(f"/queues/{queue}/replay", methods=["random"]))
    page.reload()
    page.locator("#replays a").click()
    expect(page.locator("#curves tbody tr")).to_have_count(7)
    check_look(page, snap, "replay")
