from labelapp.features.dashboards import panels
from tests.labelapp.features.classifiers.calls import page


def test_home_lists_only_the_queues_that_would_serve_you(site, desk, ann, bob):
    def is_listed(**settings):
        path = f"/api/v1/queues/{desk.id}/settings"
        assert site.admin.http.patch(path, settings, "application/json").status_code == 200
        return [f"/queues/{desk.id}/label/" in page(each.caller, "/") for each in (ann, bob)]

    ann.label(2)
    assert is_listed(assignees=["ann"], budget=5) == [True, False]
    assert "2 of 5 answers" in page(ann.caller, "/")
    assert is_listed(budget=2) == is_listed(budget=5, state="paused") == [False, False]


def test_only_leads_see_bugs_and_a_large_pools_come_from_its_dashboard(site, ann, monkeypatch):
    bugs = sum(map(ann.is_bug, ann.label(9)))
    path, figure = f"/projects/{site.project}/", f'"figure found">{bugs}<'
    assert figure in page(site.admin, path)
    assert "Bugs" not in page(ann.caller, path)
    monkeypatch.setattr(panels, "MOST_IMAGES_LIVE", 5)
    assert "Bugs found" not in page(site.admin, path)
    page(site.admin, f"/queues/{ann.id}/dashboard/")
    assert figure in page(site.admin, path)
