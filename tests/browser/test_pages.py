from playwright.sync_api import expect

from tests.browser.inspecting import faults_on_every_screen
from tests.browser.steps import press, sign_in, small_queue
from tests.live import PASSWORD, Client


def test_a_refused_upload_says_why_and_keeps_the_chosen_file(page, server, tmp_path, snap):
    project = server.admin.post("/projects", name="Broken", classes=["a", "b"])["id"]
    (tmp_path / "notes.onnx").write_text("not a model at all")
    sign_in(page, then=f"/projects/{project}/models/new/")
    page.get_by_label("Model file").set_input_files(tmp_path / "notes.onnx")
    page.get_by_text("Advanced", exact=True).click()
    page.get_by_label("Std").fill("0")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("alert")).to_contain_text('"std" must be above 0')
    snap(page, "upload-refused")

    page.get_by_label("Std").fill("")
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("link", name="Upload again")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("ONNX")
    snap(page, "model-failed")


def test_an_invited_annotator_can_label_but_not_see_the_dashboard(
    open_page, server, tmp_path, snap
):
    project, queue = small_queue(server, tmp_path)
    admin, guest = open_page(), open_page()
    sign_in(admin, then=f"/projects/{project}/")
    snap(admin, "project")
    admin.get_by_text("Manage", exact=True).click()
    admin.get_by_role("link", name="Members").click()
    admin.get_by_role("button", name="Make a link").click()
    link = admin.locator(".secret").inner_text()
    snap(admin, "members")

    guest.goto(link)
    guest.get_by_label("Username").fill("invited")
    for field in guest.locator("[type=password]").all():
        field.fill(PASSWORD)
    snap(guest, "join")
    guest.get_by_role("button", name="Create account").click()
    guest.get_by_role("link", name="Label", exact=True).click()
    press(guest, "1")
    expect(guest.locator("#feedback strong")).to_be_visible()
    assert guest.goto(f"/queues/{queue}/dashboard/").status == 403
    assert guest.goto(link).status == 404
    assert faults_on_every_screen(guest, "not found") == []


def test_a_token_from_the_account_page_opens_the_api(page, server, snap):
    sign_in(page, then="/account/")
    page.get_by_label("What the token is for").fill("nightly run")
    page.get_by_role("button", name="Make a token").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    snap(page, "account")
    api = Client(server.url, page.locator(".secret").inner_text())
    assert api.post("/projects", name="By token", classes=["a", "b"])["name"] == "By token"


def test_the_api_page_needs_nothing_from_outside(page, snap):
    page.goto("/api/v1/docs")
    expect(page.get_by_text("/api/v1/queues/{queue_id}/claim")).to_be_visible()
    snap(page, "api")


def test_an_inline_script_is_blocked_and_would_fail_a_test(page, problems):
    page.goto("/sign-in/")
    with page.context.expect_event("weberror"):
        page.evaluate(
            """document.body.append(Object.assign(
              document.createElement("script"), {textContent: "window.ran = true"}))"""
        )
    assert not page.evaluate("window.ran")
    assert "blocked inline" in problems.pop().message
