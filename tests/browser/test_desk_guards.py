"""What keeps a desk's answers meant, blind and by the lead's rules."""

import io
import json
import zipfile

from PIL import Image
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
)
from tests.browser.test_desk import loaded_tiles
from tests.live import PASSWORD
from tests.models import random_images


class Hand:
    """Gives each input its own time, so that a slow machine cannot stretch the gaps."""

    def __init__(self, page):
        self.page, self.devtools = page, page.context.new_cdp_session(page)

    def start(self):
        self.page.wait_for_timeout(520)  # so that no earlier click pairs with the next
        self.began = self.page.evaluate("(performance.timeOrigin + performance.now()) / 1000")

    def wait_until(self, seconds):
        self.page.wait_for_function(f"() => Date.now() / 1000 > {self.began + seconds}")
        return self.began + seconds

    def click(self, name, *times, by_touch=False):
        box = self.page.get_by_role("button", name=name).bounding_box()
        place = {"x": box["x"] + 20, "y": box["y"] + 20}
        self.start()
        for count, seconds in enumerate(times, 1):
            when = {"timestamp": self.wait_until(seconds)}
            if by_touch:
                for kind, points in (("touchStart", [place]), ("touchEnd", [])):
                    event = {"type": kind, "touchPoints": points}
                    self.devtools.send("Input.dispatchTouchEvent", event | when)
            else:
                for kind in ("mousePressed", "mouseReleased"):
                    event = {"type": kind, "button": "left", "clickCount": count}
                    self.devtools.send("Input.dispatchMouseEvent", event | place | when)

    def type(self, code, text, *times, is_held=False):
        self.start()
        key = {"code": code, "key": "Enter" if code == "Enter" else text}
        for count, seconds in enumerate(times):
            event = {"type": "keyDown", "text": text, "autoRepeat": is_held and count > 0}
            when = {"timestamp": self.wait_until(seconds)}
            self.devtools.send("Input.dispatchKeyEvent", key | event | when)
        self.devtools.send("Input.dispatchKeyEvent", key | {"type": "keyUp"})


def test_no_input_answers_an_image_before_it_was_seen(open_page, server, tmp_path):
    page = open_page(has_touch=True)
    queue = open_desk(page, server, tmp_path, images=30)
    hand, labels = Hand(page), []

    def adds_only(label):
        labels.append(label)
        all_saved(page)
        assert exported_labels(server, queue) == sorted(labels)

    shown_item(page)
    hand.click("cat", 0, 0.1, 0.4)
    adds_only("cat")
    hand.click("dog", 0, 0.3, by_touch=True)
    adds_only("dog")
    hand.type("Digit3", "3", 0, 0.1)
    adds_only("fox")
    page.get_by_role("button", name="None of these").focus()
    hand.type("Enter", "\r", 0, 0.3, 0.6, is_held=True)
    adds_only("(none of these)")

    # A slow image: keys that come meanwhile, or just as it appears, are not for it.
    waiting = []
    page.route("**/images/**", lambda route: waiting.append(route))
    page.reload(wait_until="domcontentloaded")
    page.wait_for_function("() => picture.dataset.item")
    page.keyboard.press("1")
    page.keyboard.press("s")
    page.evaluate("""new MutationObserver((_, observer) => {
      observer.disconnect();
      document.body.dispatchEvent(new KeyboardEvent("keydown", {code: "Digit1", key: "1", bubbles: true}));
    }).observe(picture, {childList: true})""")  # noqa: E501
    for route in waiting:
        route.continue_()
    page.unroute_all()
    press(page, "2")
    adds_only("dog")

    shown_item(page)
    hand.click("Skip", 0, 0.2)
    all_saved(page)
    assert server.admin.get(f"/queues/{queue}/people")["people"][0]["skips"] == 1

    for _ in range(5):  # The same key again, as soon as each image could be seen.
        press(page, "3")
    labels += ["fox"] * 4
    adds_only("fox")

    page.keyboard.press("g")
    loaded_tiles(page, 12)
    hand.click("cat", 0, 0.3)
    adds_only("cat")


def in_class_folders(path):
    with zipfile.ZipFile(path, "w") as archive:
        for index, pixels in enumerate(255 - random_images(6)):
            png = io.BytesIO()
            Image.fromarray(pixels).save(png, "PNG")
            archive.writestr(f"{('cat', 'dog')[index % 2]}/telltale{index}.png", png.getvalue())
    return path


def test_a_desk_names_no_file_and_follows_the_leads_rules(page, server, tmp_path, snap):
    api = server.admin
    project, first = small_queue(server, tmp_path, images=1, method="deepgini")
    pool = api.upload(f"/projects/{project}/pools", in_class_folders(tmp_path / "pets.zip"))
    inputs = {"model": api.get(f"/queues/{first}")["model"], "pool": pool["id"]}
    leads, own = (api.finish(api.post("/queues", **inputs, method="deepgini")) for _ in range(2))
    in_shell(
        server,
        f"ann = User.objects.create_user('guarded-annotator', password={PASSWORD!r})",
        f"Membership.objects.create(project_id={project}, user=ann, role=1)",
        f"QueueSettings.objects.update_or_create(queue_id={own['id']},"
        " defaults={'is_governed': True})",
        f"Job.objects.filter(pk={own['job']}).update(state='running')",
    )

    def configure(queue, **settings):
        api.request(
            f"/queues/{queue['id']}/settings", json.dumps(settings).encode(), method="PATCH"
        )

    ended = {"state": "done", "warnings": ["The model gave NaN for cat/telltale0.png."]}
    page.route("**/api/v1/jobs/*", lambda route: route.fulfill(json=ended))
    sign_in(page, "guarded-annotator", then=f"/queues/{own['id']}/label/")
    expect(page.locator("[data-job]")).to_have_count(0)
    press(page, "1")
    all_saved(page)
    for key, ready in (("g", "#grid img[src]"), ("m", "#note img[src]"), ("h", "#history img")):
        page.keyboard.press(key)
        expect(page.locator(ready).first).to_be_visible()
        assert "telltale" not in page.content()
        page.keyboard.press("Escape")
    page.keyboard.press("g")

    expect(page.locator("#instructions")).to_be_hidden()
    for text in ("Look twice.", "Label the <b>nearest</b> animal."):
        configure(own, instructions=text)
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.get_by_text(text)).to_be_visible()
        snap(page, "desk-instructions-changed")
        page.get_by_text("Instructions Changed").click()

    configure(leads, state="closed")
    press(page, "2")
    expect(page.locator("#waiting-text")).to_contain_text("in a lead's queue, which is closed")
    snap(page, "desk-governed")
    api.post(f"/projects/{project}/delete", confirm="Animals")  # with the job that never ends


def test_a_message_leaves_the_desk_in_place(page, server, tmp_path, snap):
    queue = open_desk(page, server, tmp_path)
    shown_item(page)
    before = page.locator(".panel").bounding_box()
    token = page.locator("[name=csrfmiddlewaretoken]").first.input_value()
    form = {"csrfmiddlewaretoken": token}
    page.request.post(f"/queues/{queue}/retrain/", form=form, max_redirects=0)
    page.reload()
    expect(page.get_by_text("Retraining.")).to_be_visible()
    shown_item(page)
    snap(page, "desk-message")
    after = page.locator(".panel").bounding_box()
    assert (after["x"], after["y"] + after["height"]) == (before["x"], 800)
