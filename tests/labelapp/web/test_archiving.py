from labelapp.core.projects.models import Role


def test_an_archived_project_is_hidden_and_read_only_until_restored(site, desk, ann):
    project = f"/projects/{site.project}"
    ann.label(1)
    [item] = ann.claim()
    site.member("lead", Role.LEAD).post(f"{project}/archive", expect=403)
    assert site.admin.post(f"{project}/archive")["archived_at"]
    assert (ann.caller.get("/projects"), len(site.admin.get("/projects?archived=true"))) == ([], 1)
    assert b"Pets" not in ann.caller.browser.get("/").content

    ann.post("/claim", count=1, expect=423)
    ann.answer(item, expect=423)
    site.admin.post("/queues", model=desk.model, pool=desk.pool, expect=423)
    site.admin.post(f"/queues/{desk.id}/delete", confirm="anything", expect=423)
    assert site.admin.browser.post(f"{project}/classes/", {"name": "fox"}).status_code == 423
    assert (desk.metrics()["labelled"], len(desk.export())) == (1, 1)

    site.admin.post(f"{project}/restore")
    ann.answer(item)
    assert desk.metrics()["labelled"] == 2
