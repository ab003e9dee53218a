import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    all_saved,
    exported_labels,
    in_shell,
    open_desk,
    press,
    shown_item,
    sign_in,
    small_queue,
    take_a_look,
    write_zip,
)
from tests.live import PASSWORD
from tests.models import random_images


def loaded_tiles(page, count):
    tiles = "[...document.querySelectorAll('#grid img')].filter(each => each.naturalWidth)"
    page.wait_for_function(f"() => {tiles}.length === {count}", timeout=120_000)
    take_a_look(page)
    return page.get_by_role("option")


def drawn_width(page):
    return page.locator("#picture img").bounding_box()["width"]


def test_an_annotators_day(page, server, tmp_path, snap):
    project, queue = small_queue(server, tmp_path, images=5, method="deepgini")
    examples = write_zip(tmp_path / "examples.zip", 255 - random_images(2))
    pool = server.admin.finish(server.admin.upload(f"/projects/{project}/pools", examples))["id"]
    in_shell(
        server,
        f"ann = User.objects.create_user('day-annotator', password={PASSWORD!r})",
        f"Membership.objects.create(project_id={project}, user=ann, role=1)",
        f"QueueSettings.objects.update_or_create(queue_id={queue},"
        " defaults={'instructions': 'Label the <b>nearest</b> animal.'})",
        f"fox = Category.objects.get(project={project}, name='fox')",
        "fox.description = 'Pointed ears.'; fox.save()",
        f"fox.examples.set(Image.objects.filter(entries__pool={pool}))",
        "for each in fox.examples.all(): Label(image=each, state='class', category=fox).save()",
    )
    sign_in(page, "day-annotator", then=f"/queues/{queue}/label/")
    shown_item(page)
    expect(page.locator("#instructions")).to_contain_text("Label the <b>nearest</b> animal.")
    expect(page.locator("main")).not_to_contain_text("Model sa")

    page.keyboard.press("k")
    page.keyboard.type("ears")
    expect(page.locator("#guide-list p")).to_have_text(["fox Pointed ears."])
    expect(page.locator("#guide").get_by_alt_text("An example of fox")).to_have_count(2)
    snap(page, "desk-guide")
    page.locator("#guide").get_by_role("button", name="Close").click()

    page.keyboard.press("m")
    page.keyboard.type("Blurred, 1 <i>cat</i>?")
    snap(page, "desk-note")
    page.keyboard.press("Enter")
    noted = press(page, "n")
    expect(page.locator("#feedback strong")).to_have_text(re.compile(r"Model said \w+: bug 1$"))

    undone = press(page, "1")
    assert shown_item(page) != undone
    page.keyboard.press("u")
    assert press(page, "2") == undone
    for key in "sc1":
        press(page, key)
    expect(page.locator("#waiting-text")).to_contain_text("those that you skipped")
    snap(page, "desk-empty")
    page.get_by_role("button", name="Show the images that I skipped").click()
    press(page, "1")
    expect(page.locator("#waiting-text")).to_contain_text("Finished")
    all_saved(page)
    assert exported_labels(server, queue) == ["(none of these)", "cat", "cat", "dog"]

    page.reload()
    expect(page.locator("#waiting-text")).to_contain_text("Finished")
    page.keyboard.press("h")
    answers = ["cat", "cat", "Cannot tell", "dog", "None of these"]
    expect(page.locator("#history-list strong")).to_have_text(answers)
    expect(page.locator("#history-list button").last).to_contain_text("Blurred, 1 <i>cat</i>?")
    snap(page, "desk-history")
    for key in [*["ArrowRight"] * 4, "Enter"]:
        page.keyboard.press(key)
    expect(page.locator("#banner")).to_contain_text("Correcting your answer: None of these")
    assert shown_item(page) == noted
    snap(page, "desk-correcting")
    page.keyboard.press("3")
    all_saved(page)
    assert exported_labels(server, queue) == ["cat", "cat", "dog", "fox"]

    page.keyboard.press("Control+z")
    all_saved(page)
    assert exported_labels(server, queue) == ["(none of these)", "cat", "cat", "dog"]


def test_a_lead_can_show_the_prediction_and_pause_an_open_desk(page, server, tmp_path):
    _, queue = small_queue(server, tmp_path, method="deepgini")
    change = f"QueueSettings.objects.update_or_create(queue_id={queue}, defaults=%r)"
    in_shell(server, change % {"show_prediction": True})
    sign_in(page, then=f"/queues/{queue}/label/")
    expect(page.locator("#banner")).to_contain_text(re.compile("Model says (cat|dog|fox)"))
    in_shell(server, change % {"state": "paused"})
    press(page, "1")
    expect(page.locator("#waiting-text")).to_contain_text("This queue is paused")
    all_saved(page)
    assert exported_labels(server, queue) == ["cat"]


