import re

from playwright.sync_api import expect

from tests.browser.steps import press, sign_in, small_queue


def test_a_stress_pool_warms_a_ranker_that_explains_itself(page, server, tmp_path, snap):
    project, queue = small_queue(server, tmp_path, images=120)
    api, labels = server.admin, tmp_path / "labels.csv"
    pool = api.get(f"/queues/{queue}")["pool"]
    labels.write_text("file_name,label\n" + "".join(f"{n}.png,cat\n" for n in range(100)))
    api.finish(api.upload(f"/pools/{pool}/labels", labels))

    sign_in(page, then=f"/pools/{pool}/")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("link", name="Make a stress pool").click()
    page.get_by_label("JSMA:").check()
    page.get_by_role("button", name="Make the pool").click()
    expect(page.get_by_role("alert")).to_contain_text("needs the model's gradients")
    snap(page, "stress-form")
    page.get_by_label("Rotate:").check()
    page.get_by_label("Name").fill("Turned")
    page.get_by_role("button", name="Make the pool").click()
    expect(page.locator("#recipe")).to_contain_text("which failed on")
    snap(page, "stress-pool")

    page.goto(f"/projects/{project}/queues/new/?pool={pool}")
    page.get_by_text("Advanced", exact=True).click()
    page.get_by_label("Second opinion").select_option(label="On for every image")
    expect(page.locator("#second-opinion-cost")).to_contain_text("none is waiting")
    expect(page.get_by_label("Mutated images for")).to_be_hidden()
    page.get_by_label("PRIMA:").check()
    expect(page.get_by_label("Mutated images for")).to_be_visible()
    expect(page.get_by_label("Second opinion")).to_be_hidden()
    expect(page.locator("#no-reference")).to_contain_text("DeepGini stands in")
    snap(page, "new-queue-prima")
    page.get_by_label("Reference set", exact=True).select_option(label="Turned")
    expect(page.locator("#no-reference")).to_be_hidden()
    page.get_by_label("Auto:").check()
    page.get_by_role("button", name="Start queue").click()

    page.wait_for_url("**/label/")
    expect(page.locator("[data-job]")).to_have_count(0)
    expect(page.locator("#reason")).to_have_count(0)
    press(page, "1")
    expect(page.locator("#reason")).to_have_text(re.compile(r"\w+ \w+"))
    snap(page, "desk-reason")

    page.get_by_role("link", name="Dashboard").click()
    page.get_by_role("link", name="See how").click()
    expect(page.locator("#importance")).to_contain_text("Confidence")
    expect(page.locator("#history tbody tr").first).to_contain_text("Learnt from")
    expect(page.get_by_role("link", name="Turned")).to_be_visible()
    snap(page, "ranker")
