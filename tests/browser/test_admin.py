"""An admin's day."""

import json
import re

import pytest
from playwright.sync_api import expect

from labelapp.features.webhooks.signing import signed_headers
from tests.browser.inspecting import faults_on_every_screen
from tests.browser.steps import sign_in, small_queue
from tests.live import PASSWORD, wait_for


@pytest.fixture(scope="module")
def ids(server, tmp_path_factory):
    project, queue = small_queue(server, tmp_path_factory.mktemp("files"), method="deepgini")
    for item in server.admin.post(f"/queues/{queue}/claim", count=4)["items"]:
        server.admin.post(f"/queues/{queue}/labels", item=item["id"], label="cat")
    return project, queue


@pytest.fixture
def admin(page, ids):
    sign_in(page, then=f"/projects/{ids[0]}/")
    return page


def follow(page, name):
    link = page.get_by_role("link", name=name, exact=True)
    if not link.count():
        page.get_by_text("Manage", exact=True).click()
    link.first.click()
    page.wait_for_load_state()


def push(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    page.wait_for_load_state()


def choose_password(page, button):
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    push(page, button)


def test_someone_is_invited_gets_a_new_password_and_is_deactivated(admin, open_page, snap):
    follow(admin, "Members")
    for _ in range(2):
        push(admin, "Make a link")
    guest = open_page()
    guest.goto(admin.locator(".secret").inner_text())
    guest.get_by_label("Username").fill("newcomer")
    choose_password(guest, "Create account")
    follow(admin, "Members")
    snap(admin, "admin-members")
    push(admin, "Revoke")
    push(admin, "Revoke")
    expect(admin.get_by_text("Open invitations")).to_be_hidden()

    follow(admin, "newcomer")
    push(admin, "Make a password link")
    snap(admin, "admin-person")
    guest.goto(admin.locator(".secret").inner_text())
    choose_password(guest, "Set password")
    sign_in(guest, "newcomer", then="/account/")
    push(admin, "Deactivate")
    expect(admin.get_by_role("heading", name="Deactivate newcomer?")).to_be_visible()
    push(admin, "Deactivate")
    expect(admin.get_by_role("button", name="Reactivate")).to_be_visible()
    guest.reload()
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()
    follow(admin, "Accounts")
    snap(admin, "admin-accounts")


def test_a_class_is_renamed_and_described_and_the_log_says_so(admin, snap):
    snap(admin, "admin-project")
    follow(admin, "Classes")
    follow(admin, "cat")
    admin.get_by_label("Name").fill("feline")
    admin.get_by_label("Description").fill("Any cat, wild or tame.")
    admin.get_by_role("checkbox").first.check()
    snap(admin, "admin-class")
    push(admin, "Save")
    expect(admin.get_by_alt_text("An example of feline")).to_be_visible()
    snap(admin, "admin-classes")
    follow(admin, "Audit log")
    snap(admin, "admin-log")
    admin.get_by_label("What").select_option("Renamed a class")
    push(admin, "Filter")
    expect(admin.locator("tbody tr")).to_have_text([re.compile("cat → feline")])


def test_a_retrain_reaches_a_webhook_and_shows_among_the_jobs(admin, server, receiver, ids, snap):
    follow(admin, "Webhooks")
    admin.get_by_label("Address").fill(f"http://{receiver.host}/labeler")
    push(admin, "Add the webhook")
    secret = admin.locator(".secret").inner_text()
    push(admin, "Send a test")
    wait_for(lambda: receiver.requests)
    server.admin.finish(server.admin.post(f"/queues/{ids[1]}/retrain"))
    _, headers, body = wait_for(lambda: receiver.requests[1:])[0]
    signed = signed_headers(secret, headers["webhook-id"], headers["webhook-timestamp"], body)
    assert headers["webhook-signature"] == signed["webhook-signature"]
    assert json.loads(body)["type"] == "retrain.finished"
    follow(admin, "Webhooks")
    expect(admin.get_by_role("row", name="webhook.test")).to_contain_text("HTTP 200")
    snap(admin, "admin-webhooks")

    follow(admin, "Jobs")
    for lane in ("inference", "ranking"):
        expect(admin.get_by_role("row", name=f"{lane}@")).to_contain_text(re.compile("cpu|cuda"))
    expect(admin.get_by_role("row", name="Retrain").last).to_contain_text("Done")
    snap(admin, "admin-jobs")
    admin.go_back()
    assert faults_on_every_screen(admin, "a webhook with deliveries") == []


def test_a_project_from_a_class_file_is_archived_restored_and_deleted(admin, tmp_path, snap):
    (tmp_path / "classes.csv").write_text("index,name\n1,oak\n0,ash\n")
    admin.goto("/projects/new/")
    admin.get_by_label("Name").fill("Trees")
    admin.get_by_text("Advanced", exact=True).click()
    admin.get_by_label("Read the class list from a file").set_input_files(tmp_path / "classes.csv")
    push(admin, "Create project")
    expect(admin.get_by_label("Classes")).to_have_value("ash\noak")
    snap(admin, "admin-new-project")
    push(admin, "Create project")

    follow(admin, "Project settings")
    snap(admin, "admin-settings")
    push(admin, "Archive")
    admin.goto("/")
    expect(admin.get_by_role("link", name="Trees")).to_be_hidden()
    admin.get_by_text(re.compile(r"Archived \(\d+\)")).click()
    snap(admin, "admin-projects")
    follow(admin, "Trees")
    push(admin, "Restore")

    follow(admin, "Project settings")
    follow(admin, "Delete…")
    expect(admin.get_by_text("0 labels and 0 answers")).to_be_visible()
    admin.get_by_label("Type its name to confirm").fill("Tree")
    push(admin, "Delete the project")
    expect(admin.get_by_role("alert")).to_contain_text("Nothing was deleted")
    snap(admin, "admin-delete")
    admin.get_by_label("Type its name to confirm").fill("Trees")
    push(admin, "Delete the project")
    expect(admin.get_by_role("status")).to_have_text("The project Trees is deleted.")
