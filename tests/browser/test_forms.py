"""Reloads, double clicks, Back, and two people on one form."""

from playwright.sync_api import expect

from tests.browser.steps import press, shown_item, sign_in, small_queue
from tests.browser.test_admin import push
from tests.browser.test_lead_quality import answer, check_look

LOSE_THE_NEXT_ANSWER = """() => {
  const { send } = XMLHttpRequest.prototype;
  XMLHttpRequest.prototype.send = function (data) {
    XMLHttpRequest.prototype.send = send;
    this.onload = this.onerror;
    send.call(this, data);
  };
}"""


def test_forms_act_once_and_ask_before_anything_is_lost(server, page, open_page, snap, tmp_path):
    project, queue = small_queue(server, tmp_path, method="deepgini")
    api, colleague = server.admin, server.client("colleague", "admin", project)
    sign_in(page, then="/projects/new/")
    for name in ("Once", "Another"):
        page.get_by_label("Name").fill(name)
        page.get_by_role("button", name="Create project").dblclick()
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        page.go_back()
    names = [each["name"] for each in api.get("/projects")]
    assert (names.count("Once"), names.count("Another")) == (1, 1)

    page.goto(f"/projects/{project}/pools/new/")
    page.locator("input[name=file]").set_input_files(tmp_path / "pool.zip")
    page.evaluate(LOSE_THE_NEXT_ANSWER)
    push(page, "Upload")
    expect(page.get_by_text("The connection broke")).to_be_visible()
    push(page, "Upload")
    expect(page.get_by_role("heading", name="pool")).to_be_visible()
    page.goto(f"/projects/{project}/")
    expect(page.get_by_role("link", name="pool", exact=True)).to_have_count(2)

    other = open_page(storage_state=page.context.storage_state())
    for each in (page, other):
        each.goto(f"/queues/{queue}/settings/")
    page.get_by_label("Label budget").fill("12")
    page.get_by_label("Second answers").fill("100")
    push(page, "Save")
    other.get_by_label("Label budget").fill("30")
    other.get_by_label("Instructions").fill("Cubs are foxes.\nSo are kits.")
    push(other, "Save")
    expect(other.get_by_role("radio", name="Yours 30")).to_be_checked()
    check_look(other, snap, "conflict")
    other.get_by_role("radio", name="Changed to 12").check()
    push(other, "Save")
    expect(other.get_by_label("Label budget")).to_have_value("12")
    expect(other.get_by_label("Second answers")).to_have_value("100")
    expect(other.get_by_label("Instructions")).to_have_value("Cubs are foxes.\nSo are kits.")

    answer(api, queue, ["cat"])
    answer(colleague, queue, ["dog"])
    for each in (page, other):
        each.goto(f"/queues/{queue}/review/")
    shown_item(page)
    page.get_by_role("button", name="cat admin").click()
    expect(page.locator("#latest li")).to_have_text("cat")
    press(other, "2")
    expect(other.get_by_text("cat, reviewed by admin")).to_be_visible()
    snap(other, "conflict-review")
    other.get_by_role("button", name="Save").click()
    expect(other.locator("#latest li")).to_have_text("dog")
    page.keyboard.press("u")
    press(page, "3")
    expect(page.get_by_text("dog, reviewed by admin")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#latest li")).to_have_text("dog")

    page.goto(f"/projects/{project}/members/")
    push(page, "Make a link")
    link = page.locator(".secret").inner_text()
    page.reload()
    expect(page.locator(".secret")).to_have_text(link)
    assert len(api.get(f"/projects/{project}/invitations")) == 1
    page.get_by_label("Role of admin").select_option("Lead")
    page.get_by_role("button", name="Save").first.click()
    expect(page.get_by_role("status")).to_contain_text("admin is a site admin")
    snap(page, "members-site-admin")
    page.get_by_role("row", name="colleague").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("heading", name="Remove colleague from Animals?")).to_be_visible()
    snap(page, "confirmation")
    assert len(api.get(f"/projects/{project}/members")) == 2
    push(page, "Remove")
    expect(page.get_by_role("heading", name="Invite someone")).to_be_visible()
    assert len(api.get(f"/projects/{project}/members")) == 1

    page.goto(f"/projects/{project}/settings/")
    for _ in range(2):
        push(page, "Archive")
        expect(page.get_by_role("button", name="Restore")).to_be_visible()
        api.post(f"/projects/{project}/restore")
        page.go_back()
