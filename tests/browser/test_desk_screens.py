"""The desk fits every screen, and axe-core finds nothing serious in any of its states."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import all_saved, in_shell, open_desk, press, shown_item
from tests.browser.test_accessibility import faults

LONG = "End of the speed limit of {} km/h for lorries and buses"
# What is smaller than a thumb, has its text cut off, or is not what a touch at its corners meets.
MISFITS = """() => [...document.querySelectorAll(".panel button, #picture img")].filter((each) => {
  const {left, right, top, bottom, width, height} = each.getBoundingClientRect();
  const corners = [[left + 5, top + 5], [right - 5, bottom - 5]];
  return Math.min(width, height) < (each.matches("img") ? 200 : 44)
    || each.scrollWidth > each.clientWidth + 1 || each.scrollHeight > each.clientHeight + 1
    || corners.some((point) => !each.contains(document.elementFromPoint(...point)));
}).map((each) => each.textContent || "the image")"""
PAGE_SIZE = "[document.documentElement.scrollWidth, document.documentElement.scrollHeight]"


@pytest.mark.parametrize("name", ["outerwear {}", LONG])
def test_the_image_and_twelve_classes_fit_a_phone_and_a_laptop(page, server, tmp_path, snap, name):
    classes = [name.format(10 * n) for n in range(1, 13)]
    queue = open_desk(page, server, tmp_path, classes=classes)
    rules = {"instructions": "Label the nearest sign. " * 20, "budget": 15}
    server.admin.request(f"/queues/{queue}/settings", json.dumps(rules).encode(), method="PATCH")
    page.reload()
    for key in "123n":
        last = press(page, key)
    all_saved(page)
    expect(page.locator("#progress-text")).to_have_text("4 answered, of a budget of 15")
    expect(page.locator("#pace")).to_have_text(re.compile(r"[\d.]+ a minute"))
    expect(page.locator("#recent .said")).to_have_text(["None of these", *classes[2::-1]])
    expect(page.locator("#feedback")).to_have_class("feedback bug")
    keyed = [key + each for key, each in zip("1234567890QW", classes, strict=True)]
    for width, height in ((390, 844), (1366, 657)):
        page.set_viewport_size({"width": width, "height": height})
        shown_item(page)
        snap(page, f"desk-{len(name)}-{width}")
        expect(page.locator("#classes button")).to_have_text(keyed)
        expect(page.locator("#classes kbd").last).to_be_visible()
        assert (page.evaluate(MISFITS), page.evaluate(PAGE_SIZE)) == ([], [width, height])

    page.get_by_role("button", name="Change this answer").first.click()
    assert press(page, "q") == last
    expect(page.locator("#recent .said").first).to_have_text(classes[10])
    expect(page.locator("#progress-text")).to_have_text("4 answered, of a budget of 15")


def test_every_state_of_the_desk(page, server, tmp_path):
    queue = open_desk(page, server, tmp_path, classes=[f"class {n}" for n in range(40)])
    in_shell(
        server,
        f"project = Queue.objects.get(pk={queue}).project",
        "project.categories.update(description='As it looks.')",
        "first, image = project.categories.first(), Image.objects.filter(project=project).first()",
        "Label.objects.create(image=image, state='class', category=first)",
        "first.examples.add(image)",
        f"QueueSettings.objects.update_or_create(queue_id={queue},"
        " defaults={'instructions': 'Look twice.', 'show_prediction': True})",
    )
    page.reload()
    press(page, "Alt+n")
    all_saved(page)
    shown_item(page)
    found = faults(page, "suggestions")
    page.keyboard.type("class")
    found += faults(page, "search")
    page.keyboard.press("Escape")
    for key, ready in (
        ("?", "#bindings"),
        ("Alt+k", "#guide-list img"),
        ("Alt+h", "#history-list button"),
        ("Alt+m", "#note-text"),
    ):
        page.keyboard.press(key)
        expect(page.locator(ready)).to_be_visible()
        found += faults(page, ready)
        page.keyboard.press("Escape")
    page.keyboard.press("Alt+g")
    page.context.clear_cookies()
    for key in ("Alt+c", "Space"):
        page.keyboard.press(key)
    expect(page.get_by_role("link", name="Sign in again")).to_be_visible()
    found += faults(page, "grid, signed out")
    assert not found, "\n".join(found)