def test_a_checked_queue_numbers_no_bug_and_an_empty_desk_says_why(page, server, tmp_path, snap):
    api = server.admin
    project, queue = small_queue(server, tmp_path, images=3, method="deepgini")
    api.request(f"/queues/{queue}/settings", b'{"second_for_bugs": true}', method="PATCH")
    alike = {key: api.get(f"/queues/{queue}")[key] for key in ("model", "pool", "method")}
    other = api.finish(api.post("/queues", **alike))["id"]
    api.post(f"/queues/{other}/claim", count=2)
    sign_in(page, then=f"/queues/{queue}/label/")
    press(page, "n")
    expect(page.locator("#feedback strong")).to_have_text(re.compile(r"\w+: you disagree$"))
    expect(page.locator("#waiting-text")).to_contain_text("you hold images")
    snap(page, "desk-held-by-you")
    api.post(f"/projects/{project}/archive")
    page.reload()
    expect(page.locator("#waiting-text")).to_have_text("No image can be fetched for now.")
    api.post(f"/projects/{project}/restore")


def test_the_grid_settles_many_at_once_and_undoes_them_together(page, server, tmp_path, snap):
    queue = open_desk(page, server, tmp_path, images=15)
    press(page, "g")
    tiles = loaded_tiles(page, 12)
    for key in ["Space", "ArrowDown", "Space", "2", "3"]:
        take_a_look(page)
        page.keyboard.press(key)
    for place, label in ((0, "dog"), (4, "dog"), (5, "fox")):
        expect(tiles.nth(place)).to_contain_text(label)
    tiles.nth(1).click()
    tiles.nth(3).click(modifiers=["Shift"])
    expect(page.get_by_role("option", selected=True)).to_have_count(3)
    all_saved(page)
    snap(page, "desk-grid")

    page.keyboard.press("Control+a")
    page.keyboard.press("1")
    loaded_tiles(page, 3)
    all_saved(page)
    assert exported_labels(server, queue) == [*["cat"] * 9, "dog", "dog", "fox"]

    page.keyboard.press("u")
    expect(page.get_by_role("option", selected=True)).to_have_count(9)
    loaded_tiles(page, 12)
    page.keyboard.press("3")
    all_saved(page)
    assert exported_labels(server, queue) == ["dog", "dog", *["fox"] * 10]


def test_a_thousand_classes_are_found_by_typing_and_stay_text(open_page, server, tmp_path, snap):
    page = open_page(color_scheme="dark")
    odd = ["<img src=x onerror=fail()>", "Élan du Nord"]
    queue = open_desk(page, server, tmp_path, classes=[*(f"class {n}" for n in range(998)), *odd])
    for typed in ("class 5", "onerror", "nord elan"):
        shown_item(page)
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
    shown_item(page)
    page.keyboard.type("no such")
    page.keyboard.press("Enter")
    expect(page.locator("#no-match")).to_be_visible()
    page.keyboard.press("Escape")
    page.keyboard.type("class 99")
    page.keyboard.press("ArrowDown")
    chosen = page.get_by_role("option", selected=True).inner_text()
    assert re.fullmatch(r"class 99\d", chosen)
    snap(page, "desk-search")
    page.keyboard.press("Enter")

    shown_item(page)
    suggested = page.get_by_role("option").nth(1).evaluate("each => each.lastChild.textContent")
    snap(page, "desk-suggestions")
    page.keyboard.press("2")
    press(page, "Alt+n")
    all_saved(page)
    expected = ["(none of these)", "class 5", *odd, chosen, suggested]
    assert exported_labels(server, queue) == sorted(expected)


def test_digits_are_typed_where_a_class_starts_with_one(page, server, tmp_path):
    queue = open_desk(page, server, tmp_path, classes=[f"{n} km/h" for n in range(40)])
    shown_item(page)
    expect(page.get_by_role("option").first).to_contain_text("Alt 1")
    page.keyboard.type("12")
    page.keyboard.press("Enter")
    all_saved(page)
    assert exported_labels(server, queue) == ["12 km/h"]


