"""The desk fits every screen, and axe-core finds nothing serious in any of its states."""

from playwright.sync_api import expect

from tests.browser.steps import all_saved, in_shell, open_desk, press, shown_item
from tests.browser.test_accessibility import faults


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
