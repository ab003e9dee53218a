"""No answer is lost, and none is stored twice."""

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
)
from tests.live import PASSWORD, wait_for

ANSWERS = re.compile(r"/(labels|labels/batch|undo|notes)$")


@pytest.fixture
def queue(page, server, tmp_path):
    """`page` is at this queue's desk, and has loaded the images that it holds."""
    page.on("dialog", lambda dialog: dialog.accept())
    queue = open_desk(page, server, tmp_path)
    shown_item(page)
    images = "performance.getEntriesByType('resource').filter(each => /images/.test(each.name))"
    page.wait_for_function(f"() => {images}.length >= 6", timeout=120_000)
    return queue


def hold_back_answers(page):
    page.route(ANSWERS, lambda route: route.abort())


def test_work_done_offline_is_replayed_in_order(page, server, queue, snap):
    page.context.set_offline(True)
    for key in "12u31":
        press(page, key)
    expect(page.locator("#trouble")).to_contain_text("kept in this browser")
    expect(page.locator("#unsent")).to_have_text("Saving 5…")
    snap(page, "desk-offline")
    assert exported_labels(server, queue) == []
    page.context.set_offline(False)
    all_saved(page)
    expect(page.locator("#trouble")).to_be_hidden()
    assert exported_labels(server, queue) == ["cat", "cat", "fox"]


def test_answers_outlive_a_reload_a_renamed_class_and_a_lost_reply(page, server, queue):
    hold_back_answers(page)
    answered = [press(page, key) for key in "12"]
    project = f"Queue.objects.get(pk={queue}).project"
    in_shell(server, f"{project}.categories.filter(name='dog').update(name='hound')")
    page.reload()
    assert shown_item(page) not in answered
    assert exported_labels(server, queue) == []

    def lose_reply(route):
        route.fetch()
        route.abort()

    page.route(ANSWERS, lose_reply, times=2)
    wait_for(lambda: page.evaluate("1") and "cat" in exported_labels(server, queue))
    page.unroute_all(behavior="wait")
    all_saved(page)
    assert exported_labels(server, queue) == ["cat", "hound"]
    # A resend that was stored again would have superseded the first, and have a later id.
    ids = [each["id"] for each in server.admin.get(f"/queues/{queue}/history")]
    assert ids[0] == ids[1] + 1


def test_answers_outlive_an_ended_sign_in(page, server, queue):
    page.context.clear_cookies()
    press(page, "3")
    page.get_by_role("link", name="Sign in again").click()
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(PASSWORD)
    assert exported_labels(server, queue) == []
    page.get_by_role("button", name="Sign in").click()
    all_saved(page)
    assert exported_labels(server, queue) == ["fox"]

    # Any page will do, for someone who does not come back to this queue.
    shown_item(page)
    page.context.clear_cookies()
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("Your sign-in has ended")
    sign_in(page)
    wait_for(lambda: exported_labels(server, queue) == ["cat", "fox"])


def test_a_second_tab_moves_on_and_sends_what_the_first_left(page, server, queue):
    other = page.context.new_page()
    other.goto(page.url)
    assert shown_item(other) == shown_item(page)
    hold_back_answers(page)
    hold_back_answers(other)
    first = press(page, "1")
    expect(other.locator("#picture")).not_to_have_attribute("data-item", str(first))
    press(other, "2")
    page.close()
    other.unroute_all()
    all_saved(other)
    assert exported_labels(server, queue) == ["cat", "dog"]


def another_queue(server, queue):
    alike = {key: server.admin.get(f"/queues/{queue}")[key] for key in ("model", "pool", "method")}
    return server.admin.finish(server.admin.post("/queues", **alike))["id"]


def test_an_offline_desk_follows_a_switch_whose_old_queue_is_deleted(page, server, queue):
    press(page, "3")
    all_saved(page)
    page.context.set_offline(True)
    for key in "u12":
        press(page, key)
    new = another_queue(server, queue)
    server.admin.post(f"/queues/{queue}/switch", to=new)
    server.admin.post(f"/queues/{queue}/delete", confirm="model.onnx on pool.zip")
    page.context.set_offline(False)
    all_saved(page)
    page.wait_for_url(f"**/queues/{new}/label/")
    press(page, "1")
    all_saved(page)
    assert exported_labels(server, new) == ["cat", "cat", "dog"]


def project_of(page):
    link = page.locator("a[href^='/projects/']").first
    return int(link.get_attribute("href").split("/")[2])


def test_answers_to_an_archived_or_deleted_project_are_kept_and_told(page, server, queue, snap):
    project = project_of(page)
    server.admin.post(f"/projects/{project}/archive")
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("This project is archived")
    page.goto("/")
    expect(page.get_by_role("alert")).to_contain_text("in this browser: 1. This project is arch")
    snap(page, "desk-leftovers")
    server.admin.post(f"/projects/{project}/restore")
    page.goto(f"/queues/{queue}/label/")
    wait_for(lambda: exported_labels(server, queue) == ["cat"])

    all_saved(page)
    hold_back_answers(page)
    press(page, "2")
    press(page, "3")
    other = another_queue(server, queue)
    server.admin.post(f"/queues/{queue}/delete", confirm="model.onnx on pool.zip")
    page.unroute_all()
    all_saved(page)
    assert exported_labels(server, other) == ["cat", "dog", "fox"]
    page.keyboard.press("g")  # which claims again
    expect(page.locator("#waiting-text")).to_contain_text("This queue has been deleted")

    queue = other
    page.goto(f"/queues/{queue}/label/")
    hold_back_answers(page)
    press(page, "1")
    server.admin.post(f"/projects/{project}/delete", confirm="Animals")
    page.unroute_all()
    expect(page.locator("#trouble")).to_contain_text(f"There is no queue {queue}")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text(f"browser: 1. There is no queue {queue}")
    page.get_by_role("button", name="Discard them").click()
    expect(page.get_by_role("alert")).to_be_hidden()
    assert page.evaluate("Object.keys(localStorage).filter(key => /^outbox/.test(key))") == []


def test_a_proxys_refusal_drops_nothing_and_the_servers_stays_on_screen(page, server, queue):
    page.route("**/labels", lambda route: route.fulfill(status=400, body="Header too large"))
    press(page, "c")
    expect(page.locator("#trouble")).to_contain_text("kept in this browser")
    page.unroute_all()
    all_saved(page)
    assert server.admin.get(f"/queues/{queue}/metrics")["cannot_tell"] == 1

    page.route("**/undo", lambda route: route.fulfill(status=409, json={"detail": "Too late."}))
    press(page, "u")
    expect(page.locator("#trouble")).to_contain_text("did not take that undo. Too late.")
    press(page, "1")
    all_saved(page)
    expect(page.locator("#trouble")).to_be_visible()


def test_without_storage_the_desk_stays_open_for_the_sign_in(page, server, queue):
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error('full') } }")
    page.context.clear_cookies()
    press(page, "3")
    expect(page.locator("#trouble")).to_contain_text("Do not close this page")
    with page.expect_popup() as popup:
        page.get_by_role("link", name="Sign in again").click()
    sign_in(popup.value)
    all_saved(page)
    assert exported_labels(server, queue) == ["fox"]


def test_an_open_desk_says_when_a_class_is_added(page, server, queue, snap):
    server.admin.post(f"/projects/{project_of(page)}/classes", name="owl")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator("#classes-changed")).to_be_visible()
    snap(page, "desk-classes-changed")
    page.get_by_role("link", name="Reload the page").click()
    expect(page.get_by_role("button", name="owl")).to_be_visible()
    expect(page.locator("#classes-changed")).to_be_hidden()