def test_keys_go_by_place_and_a_change_follows_the_account(open_page, server, tmp_path, snap):
    page, elsewhere = open_page(), open_page()
    queue = open_desk(page, server, tmp_path)
    devtools = page.context.new_cdp_session(page)
    # French, Russian, and a key that is being held down.
    for code, key, is_held in (("Digit2", "é", False), ("KeyN", "т", False), ("Digit3", "3", True)):
        shown_item(page)
        event = {"type": "keyDown", "code": code, "key": key, "autoRepeat": is_held}
        devtools.send("Input.dispatchKeyEvent", event)
    expect(page.get_by_role("button", name="None of these")).to_contain_text("т".upper())

    page.keyboard.press("?")
    page.locator("#bindings").get_by_role("button", name="cat").click()
    page.keyboard.press("3")
    expect(page.locator("#help-status")).to_have_text("Saved.")
    snap(page, "desk-help")

    sign_in(elsewhere, then=f"/queues/{queue}/label/")
    expect(elsewhere.locator("#classes button")).to_have_text(["3cat", "2dog", "1fox"])
    press(elsewhere, "3")
    all_saved(elsewhere)
    all_saved(page)
    assert exported_labels(server, queue) == ["(none of these)", "cat", "dog"]
    page.get_by_role("button", name="Reset these keys").click()
    expect(page.locator("#classes button")).to_have_text(["1cat", "2dog", "3fox"])


def test_a_photograph_is_a_preview_until_zoomed_and_a_thumbnail_in_the_grid(page, server, tmp_path):
    photographs = random_images(8).repeat(50, 1).repeat(250, 2)
    open_desk(page, server, tmp_path, images=photographs)
    picture = page.locator("#picture img")
    expect(picture).to_have_js_property("naturalWidth", 1600)
    expect(page.locator("#scale")).to_contain_text("400 pixels, shown at")
    fitted = drawn_width(page)
    page.keyboard.press("=")
    expect(picture).to_have_js_property("naturalWidth", 2000)
    assert drawn_width(page) == pytest.approx(1.5 * fitted, abs=1)

    page.keyboard.press("g")
    last = loaded_tiles(page, 8).last
    expect(last.locator("img")).to_have_js_property("naturalWidth", 400)
    last.click()
    page.keyboard.press("g")
    expect(picture).to_have_js_property("naturalWidth", 1600)
    press(page, "1")
    all_saved(page)
    page.keyboard.press("h")
    expect(page.locator("#history-list img")).to_have_js_property("naturalWidth", 400)
    page.locator("#history-list button").click()
    expect(page.locator("#banner")).to_contain_text("Correcting")
    expect(picture).to_have_js_property("naturalWidth", 1600)


def test_a_tablet_zooms_by_pinch_and_answers_by_touch(open_page, server, tmp_path, snap):
    screen = {"viewport": {"width": 820, "height": 1100}, "device_scale_factor": 2}
    page = open_page(has_touch=True, is_mobile=True, **screen)
    queue = open_desk(page, server, tmp_path)
    shown_item(page)
    expect(page.locator("#picture img")).to_have_css("image-rendering", "auto")
    page.get_by_role("button", name="Sharp pixels").tap()
    expect(page.locator("#picture img")).to_have_css("image-rendering", "pixelated")
    fitted = drawn_width(page)
    assert fitted > 400
    assert fitted * 2 % 8 == 0, "each of the 8 pixels should be as wide as the others"
    assert page.evaluate("document.documentElement.scrollWidth") == 820
    snap(page, "desk-tablet")

    devtools = page.context.new_cdp_session(page)
    for kind, reach in (("touchStart", 50), ("touchMove", 100), ("touchMove", 150)):
        points = [{"x": 410 + side * reach, "y": 350} for side in (-1, 1)]
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function(f"() => document.querySelector('#picture img').width > {2.5 * fitted}")
    # Fingers that lift while moving start a fling, and Chromium spends the next tap on stopping it.
    page.wait_for_timeout(300)
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    zoomed = shown_item(page)
    page.get_by_role("button", name="dog").tap()
    expect(page.locator("#picture")).not_to_have_attribute("data-item", str(zoomed))
    assert shown_item(page) != zoomed
    assert drawn_width(page) == fitted
    page.get_by_role("button", name="Larger").tap()
    page.wait_for_function(f"() => document.querySelector('#picture img').width > {1.4 * fitted}")
    page.get_by_role("button", name="Sharp pixels").tap()
    expect(page.locator("#picture img")).to_have_css("image-rendering", "auto")

    page.get_by_role("button", name="Grid").tap()
    tiles = loaded_tiles(page, 12)
    for place in (2, 7):
        tiles.nth(place).tap()
    snap(page, "desk-tablet-grid")
    page.get_by_role("button", name="fox").tap()
    all_saved(page)
    assert exported_labels(server, queue) == ["dog", "fox", "fox"]
