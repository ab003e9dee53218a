import re

from playwright.sync_api import expect

from tests.browser.steps import sign_in, small_queue


def labelled_queue(server, folder, classes, images):
    """All but the last ten images get a label, class by class in turn."""
    _, queue = small_queue(server, folder, classes=classes, images=images, method="deepgini")
    api, labels = server.admin, folder / "labels.csv"
    rows = [f"{n}.png,{classes[n % len(classes)]}\n" for n in range(images - 10)]
    labels.write_text("file_name,label\n" + "".join(rows))
    api.finish(api.upload(f"/pools/{api.get(f'/queues/{queue}')['pool']}/labels", labels))
    return queue


def test_a_lead_goes_from_the_matrix_to_one_bug(page, server, tmp_path, snap):
    queue = labelled_queue(server, tmp_path, ("cat", "dog", "<b>fox</b>"), 60)
    bugs = server.admin.get(f"/queues/{queue}/metrics")["bugs"]
    sign_in(page, then=f"/queues/{queue}/errors/")
    expect(page.locator("#totals")).to_contain_text(f"{bugs} bugs among 50")
    snap(page, "errors")
    page.get_by_role("link", name="Themes").click()
    page.locator("#themes h2 a").first.click()
    page.get_by_role("button", name="Rename the theme").click()
    page.get_by_label("The theme's name").fill("<b>Noise</b>")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Noise</b>")
    page.get_by_role("link", name="Errors").click()

    page.locator("#pairs tbody a").first.click()
    boxes = page.locator("#cases").get_by_role("checkbox")
    boxes.nth(2).click()
    boxes.nth(0).click(modifiers=["Shift"])
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_label("Set status").select_option("Accepted")
    page.get_by_label("Add tags").fill("Noise, dark")
    page.get_by_role("button", name="Apply to selection").click()
    expect(page.get_by_role("status")).to_have_text("Updated 3 images.")
    snap(page, "errors-gallery")
    page.locator("#by-tag").get_by_role("link", name="noise 3").click()
    expect(page.locator("#matching")).to_contain_text("3 images")
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Relabel").click()
    page.get_by_label("New label").select_option(label="Cannot tell")
    page.get_by_label("New label").press("Enter")
    page.get_by_role("button", name="Relabel 3 images").click()
    expect(page.locator("#cases")).to_contain_text("No image matches")
    page.get_by_role("button", name="More actions").click()
    page.get_by_role("button", name="Undo: admin labelled 3").click()
    page.get_by_role("button", name="Undo", exact=True).click()
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_label("Remove tags").fill("noise")
    page.get_by_role("button", name="Apply to selection").click()
    expect(page.locator("#cases")).to_contain_text("No image matches")

    page.goto(f"/queues/{queue}/errors/map/")
    page.get_by_role("button", name="Draw the map").click()
    expect(page.locator("#map .legend")).to_contain_text(f"Bug ({bugs})")
    snap(page, "errors-map")
    points = page.locator("#map .scatterlayer .trace").last.locator(".point")
    points.first.hover(force=True)
    expect(page.locator("#map .hovertext")).to_contain_text("Predicted:")
    points.first.click(force=True)
    page.wait_for_url(re.compile(r"/images/\d+/$"))
    expect(page.locator("#result")).to_contain_text("Bug")

    page.get_by_text("Research: the activation graph").click()
    page.get_by_role("button", name="Draw the graph").click()
    expect(page.locator("#graph circle")).to_have_count(12 + 12 + 8 + 3)
    expect(page.locator("#graph")).to_contain_text("<b>fox</b>")
    snap(page, "errors-image")
    page.get_by_label("Correct the label").select_option(label="Cannot tell")
    page.get_by_role("button", name="Save the label").click()
    expect(page.locator("#history tbody tr").last).to_contain_text("Review")
    assert server.admin.get(f"/queues/{queue}/metrics")["bugs"] == bugs - 1


def test_the_matrix_of_a_thousand_classes_fits_a_tablet(open_page, server, tmp_path, snap):
    queue = labelled_queue(server, tmp_path, [f"species {n}" for n in range(1000)], 70)
    page = open_page(viewport={"width": 768, "height": 1024}, color_scheme="dark")
    sign_in(page, then=f"/queues/{queue}/errors/")
    expect(page.locator("#matrix tbody tr")).to_have_count(22)
    page.get_by_label("Centre on a class").fill("species 59")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("link", name="1 labelled species 59 and predicted")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") == 768
    snap(page, "errors-many-classes")
