import pytest

from labelapp.core.classifiers.models import ModelVersion
from labelapp.core.projects.models import Role
from tests.labelapp.web.open_forms import form_in, forms_in, open_form


def put_name(caller, path, name):
    return caller.http.put(f"/api/v1{path}/name", {"name": name}, "application/json")


@pytest.mark.parametrize("noun", ["project", "model", "pool", "queue"])
def test_each_is_renamed_on_its_own_page(site, desk, noun):
    pk = {"project": site.project, "model": desk.model, "pool": desk.pool, "queue": desk.id}[noun]
    page = f"/{noun}s/{pk}/" + ("dashboard/" if noun == "queue" else "")
    response = open_form(site.admin, page, "Cancel").send(name=" <b>Autumn</b> ")
    assert response.url == page
    assert site.admin.get(f"/{noun}s/{pk}")["name"] == "<b>Autumn</b>"
    assert "<h1>&lt;b&gt;Autumn&lt;/b&gt;" in site.admin.browser.get(page).text
    assert site.admin.get(f"/projects/{site.project}/activity")["items"][0]["action"] == (
        f"Renamed the {noun}"
    )


def test_the_second_of_two_renames_is_asked_about(site, desk):
    lead, page = site.member("lead", Role.LEAD), f"/pools/{desk.pool}/"
    first, second = (open_form(each, page, "Cancel") for each in (site.admin, lead))
    first.send(name="Spring")
    assert "Spring" in form_in(second.send(name="Autumn"), "Discard my changes").text
    assert lead.get(f"/pools/{desk.pool}")["name"] == "Spring"


def test_an_annotator_is_offered_no_renaming(ann):
    forms = forms_in(ann.caller.browser.get(f"/models/{ann.model}/"))
    assert forms
    assert not [each for each in forms if "rename" in each.action]


def test_a_rename_leads_back_to_this_site_only(site, desk):
    form = open_form(site.admin, f"/pools/{desk.pool}/", "Cancel")
    assert form.send(name="A", back="//elsewhere.invalid/").url == f"/projects/{site.project}/"


def test_only_a_queue_can_lose_its_name(site, desk):
    assert put_name(site.admin, f"/pools/{desk.pool}", " ").status_code == 400
    assert put_name(site.admin, f"/queues/{desk.id}", "Nightly").json() == {"name": "Nightly"}
    put_name(site.admin, f"/queues/{desk.id}", "")
    assert desk.get()["name"] == "model.onnx on pool.zip"


def test_two_versions_with_one_name_have_different_titles(site, desk):
    second = site.add_model(parent=desk.model)["id"]
    titles = [each.title for each in ModelVersion.objects.order_by("id")]
    assert titles == ["model (v1)", "model (v2)"]
    assert site.admin.get(f"/models/{second}")["number"] == 2
