import re

from tests.labelapp.helpers import drain


def links_by_tool(site):
    page = site.admin.browser.get(f"/projects/{site.project}/research/").text
    sections = re.findall(r'<section class="card tool" id="(\w+)"(.*?)</section>', page, re.DOTALL)
    return {tool: re.findall(r'href="(.*?)"', text) for tool, text in sections}


def test_an_empty_project_has_nowhere_to_start(site):
    assert list(links_by_tool(site).values()) == [[]] * 5


def test_each_tool_lists_what_it_made_and_then_where_it_starts(site):
    desk, admin = site.add_queue(), site.admin
    queue, model, pool = f"/queues/{desk.id}", f"/models/{desk.model}", f"/pools/{desk.pool}"
    site.import_labels(desk.pool, desk.truth)
    desk.post("/replay", methods=["random"])
    check = admin.post(f"{model}/robustness-checks", pool=desk.pool, count=1, epsilons=[128])
    stress = admin.post("/stress-pools", model=desk.model, pool=desk.pool, scenario="original")
    admin.browser.post(f"{queue}/errors/survey/")
    admin.browser.post(f"{queue}/images/3/graph/")
    drain()
    made = f"/pools/{stress['id']}"
    assert links_by_tool(site) == {
        "methods": [f"{queue}/replay/"] * 2,
        "stress": [f"{made}/", f"{made}/stress/new/", f"{pool}/stress/new/"],
        "robustness": [f"/robustness/{check['id']}/", f"{model}/robustness/new/"],
        "maps": [f"{queue}/errors/map/"] * 2,
        "graphs": [f"{queue}/images/3/", f"{queue}/images/"],
    }
